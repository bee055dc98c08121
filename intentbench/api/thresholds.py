"""Choose a threshold from a budget of wrong answers."""

from dataclasses import replace

from pydantic import JsonValue

from intentbench.api.runs import open_data
from intentbench.errors import InputError
from intentbench.metrics.summary import Summary
from intentbench.metrics.thresholds import DEFAULT_MAX_WRONG, Advice, advise
from intentbench.registry.base import ReadOptions
from intentbench.registry.catalogue import Registry
from intentbench.results.evaluation import cross_validate, hold_out
from intentbench.splits.folds import assign_folds


def recommend_threshold(
    summary: Summary,
    max_wrong: float = DEFAULT_MAX_WRONG,
    *,
    settings: dict[str, JsonValue] | None = None,
    options: ReadOptions | None = None,
    registry: Registry | None = None,
) -> Advice:
    """The lowest threshold that keeps a run's first seed within `max_wrong`.

    Test rows have no say. A run with a test set therefore trains again, for its validation rows
    or else its folds, and needs the `settings`, `options` and `registry` that it was given.
    """
    check_budget(max_wrong)
    trial = summary.evaluation.trials[0]
    if summary.folds:
        return advise(trial.answers, max_wrong, "out-of-fold")
    data = open_data(summary.data, None, options, registry)
    entry = data.registry.model(summary.model).with_settings(settings or {})
    split = data.split(trial.seed)
    if split.validation:
        held_out = hold_out(summary.model, entry, replace(split, test=split.validation), trial.seed)
        return advise(held_out.answers, max_wrong, "validation", trial.answers)
    folds = assign_folds(split.train, seed=trial.seed)
    held_out = cross_validate(summary.model, entry, split.name, folds, trial.seed)
    return advise(held_out.answers, max_wrong, "out-of-fold", trial.answers)


def check_budget(max_wrong: float | None) -> None:
    if max_wrong is not None and not 0 <= max_wrong <= 1:
        raise InputError(f"The budget is {max_wrong}. Give a share from 0 to 1, such as 0.05.")
