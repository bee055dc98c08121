"""The section on one model: its scores, where it goes wrong, and its threshold."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from intentbench.core.errors import counted
from intentbench.core.rows import Answer, Row
from intentbench.core.threshold import answer_at
from intentbench.jobs.report.charts import Axis, Chart, Point, Series, percent_point
from intentbench.jobs.report.page import Section, fill
from intentbench.jobs.run.breakdown import effect_text, rows_in_words
from intentbench.metrics.coverage import Coverage
from intentbench.metrics.intents import confusions, intent_scores
from intentbench.metrics.scores import CALIBRATION_BINS, Advice, Scores, intervals, trade_offs
from intentbench.metrics.statistics import wilson_interval

WHOLE_RANGE = (-3, 103)


@dataclass(frozen=True)
class Examination:
    """One model's results on some data, from a run or a gate.

    `metrics` are the mean over `seeds`, and `answers` are those of the first seed. `advice` is
    the recommended threshold, or a sentence that says why there is none.
    """

    data: str
    model: str
    threshold: float
    folds: int | None
    answers: Sequence[Answer]
    metrics: Scores
    coverage: Coverage
    training: Sequence[Row]
    advice: Advice | str
    seeds: int = 1
    # The robustness test that changed the tested rows, if one did.
    perturbation: str | None = None


def model_section(anchor: str, examined: Examination, *, concludes: bool = False) -> Section:
    """The model's section. If it `concludes`, its accuracy and threshold also open the page."""
    answers = examined.answers
    intents = [each for each in intent_scores(answers) if each.rows]
    guesses = Counter(each.predicted for each in answers if each.row.intent is not None)
    examples = Counter(row.intent for row in examined.training)
    untested = (examples.keys() | guesses.keys()) - {each.intent for each in intents}
    return fill(
        "model.html",
        anchor,
        f"Model {examined.model}",
        examined.data,
        examined=examined,
        concludes=concludes,
        intervals=intervals(answers, examined.metrics),
        intents=intents,
        untested=sorted(name for name in untested if name is not None),
        examples=examples,
        guesses=guesses,
        pairs=confusions(answers),
        unrefused=_unrefused(answers, examined.threshold),
        trade_off=_trade_off(f"{anchor}-trade-off", examined),
        calibration=_calibration(f"{anchor}-reliability", answers),
        effect=effect_text,
        rows_in_words=rows_in_words,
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


def _trade_off(name: str, examined: Examination) -> Chart:
    advice = examined.advice if isinstance(examined.advice, Advice) else None
    curve = advice.curve if advice else trade_offs(examined.answers)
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
