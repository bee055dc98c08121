"""Recommends the threshold that keeps wrong answers within a given share."""

from collections.abc import Sequence
from dataclasses import replace

from pydantic import JsonValue

from intentbench.core.errors import InputError
from intentbench.core.rows import Answer, normalise
from intentbench.engine.experiment import Experiment
from intentbench.metrics.scores import DEFAULT_MAX_WRONG, Advice, advise
from intentbench.metrics.summary import Summary
from intentbench.models.handle import ModelHandle
from intentbench.registry.base import ReadOptions
from intentbench.registry.catalogue import Registry
from intentbench.registry.models import ModelEntry
from intentbench.splits.split import Split


def recommend_threshold(
    summary: Summary,
    max_wrong: float = DEFAULT_MAX_WRONG,
    *,
    settings: dict[str, JsonValue] | None = None,
    options: ReadOptions | None = None,
    registry: Registry | None = None,
) -> Advice:
    """The lowest threshold at which at most `max_wrong` of a run's answers are wrong.

    It uses the first seed, and never the test rows. A run with a test set therefore trains again,
    to answer its validation rows or else to cross-validate. `settings`, `options` and `registry`
    are ignored, since the run holds its own rows and model.
    """
    check_budget(max_wrong)
    evaluation = summary.evaluation
    trial = evaluation.trials[0]
    if summary.folds:
        return advise(trial.answers, max_wrong, "out-of-fold")
    if trial.split is None or evaluation.entry is None:
        raise InputError("This run does not hold its training rows. Give one that `run` returned.")
    return advise_apart(summary.model, evaluation.entry, trial.split, trial.answers, max_wrong)


def comes_free(summary: Summary) -> bool:
    """Whether the run was cross-validated, so that a threshold needs no further training."""
    entry = summary.evaluation.entry
    return bool(summary.folds and entry and ModelHandle(summary.model, entry).learns)


def advise_apart(
    model: str, entry: ModelEntry, split: Split, tested: Sequence[Answer], max_wrong: float
) -> Advice:
    """Advice for a split with a test set, from rows that are not in it."""
    test_texts = {normalise(row.unperturbed.text) for row in split.test}
    train, validation = (
        [row for row in rows if normalise(row.text) not in test_texts]
        for rows in (split.train, split.validation)
    )
    if not train:
        raise InputError(
            f"{split.name}: has no training rows outside its test set, and test rows may not "
            "choose a threshold. Give training data of its own."
        )
    [held_out] = Experiment(replace(split, train=train, test=validation), model, entry).run().trials
    return advise(
        held_out.answers, max_wrong, "validation" if validation else "out-of-fold", tested
    )


def check_budget(max_wrong: float | None) -> None:
    """Raise an `InputError` unless `max_wrong` is a share from 0 to 1."""
    if max_wrong is not None and not 0 <= max_wrong <= 1:
        raise InputError(
            f"--max-wrong is {max_wrong:g}. Give a share from 0 to 1, such as 0.05 for 5%."
        )
