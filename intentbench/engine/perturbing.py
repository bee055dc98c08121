"""Lets one training answer the test rows both as written and with each perturbation."""

from collections.abc import Sequence
from dataclasses import replace

from intentbench.core.rows import Answer
from intentbench.engine.evaluation import Trial
from intentbench.engine.tasks import Task
from intentbench.registry.names import PERTURBATIONS, ROBUSTNESS
from intentbench.splits.perturbations import perturbed


def with_variants(task: Task, perturbation: str) -> Task:
    """A task that asks the original test rows, and after them their perturbed variants.

    Where answers are free and are cached, it asks every kind, so that no other kind trains again.
    """
    asks_all = task.is_cacheable and not task.handle().is_metered
    originals = [row.unperturbed for row in task.split.test]
    variants = {
        (variant.original, variant.text): variant
        for kind in (PERTURBATIONS if asks_all else _reported(perturbation))
        for row in originals
        if (variant := perturbed(row, kind)).original is not None
    }
    return replace(task, split=replace(task.split, test=[*originals, *variants.values()]))


def sorted_by_kind(trial: Trial, perturbation: str) -> Trial:
    """Sort the answers of a `with_variants` task by kind of perturbation.

    `answers` are then those under `perturbation`, one for each row. The rest go to `unperturbed`
    and `variants`.
    """
    said = {(each.row.original, each.row.text): each for each in trial.answers}
    originals = [each for each in trial.answers if each.row.original is None]

    def answers(kind: str) -> list[Answer]:
        rows = (perturbed(each.row, kind) for each in originals)
        return [replace(said[row.original, row.text], row=row) for row in rows]

    variants = {kind: answers(kind) for kind in _reported(perturbation)}
    own, split = variants[perturbation], trial.split
    if split and split.test:
        split = replace(split, test=[each.row for each in own])
    return replace(trial, answers=own, unperturbed=originals, variants=variants, split=split)


def _reported(perturbation: str) -> Sequence[str]:
    return PERTURBATIONS if perturbation == ROBUSTNESS else [perturbation]
