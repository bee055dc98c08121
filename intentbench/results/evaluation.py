"""A model's answers on some data, over seeds and folds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean

from intentbench.data.rows import Answer, Row, canonical_order
from intentbench.errors import InputError
from intentbench.registry.models import ModelEntry
from intentbench.results.dispatch import expect, run_job
from intentbench.results.jobs import Job
from intentbench.results.result import Provenance
from intentbench.splits.folds import DEFAULT_FOLDS, Folds, assign_folds
from intentbench.splits.loading import Data
from intentbench.splits.split import Split
from intentbench.support.progress import track


@dataclass(frozen=True)
class Trial:
    """One seed's answers. Under cross-validation they are pooled over the folds."""

    seed: int
    answers: Sequence[Answer]
    n_train: int
    # Of one training: under cross-validation, the mean over the folds.
    fit_seconds: float
    latencies: Sequence[float]
    cached: bool
    provenance: Provenance
    not_evaluated: Sequence[Row] = ()


@dataclass(frozen=True)
class Evaluation:
    """`folds` is `None` when there was a test set."""

    data: str
    model: str
    threshold: float
    trials: Sequence[Trial]
    folds: int | None = None


def evaluate(
    data: Data,
    model: str,
    *,
    entry: ModelEntry | None = None,
    seeds: int = 1,
    folds: int | None = None,
    threshold: float | None = None,
) -> Evaluation:
    """Score on the test set; cross-validate the training part if it has none, or given `folds`.

    `entry` replaces the registry's entry for `model`.
    """
    entry = entry or data.registry.model(model)
    check_threshold(threshold)
    _check_repeats(data, seeds, folds)
    expect(jobs_of(data, model, entry, seeds, folds))
    trials = []
    for seed in track(range(seeds), f"Running {model}", seeds):
        split = data.split(seed)
        if (count := _fold_count(split, folds)) is None:
            trials.append(_trial(Job(model, entry, split, seed, partial(data.siblings, seed))))
        else:
            assigned = assign_folds(split.train, count, seed)
            trials.append(cross_validate(model, entry, split.name, assigned, seed))
    threshold = split.threshold if threshold is None else threshold
    return Evaluation(str(data.source), model, threshold, trials, count)


def jobs_of(
    data: Data, model: str, entry: ModelEntry, seeds: int = 1, folds: int | None = None
) -> Iterator[Job]:
    """What `evaluate` would run."""
    _check_repeats(data, seeds, folds)
    for seed in range(seeds):
        split = data.split(seed)
        if (count := _fold_count(split, folds)) is None:
            yield Job(model, entry, split, seed, partial(data.siblings, seed))
        else:
            assigned = assign_folds(split.train, count, seed)
            yield from _fold_jobs(model, entry, split.name, assigned, seed)


def check_threshold(threshold: float | None) -> None:
    if threshold is not None and not 0 <= threshold <= 1:
        raise InputError(f"The threshold is {threshold}. Give a confidence from 0 to 1.")


def hold_out(model: str, entry: ModelEntry, split: Split, seed: int) -> Trial:
    return _trial(Job(model, entry, split, seed))


def cross_validate(model: str, entry: ModelEntry, name: str, folds: Folds, seed: int) -> Trial:
    jobs = _fold_jobs(model, entry, name, folds, seed)
    expect(jobs)
    tested = [_trial(job) for job in track(jobs, f"Cross-validating {model}", len(jobs))]
    return Trial(
        seed,
        answers=[answer for fold in tested for answer in fold.answers],
        n_train=len(folds.rows),
        fit_seconds=fmean(fold.fit_seconds for fold in tested),
        latencies=[seconds for fold in tested for seconds in fold.latencies],
        cached=all(fold.cached for fold in tested),
        provenance=tested[0].provenance,
        not_evaluated=folds.not_evaluated,
    )


def _check_repeats(data: Data, seeds: int, folds: int | None) -> None:
    if seeds < 1:
        raise InputError(f"Cannot run {seeds} seeds. Ask for at least 1.")
    if folds is not None and data.test:
        raise InputError("Folds replace a test set. Give either --folds or --test.")


def _fold_count(split: Split, asked: int | None) -> int | None:
    return DEFAULT_FOLDS if asked is None and not split.test else asked


def _fold_jobs(model: str, entry: ModelEntry, name: str, folds: Folds, seed: int) -> list[Job]:
    return [
        Job(model, entry, Split(name, train, canonical_order(test)), seed, fold=number)
        for number, (train, test) in enumerate(folds.parts(), 1)
        if test
    ]


def _trial(job: Job) -> Trial:
    result, cached = run_job(job)
    return Trial(
        job.seed,
        list(map(Answer, job.split.test, result.predicted, result.confidence)),
        len(job.split.train),
        result.fit_seconds,
        result.latencies,
        cached,
        result.provenance,
    )
