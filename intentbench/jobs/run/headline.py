"""The figures that open the output of `run` and `score`, in words."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from intentbench.core.errors import counted
from intentbench.metrics.coverage import Coverage
from intentbench.metrics.scores import Scores
from intentbench.metrics.statistics import Interval
from intentbench.metrics.summary import Summary
from intentbench.render.tables import Table
from intentbench.render.text import duration, percent

# A label, and the sentence that goes with it.
Fact = tuple[str, str]

_NO_OUT_OF_SCOPE = "Out of scope", "not tested, since no row is out of scope"


@dataclass(frozen=True)
class Headline:
    """One model's scores, with what it takes to put them in words."""

    metrics: Scores
    intervals: Mapping[str, Interval]
    coverage: Coverage
    threshold: float
    spread: Scores = field(default_factory=dict)

    @classmethod
    def of(cls, summary: Summary) -> Self:
        spread = {} if summary.seeds_change_nothing else summary.spread
        return cls(summary.metrics, summary.intervals, summary.coverage, summary.threshold, spread)

    def share(self, metric: str) -> str:
        """Such as `90.7%`, or `90.7 ± 1.2%` over several seeds."""
        figure = self.metrics[metric]
        return "-" if figure is None else f"{percent(figure, self.spread.get(metric))}%"

    def interval(self, metric: str) -> str:
        return "-".join(map(percent, self.intervals.get(metric, ()))) or "-"

    def facts(self) -> Iterator[Fact]:
        """Accuracy, and what becomes of out-of-scope rows."""
        if self.metrics["accuracy"] is None:
            yield "Accuracy", "not tested, since no row is in scope"
        else:
            yield "Accuracy", self._stated("accuracy", "")
            if self.threshold:
                right = self.share("in_scope_accuracy")
                yield "At threshold", f"{right} of those rows still get the right answer"
        if self.metrics["oos_recall"] is None:
            yield _NO_OUT_OF_SCOPE
        else:
            yield "Out of scope", self._stated("oos_recall", " refused", "row")

    def _stated(self, metric: str, outcome: str, noun: str = "in-scope row") -> str:
        rows = counted(self.coverage.rows(metric), noun)
        return f"{self.share(metric)} of {rows}{outcome} (95% interval {self.interval(metric)})"


def facts_of(summary: Summary) -> list[Fact]:
    """The headline of a run with one model."""
    time = f"{duration(summary.fit_seconds)} to train" + " each fold" * bool(summary.folds)
    if summary.latency_median_seconds is not None:
        time += f", {duration(summary.latency_median_seconds)} to answer a message"
    return [*Headline.of(summary).facts(), ("Time", time + " (cached)" * summary.cached)]


def comparison_table(summaries: Sequence[Summary]) -> Table:
    """The headline of a run with several models, which get a line each."""

    def shares(metric: str) -> list[str]:
        return [f"{percent(each.metrics[metric])}%" for each in summaries]

    lines = list(map(Headline.of, summaries))
    first, columns = lines[0], {"model": [each.model for each in summaries]}
    if first.metrics["accuracy"] is not None:
        columns["accuracy"] = [each.share("accuracy") for each in lines]
        columns["95% interval"] = [each.interval("accuracy") for each in lines]
        if first.threshold:
            columns[f"at {first.threshold:g}"] = shares("in_scope_accuracy")
    if first.metrics["oos_recall"] is not None:
        columns["out of scope refused"] = shares("oos_recall")
    columns["train"] = [duration(each.fit_seconds) for each in summaries]
    columns["answer"] = [duration(each.latency_median_seconds) for each in summaries]
    return list(columns), list(map(list, zip(*columns.values(), strict=True)))


def comparison_key(summaries: Sequence[Summary]) -> Iterator[Fact]:
    """What the columns of `comparison_table` mean, and how many rows each is a share of."""
    first = summaries[0]
    rows = first.coverage.rows_text
    if first.metrics["accuracy"] is not None:
        yield "accuracy", f"the share of {rows('accuracy')} whose intent is guessed right"
        if first.threshold:
            threshold = f"{first.threshold:g}"
            yield f"at {threshold}", f"the same, if guesses under threshold {threshold} are refused"
    if first.metrics["oos_recall"] is None:
        yield "out of scope", _NO_OUT_OF_SCOPE[1]
    else:
        yield "refused", f"the share of {rows('oos_recall')} that get no intent"
    time = f"the time to train{' one fold' * bool(first.folds)}, and to answer one message"
    if cached := [each.model for each in summaries if each.cached]:
        time += " (cached)" if len(cached) == len(summaries) else f" (cached: {', '.join(cached)})"
    yield "train, answer", time
