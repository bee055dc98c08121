"""Every metric under its own name, as `--all` prints them."""

from collections.abc import Mapping, Sequence

from intentbench.jobs.run.headline import Fact, Headline
from intentbench.metrics.summary import Summary
from intentbench.render.tables import Table
from intentbench.render.text import duration, percent

TITLE = "Every metric, in percent"

_MEANINGS = {
    "macro_f1": "the mean of the intents' F1, so each intent counts alike",
    "in_scope_accuracy": "accuracy when guesses under the threshold are refused",
    "oos_recall": "the share of out-of-scope rows that are refused",
    "mcc": "Matthews correlation: 0 is chance, 100 is perfect",
    "max_mcc": "mcc at its best threshold from 0.1 to 0.9",
    "max_in_scope_accuracy": "in_scope_accuracy at its best threshold, likewise",
    "auroc": "how well confidence spots out of scope: 50 is chance",
    "calibration_error": "the gap between confidence and accuracy: 0 is best",
}
_TIMES = {
    "training time": "fit_seconds",
    "latency, median": "latency_median_seconds",
    "latency, 95th percentile": "latency_p95_seconds",
}


def metrics_table(models: Mapping[str, Headline]) -> Table:
    """A line for each metric that the rows can give, and a column for each model."""
    columns = list(models.values())
    rows = []
    for metric in columns[0].metrics:
        if any(each.metrics[metric] is not None for each in columns):
            figures = [percent(each.metrics[metric], each.spread.get(metric)) for each in columns]
            rows.append([metric, *figures, f"{columns[0].coverage.rows(metric):,}"])
        if metric in columns[0].intervals:
            rows.append(["  95% interval", *(each.interval(metric) for each in columns), ""])
    return ["", *models, "rows"], rows


def run_table(summaries: Sequence[Summary]) -> Table:
    """`metrics_table`, with the times below it."""
    headers, rows = metrics_table({each.model: Headline.of(each) for each in summaries})
    for title, field in _TIMES.items():
        rows.append([title, *(duration(getattr(each, field)) for each in summaries), ""])
    return headers, rows


def metrics_key(table: Table) -> list[Fact]:
    """What each of the table's metrics means."""
    return [(name, _MEANINGS[name]) for name, *_ in table[1] if name in _MEANINGS]
