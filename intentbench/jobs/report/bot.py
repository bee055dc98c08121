"""The section for a bot's team: the verdict, then where the bot goes wrong."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from intentbench.core.counts import counted
from intentbench.core.rows import Answer
from intentbench.jobs.audit.findings import Finding
from intentbench.jobs.gate.alarms import describe
from intentbench.jobs.gate.judging import GateVerdict
from intentbench.jobs.gate.wording import HOW_TO_ACCEPT
from intentbench.jobs.report.charts import Axis, Chart, Point, Series, percent_point
from intentbench.jobs.report.page import Section, fill
from intentbench.jobs.run.breakdown import effect_text
from intentbench.metrics.confusion import confusions
from intentbench.metrics.coverage import Coverage
from intentbench.metrics.intents import intent_scores
from intentbench.metrics.intervals import intervals
from intentbench.metrics.scores import CALIBRATION_BINS, score
from intentbench.metrics.statistics import wilson_interval
from intentbench.metrics.thresholds import Advice, trade_offs

WHOLE_RANGE = (-3, 103)


@dataclass(frozen=True)
class Audit:
    """`findings` is `None` if there was no audit. `caveat` says what was not checked, and why."""

    findings: Sequence[Finding] | None
    caveat: str = ""


@dataclass(frozen=True)
class Examination:
    """One model's held-out answers on some data. Without `advice`, a string gives the reason."""

    data: str
    model: str
    threshold: float
    folds: int | None
    answers: Sequence[Answer]
    advice: Advice | str
    audit: Audit
    verdict: GateVerdict | None = None
    # For a plain run. A gate's verdict has its own.
    coverage: Coverage | None = None


def bot_section(anchor: str, bot: Examination) -> Section:
    metrics = score(bot.answers, bot.threshold)
    coverage = bot.verdict.coverage if bot.verdict else bot.coverage
    return fill(
        "bot.html",
        anchor,
        "The bot",
        bot.data,
        bot=bot,
        metrics=metrics,
        coverage=coverage or Coverage.of_answers(bot.answers, cross_validated=bool(bot.folds)),
        intervals=intervals(bot.answers, metrics),
        intents=intent_scores(bot.answers),
        pairs=confusions(bot.answers),
        trade_off=_trade_off(f"{anchor}-trade-off", bot),
        calibration=_calibration(f"{anchor}-reliability", bot.answers),
        describe=describe,
        effect=effect_text,
        how_to_accept=HOW_TO_ACCEPT,
    )


def _trade_off(name: str, bot: Examination) -> Chart:
    advice = bot.advice if isinstance(bot.advice, Advice) else None
    curve = advice.curve if advice else trade_offs(bot.answers)
    wrong = [percent_point(each.threshold, each.wrong) for each in curve if each.wrong is not None]
    unanswered = [percent_point(each.threshold, each.unanswered) for each in curve]
    guides = []
    if advice and advice.recommended:
        at = advice.recommended.threshold
        guides.append(Series(f"recommended: {at:g}", [Point(at, 0), Point(at, 100)]))
    return Chart(
        name,
        "Wrong answers against unanswered questions",
        f"On {advice.chosen_on if advice else 'test'} rows. Wrong answers are a share of those "
        f"given ({curve[0].answers:,} at threshold 0), and unanswered questions a share of "
        f"{counted(curve[0].in_scope, 'in-scope row')}.",
        Axis("Threshold"),
        Axis("Share (%)", limits=WHOLE_RANGE),
        [Series("wrong answers", wrong), Series("unanswered", unanswered)],
        guides,
    )


def _calibration(name: str, answers: Sequence[Answer]) -> Chart:
    """It has the rows and bins of `calibration_error`."""
    bins: dict[int, list[Answer]] = defaultdict(list)
    for answer in answers:
        if answer.row.intent is not None:
            position = min(int(answer.confidence * CALIBRATION_BINS), CALIBRATION_BINS - 1)
            bins[position].append(answer)
    points = []
    for _, alike in sorted(bins.items()):
        right = fmean(each.predicted == each.row.intent for each in alike)
        confidence = 100 * fmean(each.confidence for each in alike)
        points.append(percent_point(confidence, right, wilson_interval(right, len(alike))))
    return Chart(
        name,
        "Confidence against accuracy",
        f"{counted(sum(map(len, bins.values())), 'in-scope row')}, grouped by confidence, with 95% "
        "intervals. Under the diagonal, the model is surer than it should be.",
        Axis("Confidence (%)", limits=WHOLE_RANGE),
        Axis("Accuracy (%)", limits=WHOLE_RANGE),
        [Series("measured", points, joined=False)],
        [Series("perfect calibration", [Point(0, 0), Point(100, 100)])],
    )
