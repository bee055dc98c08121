"""The sections on a bot's log: how it does there, and which intents it lacks."""

from collections.abc import Sequence
from pathlib import Path

from intentbench.data.logs import Message
from intentbench.engine.bot import Bot
from intentbench.jobs.discover.api import missing_intents
from intentbench.jobs.discover.wording import summary
from intentbench.jobs.report.page import Section, fill
from intentbench.jobs.report.study import gathering_warnings
from intentbench.jobs.traffic.api import Study
from intentbench.jobs.traffic.wording import grown_most, promise_lines


def traffic_sections(
    messages: Sequence[Message],
    bot: Bot,
    threshold: float,
    labels: str | Path | None,
    max_wrong: float,
) -> list[Section]:
    """The section "Live traffic", which `labels` add accuracy to, and "Proposed intents"."""
    log = messages[0].file
    warned: list[str] = []
    with gathering_warnings(warned):
        study = Study(log, messages, bot)
        found, _ = study.measure(threshold, labels, max_wrong)
    discovery = missing_intents(log, messages, bot, study.answers)
    return [
        fill(
            "traffic.html",
            "traffic",
            "Live traffic",
            log,
            found=found,
            warnings=warned,
            promise=list(promise_lines(found)) if found.right else [],
            grown_most=grown_most,
        ),
        fill(
            "discovery.html",
            "discovery",
            "Proposed intents",
            log,
            found=discovery,
            summary=summary(discovery),
        ),
    ]
