"""Finds faults in labelled data: some by matching and counting, and some with a classifier."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from itertools import groupby
from typing import Any, cast

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from intentbench.core.errors import InputError, UnavailableError, suggest, suggester
from intentbench.core.rows import Row, by_intent, canonical_order, normalise
from intentbench.encoders.encoder import load_encoder
from intentbench.engine.experiment import Experiment
from intentbench.engine.resolving import DataSource, open_data
from intentbench.jobs.audit.opinions import LeaveOneOut, Opinion
from intentbench.metrics.coverage import Coverage
from intentbench.metrics.intents import shown
from intentbench.models.handle import suited
from intentbench.models.kernel.model import KernelModel
from intentbench.models.similarity import nearest
from intentbench.registry.base import ReadOptions
from intentbench.registry.catalogue import Registry
from intentbench.registry.loading import bundled_registry
from intentbench.registry.models import DEFAULT_MODEL, ModelEntry
from intentbench.render.text import wrapped
from intentbench.splits.folds import DEFAULT_FOLDS
from intentbench.splits.split import Split

Twins = Mapping[str, Sequence[Row]]

# With fewer, some fold has no example of the intent to test.
MIN_EXAMPLES = DEFAULT_FOLDS

# The doubt above which a label is suspect. It falls from 4.65 at 500 rows to 4.35 at 5,000, since
# more rows give a more reliable opinion.
SUSPECT_DOUBT = ((500, 5000), (4.65, 4.35))
# Two intents overlap when this share of their rows, and this many, look like the other's.
OVERLAP_SHARE = 0.2
OVERLAP_ROWS = 4
# Two descriptions overlap at this cosine. Each is named beside this many others at most.
ALIKE_DESCRIPTIONS, OVERLAPS_NAMED = 0.65, 3
# A misspelt name has at most this many wrong letters, and fewer if it is short.
MOST_SLIPS, LETTERS_PER_SLIP = 2, 5

FINDINGS_SHOWN = 10
PLACES_SHOWN = 4


class Kind(StrEnum):
    """A kind of finding. They are listed from the most serious to the least."""

    CONFLICT = "conflict"
    LEAK = "leak"
    UNSEEN_INTENT = "unseen-intent"
    EMPTY_DESCRIPTION = "empty-description"
    SUSPECT_LABEL = "suspect-label"
    OVERLAP = "overlap"
    UNTESTED_INTENT = "untested-intent"
    TINY_INTENT = "tiny-intent"
    DUPLICATE = "duplicate"

    @classmethod
    def named(cls, name: str) -> "Kind":
        if name not in set(cls):
            hint = suggest(name, cls) or f" The kinds are: {', '.join(cls)}."
            raise InputError(f'No kind of finding is called "{name}".{hint}')
        return cls(name)


class Severity(StrEnum):
    """How serious a finding is. An error is certain, and makes the bot or its score wrong."""

    ERROR = "error"
    WARNING = "warning"


_ERRORS = {Kind.CONFLICT, Kind.LEAK, Kind.UNSEEN_INTENT, Kind.EMPTY_DESCRIPTION}


@dataclass(frozen=True)
class Finding:
    """One fault in the data: its kind, a message that says what to do, and the rows involved.

    The first of `rows` is the one most likely at fault.
    """

    kind: Kind
    message: str
    rows: Sequence[Row]

    @property
    def severity(self) -> Severity:
        return Severity.ERROR if self.kind in _ERRORS else Severity.WARNING

    @property
    def places(self) -> list[str]:
        """The `file:line` of each of `rows`."""
        return [row.place for row in self.rows]


def audit(
    data: DataSource,
    *,
    test: DataSource = None,
    ignore: Iterable[str] = (),
    options: ReadOptions | None = None,
    registry: Registry | None = None,
) -> list[Finding]:
    """Check labelled data for conflicts, leaks, suspect labels and other faults.

    Returns one `Finding` for each fault, the most serious kinds first. `test` is a test set to
    check along with the data. `ignore` names kinds of finding to skip, such as `"duplicate"`.
    """
    ignored = {Kind.named(name) for name in ignore}
    return audit_split(open_data(data, test, options, registry).split(), ignored)


_NEED_A_CLASSIFIER = (Kind.SUSPECT_LABEL, Kind.OVERLAP)


def audit_split(split: Split, ignore: Collection[Kind] = ()) -> list[Finding]:
    """One finding for each fault, the most serious kinds first."""
    train = twins_of(split.train)
    test = twins_of(row.unperturbed for row in split.test)
    is_exact = all(kind in ignore for kind in _NEED_A_CLASSIFIER)
    learnt, others = ([], []) if is_exact else _opinions(split, train, test)
    doubts = {each.row: each.doubt for each in [*learnt, *others]}
    repeated = [*repeats(train, doubts), *repeats(test, doubts)]
    conflicting = {row for each in repeated if each.kind is Kind.CONFLICT for row in each.rows}
    described = {each.intent for each in split.descriptions if each.text}
    findings = [
        *repeated,
        *leaks(train, test),
        *unseen_intents(split.intents, split.test),
        *(each for each in tiny_intents(train) if each.rows[0].intent not in described),
        *bare_descriptions(split),
        *(each for each in suspect_labels(learnt, others) if each.rows[0] not in conflicting),
        *overlaps(learnt),
        *(() if Kind.OVERLAP in ignore else overlapping_descriptions(split)),
    ]
    return [each for kind in Kind if kind not in ignore for each in findings if each.kind is kind]


def _opinions(split: Split, train: Twins, test: Twins) -> tuple[list[Opinion], list[Opinion]]:
    """What the training rows say about each of their own labels, and about all other labels.

    Duplicates count once, or they would agree. A leak or an unseen intent is a finding already.
    """
    rows = canonical_order(row for row in distinct(train) if row.intent is not None)
    intents = {row.intent for row in rows}
    if len(intents) < 2:
        return [], []
    unleaked = {text: twins for text, twins in test.items() if text not in train}
    others = [row for row in distinct(train) if row.intent is None]
    others += [row for row in distinct(unleaked) if row.intent is None or row.intent in intents]
    questions = {row: LeaveOneOut.question(row) for row in [*rows, *others]}
    fields: dict[str, object] = {"class": f"{LeaveOneOut.__module__}:LeaveOneOut"}
    fields["settings"] = {"encoder": _encoder_for(split)}
    entry = ModelEntry.model_validate(fields)
    with _needing_an_encoder():
        run = Experiment.asking(
            Split(split.name, rows), "the audit", entry, questions.values()
        ).run()
    answers = run.predictions
    opinions = [LeaveOneOut.opinion(row, answers[text]) for row, text in questions.items()]
    return opinions[: len(rows)], opinions[len(rows) :]


def _encoder_for(split: Split) -> dict[str, Any]:
    """The encoder that the default model would choose for the data's language."""
    settings = suited(DEFAULT_MODEL, bundled_registry().model(DEFAULT_MODEL), split).settings
    model = KernelModel(**cast("dict[str, Any]", settings))
    return {"model": model.encoders[0], "runtime": model.runtime, "precision": model.precision}


@contextmanager
def _needing_an_encoder() -> Iterator[None]:
    try:
        yield
    except UnavailableError as error:
        flags = " ".join(f"--ignore {kind}" for kind in _NEED_A_CLASSIFIER)
        raise UnavailableError(f"{error} To audit without it, add: {flags}") from error


def twins_of(rows: Iterable[Row]) -> Twins:
    """Group the rows by normalised text, keeping their order."""
    twins = defaultdict(list)
    for row in rows:
        twins[normalise(row.text)].append(row)
    return dict(twins)


def distinct(twins: Twins) -> Iterator[Row]:
    """The first row of each text under each of its labels."""
    for rows in twins.values():
        yield from {row.intent: row for row in reversed(rows)}.values()


def repeats(twins: Twins, doubt: Mapping[Row, float]) -> Iterator[Finding]:
    """A conflict or a duplicate for each repeated text.

    A conflict lists the likeliest wrong row first: the one with the rarest label, then the highest
    `doubt`, then the last in the file.
    """
    for rows in twins.values():
        if len(rows) == 1:
            continue
        votes = Counter(row.intent for row in rows)
        if len(votes) == 1:
            message = f'"{rows[0].text}" is in {shown(rows[0].intent)} {len(rows)} times. Keep one.'
            yield Finding(Kind.DUPLICATE, message, [*rows[1:], rows[0]])
            continue
        latest_first = rows[::-1]
        ranked = sorted(latest_first, key=lambda row: (votes[row.intent], -doubt.get(row, 0)))
        labels = " and ".join(dict.fromkeys(shown(row.intent) for row in ranked))
        message = f'"{ranked[0].text}" is labelled {labels}. Keep one label.'
        yield Finding(Kind.CONFLICT, message, ranked)


def leaks(train: Twins, test: Twins) -> Iterator[Finding]:
    for text, rows in test.items():
        if text in train:
            message = (
                f'The test row "{rows[0].text}" is also in the training data. Remove it from one '
                "of the two."
            )
            yield Finding(Kind.LEAK, message, [*rows, *train[text]])


def tiny_intents(train: Twins) -> Iterator[Finding]:
    intents = by_intent(distinct(train))
    for intent, rows in intents.items():
        if len(rows) < MIN_EXAMPLES:
            examples = "example" if len(rows) == 1 else "different examples"
            larger = [name for name in intents if len(intents[name]) > len(rows)]
            meant = _misspelt(intent, [*larger, "out_of_scope"])
            step = f'Did you mean "{meant}"? If not, give' if meant else "Give"
            message = (
                f"{intent} has only {len(rows)} {examples}. {step} it at least {MIN_EXAMPLES}."
            )
            yield Finding(Kind.TINY_INTENT, message, rows)


def _misspelt(intent: str, names: Sequence[str]) -> str | None:
    """The name that `intent` is a slip or two away from. Related intents differ by more."""
    slips = min(MOST_SLIPS, len(intent) // LETTERS_PER_SLIP)
    found = process.extractOne(
        intent, names, scorer=OSA.distance, processor=str.casefold, score_cutoff=slips
    )
    return found[0] if found else None


def unseen_intents(trained: Sequence[str], test: Sequence[Row]) -> Iterator[Finding]:
    known, suggest = set(trained), suggester(trained)
    for intent, rows in by_intent(test).items():
        if intent not in known:
            hint = suggest(intent) or " Add examples of it, or relabel its test rows."
            message = f'The test intent "{intent}" has no training rows.{hint}'
            yield Finding(Kind.UNSEEN_INTENT, message, rows)


def suspect_labels(learnt: Sequence[Opinion], others: Sequence[Opinion]) -> Iterator[Finding]:
    """A finding for each row that looks mislabelled, the most doubtful first."""
    sizes = Counter(each.row.intent for each in learnt)
    cut = np.interp(len(learnt), *SUSPECT_DOUBT)
    for each in _disagreements([*learnt, *others]):
        intent = each.row.intent
        # An intent's only training row is too little to compare with.
        if each.doubt > 0 if intent is None else each.doubt > cut and sizes[intent] > 1:
            message = (
                f'"{each.row.text}" is labelled {shown(intent)}, but looks like {each.guess}. '
                "Check its label."
            )
            yield Finding(Kind.SUSPECT_LABEL, message, [each.row])


def overlaps(opinions: Sequence[Opinion]) -> Iterator[Finding]:
    sizes = Counter(each.row.intent for each in opinions)
    crossing = defaultdict(list)
    for each in _disagreements(opinions):
        crossing[tuple(sorted([str(each.row.intent), each.guess]))].append(each.row)
    for (first, second), rows in sorted(crossing.items(), key=lambda pair: -len(pair[1])):
        total = sizes[first] + sizes[second]
        if len(rows) >= max(OVERLAP_ROWS, OVERLAP_SHARE * total):
            message = (
                f"{first} and {second} overlap: {len(rows)} of their {total} examples look like "
                "the other intent. Merge them, or make their examples more distinct."
            )
            yield Finding(Kind.OVERLAP, message, rows)


def bare_descriptions(split: Split) -> Iterator[Finding]:
    """Descriptions that are empty, and described intents that no example or test case has."""
    covered = {row.intent for row in split.test or split.train}
    for each in split.descriptions:
        if not each.text:
            message = (
                f"{each.intent} has no description. Say what it is for, and when to choose it."
            )
            yield Finding(Kind.EMPTY_DESCRIPTION, message, [each.row])
        if covered and each.intent not in covered:
            message = f"No case covers {each.intent}. Add some requests that should get it."
            yield Finding(Kind.UNTESTED_INTENT, message, [each.row])


def overlapping_descriptions(split: Split) -> Iterator[Finding]:
    """The pairs of descriptions that mean much the same, the closest first."""
    described = [each for each in split.descriptions if each.text]
    if len(described) < 2:
        return
    with _needing_an_encoder():
        encoder = load_encoder(**_encoder_for(split))
        vectors = encoder.embed([each.text for each in described])
    neighbours, cosines = nearest(vectors, vectors, OVERLAPS_NAMED + 1)
    pairs = {
        (max(at, other), min(at, other)): cosine
        for at in range(len(described))
        for other, cosine in zip(neighbours[at].tolist(), cosines[at].tolist(), strict=True)
        if other != at and cosine >= ALIKE_DESCRIPTIONS
    }
    for pair in sorted(pairs, key=lambda pair: (-round(pairs[pair], 4), pair)):
        later, earlier = (described[at] for at in pair)
        message = (
            f"The descriptions of {later.intent} and {earlier.intent} overlap, with a similarity "
            f"of {pairs[pair]:.2f}. Say in each what sets it apart, or merge the two."
        )
        yield Finding(Kind.OVERLAP, message, [later.row, earlier.row])


def _disagreements(opinions: Sequence[Opinion]) -> list[Opinion]:
    disagreeing = (each for each in opinions if each.guess != each.row.intent)
    return sorted(disagreeing, key=lambda each: -each.doubt)


def findings_text(findings: Sequence[Finding], audited: Coverage, *, everything: bool) -> str:
    sections = ["\n".join(map(wrapped, audited.lines()))]
    for kind, group in groupby(findings, lambda finding: finding.kind):
        whole = list(group)
        listed = whole if everything else whole[:FINDINGS_SHOWN]
        lines = [f"{kind} ({whole[0].severity}): {len(whole):,}"]
        lines += [wrapped(_line(finding, everything), "  ") for finding in listed]
        if len(listed) < len(whole):
            lines.append(f"  and {len(whole) - len(listed):,} more; --all lists them all")
        sections.append("\n".join(lines))
    errors = sum(finding.severity is Severity.ERROR for finding in findings)
    total = f"Errors: {errors:,}. Warnings: {len(findings) - errors:,}."
    return "\n\n".join([*sections, total if findings else "No faults found."])


def _line(finding: Finding, everything: bool) -> str:
    first, *others = finding.places
    listed = others if everything else others[:PLACES_SHOWN]
    more = f" and {len(others) - len(listed):,} more" if len(listed) < len(others) else ""
    return f"{first}: {finding.message}" + (f" See {', '.join(listed)}{more}" if listed else "")
