"""Faults that can be found by matching and counting."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from intentbench.core.errors import suggester
from intentbench.core.rows import Row, by_intent, normalise
from intentbench.jobs.audit.findings import Finding, Kind
from intentbench.metrics.intents import shown
from intentbench.splits.folds import DEFAULT_FOLDS

Twins = Mapping[str, Sequence[Row]]

# With fewer, some fold has no example of the intent to test.
MIN_EXAMPLES = DEFAULT_FOLDS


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
    for intent, rows in by_intent(distinct(train)).items():
        if len(rows) < MIN_EXAMPLES:
            examples = "example" if len(rows) == 1 else "different examples"
            message = f"{intent} has only {len(rows)} {examples}. Give it at least {MIN_EXAMPLES}."
            yield Finding(Kind.TINY_INTENT, message, rows)


def unseen_intents(trained: Sequence[str], test: Sequence[Row]) -> Iterator[Finding]:
    known, suggest = set(trained), suggester(trained)
    for intent, rows in by_intent(test).items():
        if intent not in known:
            hint = suggest(intent) or " Add examples of it, or relabel its test rows."
            message = f'The test intent "{intent}" has no training rows.{hint}'
            yield Finding(Kind.UNSEEN_INTENT, message, rows)
