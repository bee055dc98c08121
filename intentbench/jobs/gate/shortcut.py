"""Judges a small edit of a large bot with one training, instead of one for each fold."""

from collections import Counter

from intentbench.core.rows import normalise
from intentbench.jobs.gate.bot import Bot
from intentbench.jobs.gate.edits import ChangeKind
from intentbench.jobs.gate.exam import Replies
from intentbench.jobs.gate.review import about_old_rows, first_impressions

# Smaller bots train so quickly that the shortcut would save nothing.
FEWEST_ROWS = 1000
MOST_CHANGED = 0.01
# Each intent keeps this share of its examples, or this many.
LEAST_KEPT, LEAST_KEPT_ROWS = 0.75, 20
# The most added rows that the old bot may assign to one other intent: a number, and a share of that
# intent's size.
MOST_DISPUTED_ROWS, MOST_DISPUTED = 2, 0.2

SHORTCUT_TAKEN = (
    "The edit is too small to cost an intent many answers, so only the changed rows were checked, "
    "and the scores shown are the old bot's. To test every row, add --ib-report FILE or set a "
    "floor."
)


def old_replies_if_they_stand(bot: Bot) -> Replies | None:
    """The old bot's answers, if the edit is small enough for them to stand in for the new bot's.

    Otherwise `None`, which it always is for a gate with a floor, since that needs the exact score.
    """
    if bot.old is None or bot.old.folds is None or not _is_slight(bot):
        return None
    added = first_impressions(bot.old, bot.edit)
    rivals = Counter(
        added[change.row.text].intent
        for change in bot.edit.changes
        if change.kind is ChangeKind.ADDED and added[change.row.text].intent != change.row.intent
    )
    for rival, rows in rivals.items():
        if rows > min(MOST_DISPUTED_ROWS, MOST_DISPUTED * bot.edit.size_before[rival]):
            return None
    with about_old_rows():
        held_out = {**bot.old.sit().held_out, **added}
    by_key = {normalise(text): guess for text, guess in held_out.items()}
    for row in bot.tested_rows:
        if (guess := by_key.get(normalise(row.text))) is None:
            return None
        held_out.setdefault(row.text, guess)
    return Replies(held_out, bot.new.guesses(*bot.questions))


def _is_slight(bot: Bot) -> bool:
    gate, rows = bot.gate, bot.split.train
    if not (bot.old and bot.baseline and bot.can_retrain_old) or len(rows) < FEWEST_ROWS:
        return False
    if gate.floors or gate.intent_floors or gate.perturb:
        return False
    if gate.threshold != bot.baseline.threshold:
        return False
    before, after = Counter(bot.old.split.train), Counter(rows)
    if not 0 < (before - after).total() + (after - before).total() <= MOST_CHANGED * len(rows):
        return False
    edit = bot.edit
    removed = Counter(each.source for each in edit.changes if each.kind is ChangeKind.REMOVED)
    return (
        edit.size_before.keys() == edit.size_after.keys()
        and not edit.renamed
        and all(each.kind in {ChangeKind.ADDED, ChangeKind.REMOVED} for each in edit.changes)
        and all(
            (size := edit.size_before[intent]) - count >= min(LEAST_KEPT * size, LEAST_KEPT_ROWS)
            for intent, count in removed.items()
        )
    )
