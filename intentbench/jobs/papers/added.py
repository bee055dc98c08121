"""Trains models that a paper does not have on the splits of one of its tables."""

from collections.abc import Sequence
from dataclasses import replace

from intentbench.engine.experiment import Experiment, run_all
from intentbench.engine.tasks import PlannedTraining, plan_tasks
from intentbench.jobs.papers.cells import PrintedTable
from intentbench.jobs.papers.judging import AddedCell, Trainings, added_row
from intentbench.models.handle import ModelHandle
from intentbench.splits.loading import Data


class AddedModels:
    """Models that are trained on a table's splits, each of which adds a row to it.

    Their runs are not recorded, so they never change a row of the paper, even one of the same name.
    """

    def __init__(
        self, table: PrintedTable, models: Sequence[ModelHandle], seeds: int | None = None
    ) -> None:
        self._table, self._models = table, models
        leaves = [leaf for cell in table.blank_row("") for leaf in table.leaves(cell)]
        data = {split: Data(table.registry, str(split)) for split in map(table.known_split, leaves)}
        count = table.paper.seeds if seeds is None else seeds
        self._experiments = {
            (model.name, split): Experiment(rows, model.name, model.entry, count)
            for model in models
            for split, rows in data.items()
        }

    def plan(self) -> list[PlannedTraining]:
        return plan_tasks(task for each in self._experiments.values() for task in each.tasks)

    def train(self) -> list[AddedCell]:
        """A row for each model."""
        evaluations = zip(self._experiments, run_all(self._experiments.values()), strict=True)
        trained = {key: evaluation.trials for key, evaluation in evaluations}
        return [cell for model in self._models for cell in self._row(model, trained)]

    def _row(self, model: ModelHandle, trained: Trainings) -> list[AddedCell]:
        table, name = self._table, model.name
        row = added_row(table, name, lambda leaf: trained[name, table.known_split(leaf)])
        return [replace(cell, note=f"{model.entry.stand_in} {cell.note}".strip()) for cell in row]
