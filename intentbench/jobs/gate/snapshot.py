"""Builds a new baseline from the bot as it is now."""

from collections import Counter
from collections.abc import Iterable
from importlib.metadata import version

from intentbench.core.rows import Row, canonical_order, normalise
from intentbench.jobs.gate.baseline import Baseline, Line
from intentbench.jobs.gate.bot import Bot
from intentbench.jobs.gate.decay import carried_over
from intentbench.jobs.gate.exam import Replies
from intentbench.jobs.gate.judging import GateVerdict
from intentbench.jobs.gate.replay import answers_to_keep


def snapshot(bot: Bot, replies: Replies, verdict: GateVerdict) -> Baseline:
    fold_of = bot.folds.fold_of if bot.folds else {}
    said = {row: bot.says(replies.held_out[row.text]) for row in bot.tested_rows}

    def lines(rows: Iterable[Row], *, answered: bool) -> list[Line]:
        copies = Counter(rows)
        return [
            Line(
                intent=row.intent,
                text=row.text,
                copies=copies[row],
                fold=fold_of.get(normalise(row.text)),
                wrong=(wrong := answered and said.get(row, row.intent) != row.intent),
                taken_for=said[row] if wrong else None,
            )
            for row in canonical_order(copies)
        ]

    slips = []
    if bot.baseline and verdict.comparison:
        # Renewing a stale baseline accepts no loss, so it must not reset the earlier ones.
        accepted = [a for a in verdict.alarms if a.ends_with_update and a.kind != "stale"]
        slips = carried_over(bot.baseline.slips, bot.edit, verdict.comparison, accepted)
    return Baseline(
        written_by=version("intentbench"),
        model=bot.gate.model,
        settings_digest=bot.settings_digest,
        threshold=bot.gate.threshold,
        folds=bot.fold_count,
        perturb=bot.gate.perturb,
        train=lines(bot.split.train, answered=bot.folds is not None),
        test=lines(bot.split.test, answered=True),
        slips=slips,
        traffic=answers_to_keep(bot, replies),
    )
