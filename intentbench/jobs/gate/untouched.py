"""Skips training when a bot is identical to its baseline, by caching its scores."""

from collections import Counter
from importlib.metadata import version
from pathlib import Path

from intentbench.core.errors import InputError
from intentbench.core.rows import Answer
from intentbench.jobs.gate.baseline import Baseline
from intentbench.jobs.gate.bot import Bot
from intentbench.jobs.gate.judging import GateVerdict
from intentbench.metrics.coverage import Coverage
from intentbench.support.cache import cache_folder, mark_used, may_reuse
from intentbench.support.digest import digest
from intentbench.support.documents import Document

NOTE = "Nothing was trained: the rows, the model and its settings are unchanged."


class Remembered(Document):
    """The cached scores and warnings of a gate that was run on its baseline's own rows."""

    KIND = "intentbench gate's scores"
    SEALED = True

    metrics: dict[str, float | None]
    warnings: list[str]


def is_untouched(bot: Bot) -> bool:
    """Whether nothing has changed, and nothing is promised that an upgrade could break."""
    return (
        bot.baseline is not None
        and bot.old is not None
        and _may_be_remembered(bot)
        and bot.has_old_rows
        and bot.has_old_model
        and bot.gate.threshold == bot.baseline.threshold
        and Counter(bot.old.split.test) == Counter(bot.split.test)
    )


def remember(bot: Bot, baseline: Baseline, verdict: GateVerdict) -> None:
    """Cache a passing verdict that was reached on exactly the rows of `baseline`."""
    if verdict.passed and _may_be_remembered(bot) and bot.is_reproducible:
        warnings = [each for each in verdict.warnings if each not in bot.warnings]
        Remembered(metrics=verdict.metrics, warnings=warnings).write(_path(bot, baseline))


def recalled(bot: Bot) -> GateVerdict | None:
    """The cached verdict for an unchanged bot, or `None`. It has no `answers`.

    The model is not even imported. In CI, the main branch's run fills this cache for pull requests.
    """
    if bot.baseline is None or not is_untouched(bot):
        return None
    try:
        kept = Remembered.read(path := _path(bot, bot.baseline))
    except InputError:
        return None
    mark_used(path)
    tested = [Answer(row, row.intent, 1.0) for row in bot.tested_rows]
    return GateVerdict(
        bot.name,
        bot.split.name,
        bot.gate.model,
        bot.gate.threshold,
        kept.metrics,
        alarms=(),
        answers=(),
        notes=[NOTE],
        warnings=[*bot.warnings, *kept.warnings],
        coverage=Coverage.of_answers(tested, bot.split, cross_validated=bot.folds is not None),
    )


def _may_be_remembered(bot: Bot) -> bool:
    gate = bot.gate
    asks_more = gate.floors or gate.intent_floors or bot.promised_rows or bot.traffic
    return bot.model.is_bundled and bot.model.is_cacheable and may_reuse() and not asks_more


def _path(bot: Bot, baseline: Baseline) -> Path:
    entries = [each.model_dump(mode="json") for each in (bot.gate, bot.model)]
    key = digest(Remembered.KIND, version("intentbench"), entries, baseline.text())
    return cache_folder("results") / f"{key}.v{Remembered.VERSION}.json"
