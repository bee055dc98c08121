"""An evaluation's scores, as the mean and spread over its seeds."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import fmean

import numpy as np

from intentbench.core.errors import DataWarning
from intentbench.core.threshold import clears
from intentbench.engine.evaluation import Evaluation
from intentbench.metrics.confusion import Confusion, confusions
from intentbench.metrics.coverage import Coverage
from intentbench.metrics.intents import IntentScore, intent_scores
from intentbench.metrics.intervals import intervals
from intentbench.metrics.robustness import Loss, losses
from intentbench.metrics.scores import Scores, score
from intentbench.metrics.statistics import Interval, spread


@dataclass(frozen=True)
class Summary:
    """The result of one model on one piece of data: its scores, its times and its mistakes.

    `metrics` are fractions, averaged over the seeds, and `spread` has their standard deviations.
    `coverage`, `intents` and `confusions` are those of the first seed. `redrawn` says whether the
    seeds gave other training rows or folds, and is `None` if that is not known.
    """

    data: str
    model: str
    n_train: int
    n_test: int
    metrics: Scores
    spread: Scores
    seeds: int
    folds: int | None
    threshold: float
    fit_seconds: float
    latency_median_seconds: float | None
    latency_p95_seconds: float | None
    cached: bool
    evaluation: Evaluation = field(repr=False)
    coverage: Coverage = field(default=Coverage(None, None), repr=False)
    redrawn: bool | None = None
    # In a robustness test, what each kind of perturbation cost.
    robustness: Mapping[str, Loss] = field(default_factory=dict, repr=False)

    @property
    def seeds_change_nothing(self) -> bool:
        """Whether several seeds trained on the same rows, and gave the same answers."""
        answers = {
            tuple(
                (each.predicted, clears(each.confidence, self.threshold)) for each in trial.answers
            )
            for trial in self.evaluation.trials
        }
        return self.seeds > 1 and self.redrawn is False and len(answers) == 1

    @property
    def intervals(self) -> dict[str, Interval]:
        """The 95% interval of each metric that has one."""
        return intervals(self.evaluation.trials[0].answers, self.metrics)

    @property
    def intents(self) -> list[IntentScore]:
        """Each intent's precision, recall and F1, the weakest first."""
        return intent_scores(self.evaluation.trials[0].answers)

    @property
    def confusions(self) -> list[Confusion]:
        """The pairs of intents that were mixed up, the most frequent first."""
        return confusions(self.evaluation.trials[0].answers)


def summarise(evaluation: Evaluation) -> Summary:
    """Score an evaluation. Warnings about its rows are issued here, so a cached run has them."""
    trials, cross_validated = evaluation.trials, evaluation.folds is not None
    split = trials[0].split
    coverage = Coverage.of_answers(trials[0].answers, split, cross_validated=cross_validated)
    for warning in coverage.warnings(evaluation.model):
        warnings.warn(f"{evaluation.data}: {warning}", DataWarning, stacklevel=2)
    if evaluation.perturbation and all(each.row.original is None for each in trials[0].answers):
        warnings.warn(
            f'{evaluation.data}: the robustness test "{evaluation.perturbation}" found nothing to '
            "change in any row, so these are the scores of the rows as they were written.",
            DataWarning,
            stacklevel=2,
        )
    redrawn = None
    if split and len(trials) > 1:
        draws = {frozenset(trial.split.train) for trial in trials if trial.split}
        redrawn = cross_validated or len(draws) > 1
    scores = [score(trial.answers, evaluation.threshold) for trial in trials]
    by_metric = {
        metric: [figure for each in scores if (figure := each[metric]) is not None]
        for metric in scores[0]
    }
    latencies = [seconds for trial in trials for seconds in trial.latencies]
    median, p95 = np.percentile(latencies, [50, 95]).tolist() if latencies else (None, None)
    return Summary(
        data=evaluation.data,
        model=evaluation.model,
        n_train=trials[0].n_train,
        n_test=len(trials[0].answers),
        metrics={metric: fmean(each) if each else None for metric, each in by_metric.items()},
        spread={metric: spread(each) for metric, each in by_metric.items()},
        seeds=len(trials),
        folds=evaluation.folds,
        threshold=evaluation.threshold,
        fit_seconds=fmean(trial.fit_seconds for trial in trials),
        latency_median_seconds=median,
        latency_p95_seconds=p95,
        cached=all(trial.cached for trial in trials),
        evaluation=evaluation,
        coverage=coverage,
        redrawn=redrawn,
        robustness=losses(evaluation),
    )
