"""Changes that leave the gate unable to check the bot, or make its scores untrue."""

from collections import Counter
from collections.abc import Iterator, Sequence

from intentbench.core.errors import counted
from intentbench.core.rows import Row, normalise
from intentbench.jobs.gate.alarms import Alarm
from intentbench.jobs.gate.comparison import listed
from intentbench.jobs.gate.edits import Change, ChangeKind, Edit
from intentbench.jobs.gate.review import Review

# The largest shares of the rows, and of the intents, that may be newer than the baseline.
MAY_BE_UNGUARDED_ROWS, MAY_BE_UNGUARDED_INTENTS = 0.5, 0.25
MAY_ADD_INTENTS = 2
STALE_SHARE = 0.1
# The copies of one text that may be added: this share of the rows, or this number.
MAY_REPEAT, MAY_REPEAT_ROWS = 0.1, 20
# How many test rows may newly appear in the training data: this share of them, or this number.
MAY_LEAK, MAY_LEAK_ROWS = 0.05, 1
# How many correctly answered test rows may be relabelled. A new label could hide a lost answer.
MAY_RELABEL, MAY_RELABEL_ROWS = 0.05, 4


def unguarded(edit: Edit) -> Iterator[Alarm]:
    """An alarm if too much is newer than the baseline, since harm to that would be missed."""
    intents, new = len(edit.size_after.keys() - {None}), edit.new_intents
    if len(new) > MAY_ADD_INTENTS and len(new) >= MAY_BE_UNGUARDED_INTENTS * intents:
        message = f"The baseline covers only {intents - len(new)} of the bot's {intents} intents"
        yield Alarm(
            "stale",
            f"{message}, so the gate cannot see harm to {listed(new)}.",
            changes=_added(edit),
        )
    elif _newer_rows(edit) > MAY_BE_UNGUARDED_ROWS * (rows := edit.size_after.total()):
        message = f"The baseline covers only {rows - _newer_rows(edit):,} of the bot's {rows:,}"
        yield Alarm(
            "stale",
            f"{message} distinct utterances, so the gate cannot see harm to the rest.",
            changes=_added(edit),
        )


def staleness(edit: Edit) -> Iterator[str]:
    """A warning that the baseline is out of date, well before `unguarded` fails the gate."""
    # A row that only moved to another intent is in the baseline.
    newer, rows = min(_newer_rows(edit), len(_added(edit))), edit.size_after.total()
    if edit.new_intents or newer >= STALE_SHARE * rows:
        missing = [f"{newer:,} of {counted(rows, 'utterance')}"] * bool(newer)
        missing += [f"the new intents {listed(edit.new_intents)}"] * bool(edit.new_intents)
        yield (
            f"The baseline is stale: it does not cover {', nor '.join(missing)}. Once you are sure "
            "of the edits, renew it with `pytest -m benchmark --ib-update`."
        )


def repeated_rows(old: Sequence[Row], new: Sequence[Row]) -> Iterator[Alarm]:
    """An alarm if one text gained very many copies.

    The comparison counts a text once, but training and the scores count every copy.
    """
    before, after = (Counter(normalise(row.text) for row in rows) for rows in (old, new))
    for text, extra in (after - before).most_common(1):
        if extra > max(MAY_REPEAT * len(old), MAY_REPEAT_ROWS):
            last = next(row for row in reversed(new) if normalise(row.text) == text)
            message = (
                f'"{last.text}" went from {before[text]:,} to {after[text]:,} copies, among '
                f"{len(new):,} rows, which skews both the bot and its scores."
            )
            yield Alarm("repeated", message, changes=_as_changes([last]))


def spoilt_test_set(review: Review) -> Iterator[Alarm]:
    """Alarms for a test set that has leaked, lost its intents or been relabelled."""
    if review.bot.split.test:
        for rule in (_leaked, _untrained, _relabelled):
            yield from rule(review)


def _leaked(review: Review) -> Iterator[Alarm]:
    split, old = review.bot.split, review.old.split
    leaked = {normalise(row.text) for row in review.leaked}
    tested = {normalise(row.text) for row in split.test}
    if len(leaked) > max(MAY_LEAK * len(tested), MAY_LEAK_ROWS):
        message = (
            "The number of test utterances that are also in the training data went from "
            f"{len({normalise(row.text) for row in old.leaked}):,} to "
            f"{len({normalise(row.text) for row in split.leaked}):,} of {len(tested):,}, so the "
            "score no longer tells how the bot does on new messages."
        )
        yield Alarm("leak", message, changes=_as_changes(review.leaked))


def _relabelled(review: Review) -> Iterator[Alarm]:
    """An alarm if many correctly answered test rows were moved between existing intents.

    Moving them to a new intent is allowed, as it is for training rows.
    """
    lasting = {None, *set(review.bot.split.intents) & set(review.old.split.intents)}
    rows = [
        pair.row
        for pair in review.pairs
        if pair.was_right and pair.row.intent != pair.old_intent and pair.row.intent in lasting
    ]
    if len(rows) > max(MAY_RELABEL * len(review.pairs), MAY_RELABEL_ROWS):
        message = (
            f"{len(rows):,} of the {len(review.pairs):,} test utterances, such as the one at "
            f"{rows[0].place}, were answered correctly at the baseline and now have another label."
        )
        yield Alarm("relabelled", message)


def _untrained(review: Review) -> Iterator[Alarm]:
    split, old = review.bot.split, review.old.split
    known, was_known = {None, *split.intents}, set(old.intents)
    answerable = {normalise(row.text) for row in old.test if row.intent in was_known}
    orphans = [r for r in split.test if r.intent not in known and normalise(r.text) in answerable]
    for intent, rows in Counter(row.intent for row in orphans).items():
        heir = review.bot.edit.renamed.get(intent)
        why = f"the training data now calls it {heir}" if heir else "it has no training rows"
        message = f"{intent} can no longer get any of its {counted(rows, 'test row')} right: {why}."
        renamed = [row for row in split.train if heir and row.intent == heir]
        changes = [Change(ChangeKind.MOVED, row, intent) for row in renamed]
        yield Alarm("untrained", message, heir or intent, changes)


def _newer_rows(edit: Edit) -> int:
    """How many utterances the intents gained.

    A replacement does not count, since the row that it replaced is still tested.
    """
    return (edit.size_after - edit.size_before).total()


def _added(edit: Edit) -> list[Change]:
    return [change for change in edit.changes if change.kind is ChangeKind.ADDED]


def _as_changes(rows: Sequence[Row]) -> list[Change]:
    return [Change(ChangeKind.ADDED, row, row.intent) for row in rows]
