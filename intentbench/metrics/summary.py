"""An evaluation's scores over its seeds, what perturbations cost it, and its lead over others."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

import numpy as np

from intentbench.core.errors import warn
from intentbench.core.rows import Answer
from intentbench.core.threshold import clears
from intentbench.engine.evaluation import Evaluation
from intentbench.metrics.coverage import Coverage
from intentbench.metrics.intents import Confusion, IntentScore, confusions, intent_scores
from intentbench.metrics.scores import Scores, intervals, score
from intentbench.metrics.statistics import SIGNIFICANCE, Interval, paired_over_seeds, spread, wins

BySeed = Sequence[Sequence[Answer]]


class Flip(NamedTuple):
    """The answers to one row, as it was written and as it was perturbed."""

    before: Answer
    after: Answer


@dataclass(frozen=True)
class Loss:
    """The accuracy that one kind of perturbation costs. Shares are fractions, averaged over seeds.

    `accuracy_lost` is a share of all the in-scope `rows`, of which the kind altered `changed`.
    Where it altered none, nothing was tested, and the figures that depend on it are `None`.
    """

    kind: str
    rows: int
    changed: int
    accuracy_before: float | None
    accuracy: float | None
    accuracy_lost: float | None
    # Of the paired test that the perturbation makes no difference to accuracy.
    p_value: float | None
    changed_out_of_scope: int
    oos_recall_lost: float | None
    # The first seed's rows that went from right to wrong, the surest mistake first, and back.
    broken: Sequence[Flip] = field(repr=False)
    mended: Sequence[Flip] = field(repr=False)


def losses(evaluation: Evaluation) -> dict[str, Loss]:
    """A `Loss` for each kind that was tested. It is empty unless this was a robustness test."""
    trials = evaluation.trials
    before = [trial.unperturbed for trial in trials]
    return {
        kind: loss_to(kind, before, [each.variants[kind] for each in trials], evaluation.threshold)
        for kind in trials[0].variants
    }


def loss_to(kind: str, before: BySeed, after: BySeed, threshold: float) -> Loss:
    """The loss from answers to the rows as written, and to the same rows perturbed."""
    pairs = list(map(Flip, before[0], after[0]))
    in_scope = [pair for pair in pairs if pair.before.row.intent is not None]
    changed = _count_changed(in_scope)
    changed_out_of_scope = _count_changed(pairs) - changed

    def mean(metric: str, seeds: BySeed) -> float | None:
        figures = [score(answers, threshold)[metric] for answers in seeds]
        return None if None in figures else fmean(each or 0.0 for each in figures)

    def lost(metric: str) -> float:
        return (mean(metric, before) or 0.0) - (mean(metric, after) or 0.0)

    broken = [pair for pair in in_scope if _is_right(pair.before) and not _is_right(pair.after)]
    return Loss(
        kind,
        len(in_scope),
        changed,
        accuracy_before=mean("accuracy", before),
        accuracy=mean("accuracy", after) if changed else None,
        accuracy_lost=lost("accuracy") if changed else None,
        p_value=paired_over_seeds(wins(before, after)) if changed else None,
        changed_out_of_scope=changed_out_of_scope,
        oos_recall_lost=lost("oos_recall") if changed_out_of_scope else None,
        broken=sorted(broken, key=lambda pair: (-pair.after.confidence, pair.after.row.text)),
        mended=[pair for pair in in_scope if _is_right(pair.after) and not _is_right(pair.before)],
    )


def _count_changed(pairs: Sequence[Flip]) -> int:
    return sum(pair.before.row.text != pair.after.row.text for pair in pairs)


def _is_right(answer: Answer) -> bool:
    return answer.predicted == answer.row.intent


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
        """Each intent's precision, recall and F1, the one that lost the most rows first."""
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
        warn(f"{evaluation.data}: {warning}")
    if evaluation.perturbation and all(each.row.original is None for each in trials[0].answers):
        warn(
            f'{evaluation.data}: the robustness test "{evaluation.perturbation}" found nothing to '
            "change in any row, so these are the scores of the rows as they were written."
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


@dataclass(frozen=True)
class Lead:
    """How far `model` is ahead of the model `over`, and the paired test's p for that lead.

    `accuracy` is the difference between the two, as a fraction of the in-scope rows.
    """

    data: str
    model: str
    over: str
    accuracy: float
    p_value: float

    @property
    def beyond_noise(self) -> bool:
        return self.p_value < SIGNIFICANCE


def leads(summaries: Sequence[Summary]) -> list[Lead]:
    """On each piece of data, the most accurate model against each of the others."""
    scored: dict[str, list[tuple[float, Summary]]] = defaultdict(list)
    for each in summaries:
        if (accuracy := each.metrics["accuracy"]) is not None:
            scored[each.data].append((accuracy, each))
    found = []
    for data, rivals in scored.items():
        (best, leader), *others = sorted(rivals, key=lambda rival: -rival[0])
        for accuracy, other in others:
            sides = ([t.answers for t in each.evaluation.trials] for each in (leader, other))
            p_value = paired_over_seeds(wins(*sides))
            found.append(Lead(data, leader.model, other.model, best - accuracy, p_value))
    return found
