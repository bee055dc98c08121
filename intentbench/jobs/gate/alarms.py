"""The reasons for which a bot can fail against its baseline."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from intentbench.core.counts import counted
from intentbench.core.rows import normalise
from intentbench.jobs.gate.comparison import Comparison, Pair, Tally
from intentbench.jobs.gate.edits import Change, ChangeKind, Edit, Label
from intentbench.metrics.confusion import shown

# The shares of an intent's examples that an edit may take, in each way, with no questions asked.
MAY_REMOVE = 0.5
MAY_MOVE = 0.1
MAY_COPY = 0.25
# Tidying away one row is no cause for alarm, even if it was an intent's only one.
MAY_REMOVE_ROWS = 1


@dataclass(frozen=True)
class Alarm:
    """One reason to fail. `changes` are the lines at fault, where the reason itself names them."""

    kind: str
    message: str
    intent: Label = None
    changes: Sequence[Change] = ()

    @property
    def ends_with_update(self) -> bool:
        """Whether a new baseline would accept it. None excuses a broken promise."""
        return self.kind not in {"floor", "must-pass"}


def regressions(comparison: Comparison) -> Iterator[Alarm]:
    if comparison.dropped:
        yield Alarm("drop", f"The bot got worse: {describe(comparison.overall)}.")
    for intent in comparison.collapsed:
        message = f"{shown(intent)} got worse: {describe(comparison.intents[intent])}."
        yield Alarm("collapse", message, intent)


def describe(tally: Tally) -> str:
    return (
        f"{tally.lost:,} lost and {tally.gained:,} gained of "
        f"{counted(tally.paired, 'distinct utterance')} "
        f"(p = {tally.p_value:.{1 if tally.p_value < 0.001 else 3}g})"
    )


def depleted_intents(
    edit: Edit, pairs: Sequence[Pair], tallies: Mapping[Label, Tally]
) -> Iterator[Alarm]:
    """Intents that the edit took many examples from, whatever their answers are.

    A small intent can be ruined with too few flips for any test to see. And the gate's model may
    cope with a starved intent where the bot that it stands in for would not.
    """
    for intent, kind, what, changes in _depletions(edit, pairs):
        effect = "No row of it is tested."
        if tally := tallies.get(intent):
            effect = (
                f"Right answers: {tally.was_right} before, {tally.right} now, of {tally.paired}."
            )
        yield Alarm(kind, f"{shown(intent)} {what}. {effect}", intent, changes)


def _depletions(
    edit: Edit, pairs: Sequence[Pair]
) -> Iterator[tuple[Label, str, str, list[Change]]]:
    taken: dict[tuple[Label, ChangeKind], list[Change]] = defaultdict(list)
    for change in edit.changes:
        taken[change.source, change.kind].append(change)
    # A new label is borne out if the model agrees, and it mends a mistake or is a new intent.
    borne_out = {
        normalise(pair.row.text)
        for pair in pairs
        if pair.row.intent != pair.old_intent
        and pair.is_right
        and (not pair.was_right or pair.row.intent not in edit.size_before)
    }
    for intent in sorted(edit.size_before, key=shown):
        size = edit.size_before[intent]
        moved, copied = taken[intent, ChangeKind.MOVED], taken[intent, ChangeKind.COPIED]
        removed = taken[intent, ChangeKind.REMOVED]
        shrinkage = size - edit.size_after[intent] - len(moved)
        doubtful = [each for each in moved if normalise(each.row.text) not in borne_out]
        if shrinkage > max(MAY_REMOVE * size, MAY_REMOVE_ROWS):
            gone = not edit.size_after[intent]
            what = "is gone" if gone else f"lost {shrinkage} of its {size} examples"
            yield intent, "removed", what, removed
        if len(doubtful) > MAY_MOVE * size:
            what = f"had {len(moved)} of its {size} examples moved to {_where(moved)}"
            yield intent, "moved", what, moved
        if len(copied) > MAY_COPY * size:
            what = f"now shares {len(copied)} of its {size} examples with {_where(copied)}"
            yield intent, "copied", what, copied


def _where(changes: Sequence[Change]) -> str:
    (first, _), *others = Counter(change.row.intent for change in changes).most_common()
    return shown(first) + (" and elsewhere" if others else "")
