"""Finds intents that lost many of their examples, even if their answers are still right.

A small intent can be ruined with too few changed answers for a test to see. And the gate's model
may cope with few examples where the production bot would not.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from intentbench.jobs.gate.alarms import Alarm
from intentbench.jobs.gate.comparison import Tally, listed
from intentbench.jobs.gate.edits import Change, ChangeKind, Edit, Label
from intentbench.jobs.gate.opinions import Opinions
from intentbench.metrics.intents import shown

# The largest shares of an intent's examples that an edit may remove, move or copy.
MAY_REMOVE = 0.5
MAY_MOVE = 0.1
MAY_COPY = 0.25
# Removing one row never raises an alarm, even if it was an intent's only one.
MAY_REMOVE_ROWS = 1
# The share of all rows, or the number, that may be relabelled against the bot's opinion.
MAY_MOVE_OVERALL, MAY_MOVE_ROWS = 0.02, 4

Taken = dict[tuple[Label, ChangeKind], list[Change]]


def depleted_intents(
    edit: Edit, opinions: Opinions, tallies: Mapping[Label, Tally]
) -> Iterator[Alarm]:
    taken: Taken = defaultdict(list)
    for change in edit.changes:
        taken[change.source, change.kind].append(change)
    merges = _merges(edit, taken)
    for heir, intents in merges.items():
        moved = [change for intent in intents for change in taken[intent, ChangeKind.MOVED]]
        verb = "was" if len(intents) == 1 else "were"
        message = (
            f"{listed(intents)} {verb} merged into {shown(heir)}, which takes the bot from "
            f"{_intents(edit.size_before)} intents to {_intents(edit.size_after)}."
        )
        yield Alarm("merged", message, intents[0], moved)
    merged = {intent for intents in merges.values() for intent in intents}
    scattered: list[Change] = []
    for intent in sorted(edit.size_before.keys() - merged, key=shown):
        size, left = edit.size_before[intent], edit.size_after[intent]
        moved, copied = taken[intent, ChangeKind.MOVED], taken[intent, ChangeKind.COPIED]
        doubtful = [each for each in moved if _is_doubtful(each, len(moved), edit, opinions)]
        scattered += doubtful
        name, tally = shown(intent), tallies.get(intent)
        effect = _effect(tally)
        if is_starved(size, left + len(moved)):
            what = (
                f"shrank from {size} examples to {left}"
                if left
                else f"lost all {size} of its examples"
            )
            removed = taken[intent, ChangeKind.REMOVED]
            yield Alarm("removed", f"{name} {what}{effect}.", intent, removed)
        if len(doubtful) > MAY_MOVE * size:
            what = f"had {len(moved)} of its {size} examples moved to {_where(moved)}"
            # A moved row is right under its new label, so counts that held would falsely reassure.
            held = tally is not None and tally.net_loss <= 0
            yield Alarm("moved", f"{name} {what}{'' if held else effect}.", intent, moved)
        if len(copied) > MAY_COPY * size:
            what = f"had {len(copied)} of its {size} examples copied to {_where(copied)}"
            yield Alarm("copied", f"{name} {what}{effect}.", intent, copied)
    sources = {change.source for change in scattered}
    allowed = max(MAY_MOVE_OVERALL * edit.size_before.total(), MAY_MOVE_ROWS)
    if len(scattered) > allowed and len(sources) > MAY_MOVE_ROWS:
        message = (
            f"{len(scattered):,} rows were moved out of {len(sources)} intents, although they "
            "resemble the rows that stayed there."
        )
        yield Alarm("moved", message, changes=scattered)


def is_starved(before: int, after: int) -> bool:
    return before - after > max(MAY_REMOVE * before, MAY_REMOVE_ROWS)


def _merges(edit: Edit, taken: Taken) -> dict[Label, list[str]]:
    """For each intent that absorbed others, the names of those that it absorbed."""
    merges = defaultdict(list)
    for intent in edit.gone_intents:
        heirs = Counter(change.row.intent for change in taken[intent, ChangeKind.MOVED])
        for heir, rows in heirs.most_common(1):
            is_tidying = rows <= MAY_REMOVE_ROWS and heir in edit.size_before
            if 2 * rows > edit.size_before[intent] and not is_tidying:
                merges[heir].append(intent)
    return merges


def _is_doubtful(change: Change, moved: int, edit: Edit, opinions: Opinions) -> bool:
    """Whether a row's new label contradicts the other rows. `moved` rows left its old intent."""
    row = change.row
    if opinions.is_learnt(row) and (opinions.was_missed(row) or row.intent not in edit.size_before):
        return False
    # The old bot cannot judge an intent that had most of its examples moved.
    if 2 * moved > edit.size_before[change.source]:
        return True
    return opinions.old[row.text].intent == change.source


def _effect(tally: Tally | None) -> str:
    if tally is None:
        return ", and no row of it is tested"
    if not tally.net_loss:
        return f", though it still has {tally.right} right answers out of {tally.paired}"
    return f", and went from {tally.was_right} to {tally.right} right answers out of {tally.paired}"


def _where(changes: Sequence[Change]) -> str:
    (first, _), *others = Counter(change.row.intent for change in changes).most_common()
    return shown(first) + (" and other intents" if others else "")


def _intents(sizes: Counter[Label]) -> int:
    return len(sizes.keys() - {None})
