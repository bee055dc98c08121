"""The sections on models and their data: scores, comparison, robustness, audit and traffic."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean

from intentbench.core.errors import counted
from intentbench.core.rows import Answer
from intentbench.core.threshold import answer_at
from intentbench.engine.bot import Bot
from intentbench.jobs.audit.api import Kind
from intentbench.jobs.discover.api import missing_intents, summary
from intentbench.jobs.report.charts import Axis, Chart, Point, Series, percent_point
from intentbench.jobs.report.page import Section, fill
from intentbench.jobs.report.request import Subject
from intentbench.jobs.report.study import Audit, Curve, Robustness, gathering_warnings
from intentbench.jobs.run.breakdown import intents_key, rows_in_words, seeds_text
from intentbench.jobs.run.wording import verdict_lines
from intentbench.jobs.traffic.api import LogStudy
from intentbench.jobs.traffic.wording import grown_most, promise_lines, undated_text
from intentbench.metrics.intents import intent_scores
from intentbench.metrics.scores import CALIBRATION_BINS, Advice, trade_offs
from intentbench.metrics.statistics import SIGNIFICANCE, wilson_interval
from intentbench.metrics.summary import Summary, leads
from intentbench.registry.datasets import ROBUSTNESS
from intentbench.render.wording import kind_name, points_lost

WHOLE_RANGE = (-3, 103)

ACCURACY = Axis("Accuracy (%)")
MOST_NAMED = 3
NOTICEABLE_SECONDS = 0.002
# An estimate can be off by the share of the messages that the labels say nothing about. Beyond
# this share, it is no headline.
MOST_IN_DOUBT = 0.05

_PERTURBATIONS = {
    "typos": "A letter dropped, doubled, swapped or replaced",
    "case": "Capitals or small letters",
    "punctuation": "Sentence marks removed or changed",
    "fillers": "A greeting, “um” or “please” added",
    "numbers": "One digit of each number changed",
}

_FAULTS = {
    Kind.CONFLICT: "The same utterance is under different intents",
    Kind.LEAK: "A test row is also trained on",
    Kind.UNSEEN_INTENT: "An intent is tested, and has no examples",
    Kind.SUSPECT_LABEL: "An utterance looks like another intent’s",
    Kind.OVERLAP: "Two intents are hard to tell apart",
    Kind.TINY_INTENT: "An intent has very few examples",
    Kind.DUPLICATE: "An utterance is repeated",
}


def model_section(
    anchor: str, run: Summary, advice: Advice | str, subject: Subject, *, concludes: bool = False
) -> Section:
    """One model's scores, mistakes and threshold. `advice` may say why there is no threshold.

    If it `concludes`, its accuracy and threshold also open the page.
    """
    trial = run.evaluation.trials[0]
    answers = trial.answers
    examples = Counter(row.intent for row in (trial.split.train if trial.split else ()))
    intents = intent_scores(answers, also=filter(None, examples))
    return fill(
        "model.html",
        anchor,
        f"Model {run.model}",
        run.data,
        run=run,
        advice=advice,
        concludes=concludes,
        is_chosen=run.threshold and subject.threshold is None and not subject.data.split_name,
        command=partial(subject.command, model=run.model),
        intents=intents,
        intents_key=intents_key(intents),
        examples=examples,
        pairs=run.confusions,
        unrefused=_unrefused(answers, run.threshold),
        trade_off=_trade_off(
            f"{anchor}-trade-off", answers, advice if isinstance(advice, Advice) else None
        ),
        calibration=_calibration(f"{anchor}-reliability", answers),
    )


def _unrefused(answers: Sequence[Answer], threshold: float) -> list[Answer]:
    """The out-of-scope rows that are given an intent at this threshold, the surest first."""
    answered = [
        each
        for each in answers
        if each.row.intent is None
        and answer_at(each.predicted, each.confidence, threshold) is not None
    ]
    return sorted(answered, key=lambda each: -each.confidence)


def _trade_off(name: str, answers: Sequence[Answer], advice: Advice | None) -> Chart:
    curve = advice.curve if advice else trade_offs(answers)
    wrong = [percent_point(each.threshold, each.wrong) for each in curve if each.wrong is not None]
    unanswered = [percent_point(each.threshold, each.unanswered) for each in curve]
    rows = rows_in_words(advice.chosen_on) if advice else "the tested"
    guides = []
    if advice and advice.recommended:
        at = advice.recommended.threshold
        guides.append(Series(f"recommended: {at:g}", [Point(at, 0), Point(at, 100)]))
    return Chart(
        name,
        "Wrong answers against unanswered questions",
        f"On {rows} rows. Wrong answers are a share of "
        f"those given ({curve[0].answers:,} at threshold 0), and unanswered questions a share of "
        f"{counted(curve[0].in_scope, 'in-scope row')}.",
        Axis("Threshold", digits=2),
        Axis("Share (%)", limits=WHOLE_RANGE),
        [Series("wrong answers", wrong), Series("unanswered", unanswered)],
        guides,
    )


def _calibration(name: str, answers: Sequence[Answer]) -> Chart:
    """A chart of accuracy against confidence, with the rows and bins of `calibration_error`."""
    bins: dict[int, list[Answer]] = defaultdict(list)
    for answer in answers:
        if answer.row.intent is not None:
            position = min(int(answer.confidence * CALIBRATION_BINS), CALIBRATION_BINS - 1)
            bins[position].append(answer)
    points = []
    for _, alike in sorted(bins.items()):
        right = fmean(each.predicted == each.row.intent for each in alike)
        confidence = fmean(each.confidence for each in alike)
        points.append(percent_point(confidence, right, wilson_interval(right, len(alike))))
    return Chart(
        name,
        "Confidence against accuracy",
        f"{counted(sum(map(len, bins.values())), 'in-scope row')}, grouped by confidence, with 95% "
        "intervals. Under the diagonal, the model is surer than it should be.",
        Axis("Confidence", limits=(-0.03, 1.03), digits=2),
        Axis("Accuracy (%)", limits=WHOLE_RANGE),
        [Series("measured", points, joined=False)],
        [Series("perfect calibration", [Point(0, 0), Point(1, 100)])],
    )


def leaderboard_section(
    anchor: str,
    summaries: Sequence[Summary],
    advice: Mapping[str, Advice | str],
    curves: Mapping[str, Curve],
    subject: Subject,
) -> Section:
    """The models side by side. With several, the choice between them also opens the page."""
    ranked = sorted(summaries, key=lambda each: -(each.metrics["accuracy"] or 0))
    # A lead that could be noise decides nothing, so these are all as good as the leader.
    level = {lead.over for lead in leads(summaries) if not lead.beyond_noise}
    contenders = [ranked[0], *(each for each in ranked if each.model in level)]
    warnings = [warning for each in summaries for warning in each.coverage.warnings(each.model)]
    return fill(
        "leaderboard.html",
        anchor,
        "Comparison" if len(summaries) > 1 else "Speed and learning",
        summaries[0].data,
        summaries=ranked,
        intervals={each.model: each.intervals for each in summaries},
        verdict=verdict_lines(summaries),
        choice=_choice([each.model for each in contenders]),
        timed=_by_speed(contenders),
        advice=advice,
        is_gated=bool(subject.gate),
        command=partial(subject.command, model=ranked[0].model),
        seeds_note=seeds_text(summaries),
        warnings=list(map(subject.with_commands, dict.fromkeys(warnings))),
        cost=_cost(f"{anchor}-training-time", summaries),
        learning=_learning(f"{anchor}-learning-curves", curves),
    )


def _choice(names: Sequence[str]) -> str:
    """The headline of a comparison, from the models that are or may be the most accurate."""
    if len(names) > MOST_NAMED:
        return f"No clear winner among {len(names)} models"
    *others, last = names
    return f"Choose {', '.join(others)} or {last}" if others else f"Choose {last}"


def _by_speed(contenders: Sequence[Summary]) -> list[tuple[str, float]]:
    """Each model's time to answer, the quickest first, if the times differ enough to decide."""
    times = {each.model: each.latency_median_seconds or 0.0 for each in contenders}
    quickest, slowest = min(times.values()), max(times.values())
    if not quickest or slowest < max(2 * quickest, NOTICEABLE_SECONDS):
        return []
    return sorted(times.items(), key=lambda each: each[1])


def _cost(name: str, summaries: Sequence[Summary]) -> Chart:
    series = []
    for each in summaries:
        accuracy, points = each.metrics["accuracy"], []
        if accuracy is not None and each.fit_seconds > 0:
            points = [percent_point(each.fit_seconds, accuracy, each.intervals["accuracy"])]
        series.append(Series(each.model, points, joined=False))
    seconds = [point.x for each in series for point in each.points] or [1]
    limits = min(seconds) / 3, max(seconds) * 3
    return Chart(
        name,
        "Accuracy against training time",
        f"On {summaries[0].coverage.rows_text('accuracy')}. "
        "Higher and further left is better. Bars are 95% intervals.",
        Axis("Training time (seconds)", log=True, limits=limits, digits=3),
        ACCURACY,
        series,
    )


def _learning(name: str, curves: Mapping[str, Curve]) -> Chart:
    missing: dict[str, list[str]] = {}
    for model, curve in curves.items():
        if isinstance(curve, str):
            missing.setdefault(curve, []).append(model)
    series = [Series(model, []) if isinstance(c, str) else c for model, c in curves.items()]
    caption = [f"No curve for {', '.join(models)}. {why}" for why, models in missing.items()]
    if rows := max(each.rows or 0 for each in series):
        caption.insert(
            0,
            "Accuracy after training on a few examples of each intent, and last on all of them. "
            f"Each point is one seed’s, tested on {counted(rows, 'in-scope row')}. "
            "Bars are 95% intervals.",
        )
    return Chart(
        name,
        "Learning curves",
        " ".join(caption),
        Axis("Examples per intent", log=True),
        ACCURACY,
        series,
    )


def robustness_section(anchor: str, subject: Subject, models: Mapping[str, Robustness]) -> Section:
    """A table of the points lost by model and kind, and the rows that went from right to wrong."""
    tested = {model: each for model, each in models.items() if not isinstance(each, str)}
    asked = "" if subject.data.perturbation else f" --perturb {ROBUSTNESS}"
    return fill(
        "robustness.html",
        anchor,
        "Robustness",
        subject.data.label,
        tested=tested,
        flipped=[(name, loss) for name in tested for loss in tested[name].values() if loss.broken],
        untested={model: each for model, each in models.items() if isinstance(each, str)},
        seeds=subject.seeds,
        command=partial(subject.command, f"run --all{asked}"),
        meanings=_PERTURBATIONS,
        significance=SIGNIFICANCE,
        kind_name=kind_name,
        points_lost=points_lost,
    )


def audit_section(anchor: str, subject: Subject, audit: Audit) -> Section:
    """The findings, grouped by kind."""
    shown = {"audit": audit, "meanings": _FAULTS, "command": subject.command}
    return fill("audit.html", anchor, "Audit", subject.data.label, **shown)


def traffic_sections(
    subject: Subject,
    bot: Bot,
    threshold: float,
    labels: str | Path | None,
    max_wrong: float,
) -> list[Section]:
    """The section "Live traffic", which `labels` add accuracy to, and "Proposed intents"."""
    messages, command = subject.messages, partial(subject.command, model=bot.model.name)
    log = messages[0].file
    warned: list[str] = []
    with gathering_warnings(warned):
        study = LogStudy(log, messages, bot)
        found, _ = study.measure(threshold, labels, max_wrong)
    discovery = missing_intents(log, messages, bot, study.answers)
    return [
        fill(
            "traffic.html",
            "traffic",
            "Live traffic",
            log,
            found=found,
            command=command,
            warnings=warned,
            promise=list(promise_lines(found)) if found.right else [],
            grown_most=grown_most,
            undated=undated_text(found),
            is_sound=(found.in_doubt or 0) <= MOST_IN_DOUBT,
        ),
        fill(
            "discovery.html",
            "discovery",
            "Proposed intents",
            log,
            found=discovery,
            command=command,
            summary=summary(discovery),
        ),
    ]
