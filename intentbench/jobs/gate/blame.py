"""Ranks the changed training lines by how likely each is to have broken answers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from intentbench.core.rows import Row
from intentbench.jobs.gate.alarms import Alarm
from intentbench.jobs.gate.edits import Change, ChangeKind, Edit, Label
from intentbench.splits.split import Split

# A row, and the wrong answer that it now gets.
Mistake = tuple[Row, Label]

# This many mistakes are enough to rank the changes, and the cap keeps the work linear.
MISTAKES_WEIGHED = 200
# The weight of a change that could have caused a mistake, even if they share no word.
BASE_WEIGHT = 0.1


@dataclass(frozen=True)
class Culprit:
    """A changed line that may be at fault.

    A removed row has no line, so its `place` is where its intent now starts, or the data.
    """

    place: str
    change: Change


def find_culprits(
    edit: Edit, mistakes: Sequence[Mistake], alarms: Sequence[Alarm], split: Split
) -> list[Culprit]:
    """The changed lines that may be at fault: first those that an alarm names, then the rest.

    Each group is sorted by its share of the blame for `mistakes`.
    """
    # A stale baseline names every added row, which says less than any other alarm.
    telling = [alarm for alarm in alarms if alarm.kind != "stale"] or alarms
    named = {change for alarm in telling for change in alarm.changes}
    changes = list(dict.fromkeys([*edit.changes, *(c for a in telling for c in a.changes)]))
    if None not in (harmed := {alarm.intent for alarm in telling}):
        mistakes = [each for each in mistakes if each[0].intent in harmed] or mistakes
    replaced = _replaced_intents(edit)
    starved = {change.source for change in named if change.kind is ChangeKind.REMOVED}
    named |= {change for change in changes if change.source in starved & replaced}
    blame = dict(zip(changes, _blame(changes, mistakes[:MISTAKES_WEIGHED], replaced), strict=True))

    def rank(change: Change) -> tuple[bool, bool, float]:
        # An added row can be opened in an editor, so it comes before the row it replaced.
        gave_way = change.kind is ChangeKind.REMOVED and change.source in replaced
        return change not in named, gave_way, -blame[change]

    starts = {row.intent: row.place for row in reversed(split.train)}
    culprits: dict[Row, Culprit] = {}
    for change in sorted(changes, key=rank):
        if blame[change] or change in named:
            removed = change.kind is ChangeKind.REMOVED
            place = starts.get(change.source, split.name) if removed else change.row.place
            culprits.setdefault(change.row, Culprit(place, change))
    return list(culprits.values())


def _replaced_intents(edit: Edit) -> set[Label]:
    """The intents that both lost rows and gained others."""
    added, removed = (
        {change.source for change in edit.changes if change.kind is kind}
        for kind in (ChangeKind.ADDED, ChangeKind.REMOVED)
    )
    return added & removed


def _blame(
    changes: Sequence[Change], mistakes: Sequence[Mistake], replaced: set[Label]
) -> list[float]:
    """A score for each change: how much of the blame for the mistakes it takes.

    Each mistake has one vote. It is shared, by similarity of words, among the changes that added a
    row to the wrong answer's intent, or took one from the right intent. A row that replaced another
    counts as doing both.
    """
    votes = np.zeros(len(changes))
    if changes and mistakes:
        from intentbench.models.lexical import LexicalFeatures

        features = LexicalFeatures()
        vectors = features.fit_transform([change.row.text for change in changes])
        numbers: dict[Label, int] = {}

        def number(intent: Label) -> int:
            return numbers.setdefault(intent, len(numbers))

        fed = np.array(
            [-1 if c.kind is ChangeKind.REMOVED else number(c.row.intent) for c in changes]
        )
        drained = np.array(
            [
                -1 if c.kind is ChangeKind.ADDED and c.source not in replaced else number(c.source)
                for c in changes
            ]
        )
        for row, answer in mistakes:
            links = (fed == number(answer)).astype(int)
            links += drained == number(row.intent)
            likeness = vectors @ features.transform([row.text]).toarray()[0]
            weights = (links * (BASE_WEIGHT + likeness)) ** 2
            votes += weights / (weights.sum() or 1)
    return list(votes.tolist())
