"""Which changed training lines most likely broke the answers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from intentbench.core.rows import Row
from intentbench.jobs.gate.alarms import Alarm
from intentbench.jobs.gate.edits import Change, ChangeKind, Label
from intentbench.models.lexical import LexicalFeatures

# A row, and the wrong answer that it now gets.
Mistake = tuple[Row, Label]

# Enough to rank the changes, and it keeps the work linear in their number.
MISTAKES_WEIGHED = 200
# What a change is worth when it could have caused a mistake, however unlike their words are.
BASE_WEIGHT = 0.1


@dataclass(frozen=True)
class Culprit:
    """A removed row has no line, so its `place` is where its intent now starts, or the data."""

    place: str
    change: Change


def find_culprits(
    changes: Sequence[Change],
    mistakes: Sequence[Mistake],
    alarms: Sequence[Alarm],
    rows: Sequence[Row],
    data: str,
) -> list[Culprit]:
    """Lines that an alarm names come first, then others, each by the blame that they drew."""
    named = {change for alarm in alarms for change in alarm.changes}
    blame = _blame(changes, mistakes[:MISTAKES_WEIGHED])
    ranked = sorted(zip(changes, blame, strict=True), key=lambda e: (e[0] not in named, -e[1]))
    starts = {row.intent: row.place for row in reversed(rows)}
    culprits: dict[Row, Culprit] = {}
    for change, share in ranked:
        if share or change in named:
            removed = change.kind is ChangeKind.REMOVED
            place = starts.get(change.source, data) if removed else change.row.place
            culprits.setdefault(change.row, Culprit(place, change))
    return list(culprits.values())


def _blame(changes: Sequence[Change], mistakes: Sequence[Mistake]) -> list[float]:
    """Each mistake shares one vote among the changes that fed its wrong answer or drained its
    right one, by how alike their words are."""
    votes = np.zeros(len(changes))
    if changes and mistakes:
        features = LexicalFeatures()
        vectors = features.fit_transform([change.row.text for change in changes])
        numbers: dict[Label, int] = {}

        def number(intent: Label) -> int:
            return numbers.setdefault(intent, len(numbers))

        fed = np.array(
            [-1 if c.kind is ChangeKind.REMOVED else number(c.row.intent) for c in changes]
        )
        drained = np.array(
            [-1 if c.kind is ChangeKind.ADDED else number(c.source) for c in changes]
        )
        for row, answer in mistakes:
            links = (fed == number(answer)).astype(int)
            links += drained == number(row.intent)
            likeness = vectors @ features.transform([row.text]).toarray()[0]
            weights = (links * (BASE_WEIGHT + likeness)) ** 2
            votes += weights / (weights.sum() or 1)
    return list(votes.tolist())
