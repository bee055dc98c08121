"""A model's answers on some data, over seeds and folds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from intentbench.data.rows import Answer, Row, canonical_order
from intentbench.errors import InputError
from intentbench.registry.models import ModelEntry
from intentbench.results.result import Provenance, Result
from intentbench.results.running import run_split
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
    if seeds < 1:
        raise InputError(f"Cannot run {seeds} seeds. Ask for at least 1.")
    check_threshold(threshold)
    if folds is not None and data.test:
        raise InputError("Folds replace a test set. Give either --folds or --test.")
    trials = []
    for seed in range(seeds):
        split = data.split(seed)
        if split.test and folds is None:
            trials.append(hold_out(model, entry, split, seed, data.siblings(seed)))
        else:
            folds = DEFAULT_FOLDS if folds is None else folds
            assigned = assign_folds(split.train, folds, seed)
            trials.append(cross_validate(model, entry, split.name, assigned, seed))
    threshold = split.threshold if threshold is None else threshold
    return Evaluation(str(data.source), model, threshold, trials, folds)


def check_threshold(threshold: float | None) -> None:
    if threshold is not None and not 0 <= threshold <= 1:
        raise InputError(f"The threshold is {threshold}. Give a confidence from 0 to 1.")


def hold_out(
    model: str, entry: ModelEntry, split: Split, seed: int, siblings: Iterable[Split] = ()
) -> Trial:
    result, cached = run_split(model, entry, split, seed, siblings)
    return Trial(
        seed,
        _answers(split.test, result),
        len(split.train),
        result.fit_seconds,
        result.latencies,
        cached,
        result.provenance,
    )


def cross_validate(model: str, entry: ModelEntry, name: str, folds: Folds, seed: int) -> Trial:
    splits = [Split(name, train, canonical_order(test)) for train, test in folds.parts() if test]
    tested = [
        hold_out(model, entry, split, seed)
        for split in track(splits, f"Cross-validating {model}", len(splits))
    ]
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


def _answers(rows: Sequence[Row], result: Result) -> list[Answer]:
    return list(map(Answer, rows, result.predicted, result.confidence))
