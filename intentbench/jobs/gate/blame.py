"""Ranks the changed training lines by how likely each is to have broken answers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from intentbench.core.rows import Row
from intentbench.data.edits import Change, ChangeKind, Edit, Label
from intentbench.jobs.gate.evidence import Evidence
from intentbench.jobs.gate.rules import Alarm, doubtful
from intentbench.metrics.comparison import Pair
from intentbench.metrics.intents import shown

# This many mistakes are enough to rank the changes, and the cap keeps the work linear.
MISTAKES_WEIGHED = 200
# The weight of a change that could have caused a mistake, even if they share no word.
BASE_WEIGHT = 0.1


@dataclass(frozen=True)
class Culprit:
    """A changed line that may be at fault, and what happened to it, in words.

    A removed row has no line, so its `place` is where its intent now starts, or the data.
    """

    place: str
    change: Change
    account: str


def find_culprits(evidence: Evidence, alarms: Sequence[Alarm]) -> list[Culprit]:
    """The changed lines behind the alarms, the likeliest cause first.

    Right rows that came with the wrong ones are left out wherever the two can be told apart.
    """
    edit, mistakes = evidence.edit, [pair for alarm in alarms for pair in alarm.lost]
    named = [change for alarm in alarms for change in alarm.changes]
    changes, replaced = list(dict.fromkeys([*named, *edit.changes])), _replaced_intents(edit)
    blame = dict(zip(changes, _blame(changes, mistakes[:MISTAKES_WEIGHED], replaced), strict=True))
    suspects = {change for change in changes if blame[change]}
    # The rows that took the place of an intent's examples share their blame.
    starved = {change.source for change in named if change.kind is ChangeKind.REMOVED}
    certain = {*named, *(c for c in changes if c.source in starved & replaced)}
    likely = certain | suspects.intersection(doubtful(evidence))
    likely |= {c for c in suspects if c.kind is not ChangeKind.ADDED or c.source in replaced}

    def rank(change: Change) -> tuple[bool, bool, float]:
        # An added row can be opened in an editor, so it comes before the row that it replaced.
        gave_way = change.kind is ChangeKind.REMOVED and change.source in replaced
        return change not in certain, gave_way, -blame[change]

    chosen = likely or suspects
    return placed(sorted((change for change in changes if change in chosen), key=rank), evidence)


def placed(changes: Sequence[Change], evidence: Evidence) -> list[Culprit]:
    split, doubted = evidence.new.split, set(doubtful(evidence))
    starts = {row.intent: row.place for row in reversed(split.train)}
    found: dict[Row, Culprit] = {}
    for change in changes:
        source, intent, place = shown(change.source), shown(change.row.intent), change.row.place
        if change.kind is ChangeKind.REMOVED:
            place, account = starts.get(change.source, split.name), f"removed from {source}"
        elif change.kind is ChangeKind.ADDED:
            account = f"added to {intent}"
        else:
            account = f"{change.kind} from {source} to {intent}"
        if change in doubted:
            account += f", but looks like {shown(evidence.opinions[change.row].guess)}"
        found.setdefault(change.row, Culprit(place, change, account))
    return list(found.values())


def _replaced_intents(edit: Edit) -> set[Label]:
    """The intents that both lost rows and gained others."""
    added, removed = (
        {change.source for change in edit.changes if change.kind is kind}
        for kind in (ChangeKind.ADDED, ChangeKind.REMOVED)
    )
    return added & removed


def _blame(
    changes: Sequence[Change], mistakes: Sequence[Pair], replaced: set[Label]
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
        for pair in mistakes:
            links = (fed == number(pair.answer)).astype(int)
            links += drained == number(pair.row.intent)
            likeness = vectors @ features.transform([pair.row.text]).toarray()[0]
            weights = (links * (BASE_WEIGHT + likeness)) ** 2
            votes += weights / (weights.sum() or 1)
    return list(votes.tolist())
