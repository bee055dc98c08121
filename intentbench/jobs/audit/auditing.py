"""Runs every check of the audit on one split."""

from collections.abc import Collection

from intentbench.core.errors import UnavailableError
from intentbench.core.rows import canonical_order
from intentbench.engine.experiment import Experiment
from intentbench.jobs.audit import exact, labels
from intentbench.jobs.audit.findings import Finding, Kind
from intentbench.jobs.audit.opinions import LeaveOneOut, Opinion
from intentbench.registry.models import ModelEntry
from intentbench.splits.split import Split

_NEED_A_CLASSIFIER = (Kind.SUSPECT_LABEL, Kind.OVERLAP)


def audit_split(split: Split, ignore: Collection[Kind] = ()) -> list[Finding]:
    """One finding for each fault, the most serious kinds first."""
    train = exact.twins_of(split.train)
    test = exact.twins_of(row.unperturbed for row in split.test)
    opinions = (
        [] if all(kind in ignore for kind in _NEED_A_CLASSIFIER) else _opinions(split.name, train)
    )
    repeats = list(exact.repeats(train, {each.row: each.doubt for each in opinions}))
    conflicting = {row for each in repeats if each.kind is Kind.CONFLICT for row in each.rows}
    findings = [
        *repeats,
        *exact.repeats(test, {}),
        *exact.leaks(train, test),
        *exact.unseen_intents(split.intents, split.test),
        *exact.tiny_intents(train),
        *(each for each in labels.suspect_labels(opinions) if each.rows[0] not in conflicting),
        *labels.overlaps(opinions),
    ]
    return [each for kind in Kind if kind not in ignore for each in findings if each.kind is kind]


def _opinions(name: str, train: exact.Twins) -> list[Opinion]:
    """What the other rows say about each label. Duplicates count once, or they would agree."""
    rows = canonical_order(row for row in exact.distinct(train) if row.intent is not None)
    if len({row.intent for row in rows}) < 2:
        return []
    entry = ModelEntry.model_validate({"class": f"{LeaveOneOut.__module__}:LeaveOneOut"})
    try:
        [trial] = Experiment(Split(name, rows, rows), "the audit", entry).run().trials
    except UnavailableError as error:
        flags = " ".join(f"--ignore {kind}" for kind in _NEED_A_CLASSIFIER)
        raise UnavailableError(f"{error} To audit without it, add: {flags}") from error
    return list(map(LeaveOneOut.opinion, trial.answers))
