"""The section that compares models: accuracy, thresholds, speed and learning curves."""

from collections.abc import Mapping, Sequence

from intentbench.core.errors import counted
from intentbench.jobs.report.charts import Axis, Chart, Series, percent_point
from intentbench.jobs.report.page import Section, fill
from intentbench.jobs.run.breakdown import seeds_text
from intentbench.jobs.run.wording import verdict_lines
from intentbench.metrics.scores import Advice
from intentbench.metrics.statistics import Interval
from intentbench.metrics.summary import Summary, leads

ACCURACY = Axis("Accuracy (%)")
MOST_NAMED = 3
NOTICEABLE_SECONDS = 0.002

# A model's points, or why it has none.
Curve = Series | str


def leaderboard_section(
    anchor: str,
    summaries: Sequence[Summary],
    advice: Mapping[str, Advice | str],
    curves: Mapping[str, Curve],
    *,
    is_gated: bool = False,
) -> Section:
    """The models side by side. With several, the choice between them also opens the page."""
    intervals = {each.model: each.intervals for each in summaries}
    ranked = sorted(summaries, key=lambda each: -(each.metrics["accuracy"] or 0))
    # A lead that could be noise decides nothing, so these are all as good as the leader.
    level = {lead.over for lead in leads(summaries) if not lead.beyond_noise}
    contenders = [ranked[0], *(each for each in ranked if each.model in level)]
    return fill(
        "leaderboard.html",
        anchor,
        "Comparison" if len(summaries) > 1 else "Speed and learning",
        summaries[0].data,
        summaries=ranked,
        intervals=intervals,
        verdict=verdict_lines(summaries),
        choice=_choice([each.model for each in contenders]),
        timed=_by_speed(contenders),
        advice=advice,
        is_gated=is_gated,
        seeds_note=seeds_text(summaries),
        warnings=dict.fromkeys(w for each in summaries for w in each.coverage.warnings(each.model)),
        cost=_cost(f"{anchor}-training-time", summaries, intervals),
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


def _cost(
    name: str, summaries: Sequence[Summary], intervals: Mapping[str, Mapping[str, Interval]]
) -> Chart:
    series = []
    for each in summaries:
        accuracy, points = each.metrics["accuracy"], []
        if accuracy is not None and each.fit_seconds > 0:
            points = [percent_point(each.fit_seconds, accuracy, intervals[each.model]["accuracy"])]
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
