"""What a case will train. It is declared at collection, for shards, clusters and dry runs."""

import json
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self

import pytest
from pydantic import JsonValue

from intentbench.plugin.selection import CASE_MARK
from intentbench.registry.catalogue import Registry
from intentbench.registry.goals import Measure
from intentbench.registry.models import ModelEntry

if TYPE_CHECKING:
    from intentbench.engine.tasks import Task
    from intentbench.jobs.papers.cells import Cell, PrintedTable


@dataclass(frozen=True)
class Work:
    """A model on a split. `--ib-seeds` replaces the seeds of work that is done `for_paper`."""

    registry: Registry = field(repr=False)
    model: str
    split: str
    seeds: int = 1
    settings: dict[str, JsonValue] = field(default_factory=dict)
    for_paper: bool = False

    @classmethod
    def of_measure(cls, registry: Registry, entry: Measure) -> list[Self]:
        return [cls(registry, entry.model, split, entry.seeds) for split in entry.split]

    @classmethod
    def of_cell(cls, table: "PrintedTable", cell: "Cell") -> list[Self]:
        seeds = table.paper.seeds
        return [
            cls(table.registry, system.model, str(table.split(leaf)), seeds, for_paper=True)
            for leaf in table.leaves(cell)
            if (system := table.system(leaf))
        ]

    @property
    def entry(self) -> ModelEntry:
        return self.registry.model(self.model).with_settings(self.settings)

    @property
    def variant(self) -> str:
        return json.dumps([self.model, self.settings], sort_keys=True)

    def tasks(self) -> list["Task"]:
        from intentbench.engine.experiment import Experiment
        from intentbench.splits.loading import Data

        return Experiment(Data(self.registry, self.split), self.model, self.entry, self.seeds).tasks

    def minutes_by_training(self) -> dict[Hashable, float | None]:
        """Each training's estimated minutes. They come from the registry, so all machines agree."""
        entry, name = self.entry, self.registry.split_name(self.split)
        training = str(name) if entry.trains_per_test else name.training
        minutes = entry.estimated_minutes(name.training, self.registry.datasets[name.dataset].rows)
        return {(self.variant, training, seed): minutes for seed in range(self.seeds)}


def work_of(item: pytest.Item) -> list[Work]:
    mark, seeds = item.get_closest_marker(CASE_MARK), item.config.getoption("ib_seeds")
    declared: Iterable[Work] = mark.kwargs.get("work", ()) if mark else ()
    return [replace(each, seeds=seeds) if each.for_paper and seeds else each for each in declared]


def distinct_work(items: Iterable[pytest.Item]) -> list[Work]:
    """The work of the cases, without repeats, in the order in which they need it."""
    every = (each for item in items for each in work_of(item))
    return list({(each.variant, each.split, each.seeds): each for each in every}.values())
