"""Learning curves: accuracy after training on N examples of each intent."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from intentbench.core.rows import Answer, canonical_order
from intentbench.engine.experiment import Experiment, run_all
from intentbench.jobs.report.charts import Point, Series, percent_point
from intentbench.metrics.statistics import wilson_interval
from intentbench.registry.models import ModelEntry
from intentbench.splits.folds import assign_folds
from intentbench.splits.named import draw
from intentbench.splits.split import Split
from intentbench.support.progress import track

SHOTS = (1, 2, 5, 10, 20)
SEED = 0
# This many rows measure accuracy to within about two points, so further folds are not trained.
ENOUGH_TEST_ROWS = 2000


def learning_curve(
    model: str,
    entry: ModelEntry,
    split: Split,
    folds: int | None,
    pinned: Mapping[str, int] | None = None,
) -> Series:
    """The model's accuracy at each of `SHOTS` examples per intent, and last with every row.

    Each point is cached like any run. `pinned` gives the fold of each text, as a gate keeps it.
    """
    splits = _test_beds(split, folds, pinned)
    shots = [count for count in SHOTS if count < _examples_per_intent(splits)]
    points = []
    for count in track([*shots, None], f"Learning curve of {model}", len(shots) + 1):
        drawn = [_drawn(each, count) if count else each for each in splits]
        with warnings.catch_warnings():
            # scikit-learn takes one example per class for a mistake.
            warnings.filterwarnings("ignore", "The number of unique classes")
            runs = run_all(Experiment(each, model, entry, timed=False) for each in drawn)
        answers = [answer for each in runs for answer in each.trials[0].answers]
        points += _accuracy(_examples_per_intent(drawn), answers)
    in_scope = sum(row.intent is not None for each in splits for row in each.test)
    return Series(model, points, rows=in_scope)


def _drawn(split: Split, shots: int) -> Split:
    """The split with `shots` examples of each intent.

    It gets a name of its own, or a model that replays recorded answers would repeat them.
    """
    return replace(split, name=f"{split.name}/{shots}-shot", train=draw(split.train, shots, SEED))


def _test_beds(split: Split, folds: int | None, pinned: Mapping[str, int] | None) -> list[Split]:
    """The splits that every point is tested on: the split itself, or its first folds."""
    if folds is None:
        return [split]
    chosen: list[Split] = []
    for train, test in assign_folds(split.train, folds, SEED, pinned).parts():
        if test and sum(len(each.test) for each in chosen) < ENOUGH_TEST_ROWS:
            chosen.append(Split(split.name, train, canonical_order(test)))
    return chosen


def _accuracy(examples: float, answers: Sequence[Answer]) -> list[Point]:
    """One point of the curve, or none if no row is in scope."""
    right = [each.predicted == each.row.intent for each in answers if each.row.intent is not None]
    if not right:
        return []
    return [percent_point(examples, fmean(right), wilson_interval(fmean(right), len(right)))]


def _examples_per_intent(splits: Sequence[Split]) -> float:
    return fmean(
        sum(row.intent is not None for row in each.train) / len(each.intents) for each in splits
    )
