"""What a run would train, found without training."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from intentbench.engine.identity import result_key
from intentbench.engine.store import find_result
from intentbench.engine.tasks import Task


@dataclass(frozen=True)
class PlannedTraining:
    """One training that a run needs, and whether it is already cached.

    `estimated_minutes` is for two cores, and `None` if the model's entry gives no estimate.
    """

    model: str
    data: str
    seed: int
    status: Literal["cached", "to train", "unavailable"]
    estimated_minutes: float | None = None
    fold: int | None = None


def plan_tasks(tasks: Iterable[Task]) -> list[PlannedTraining]:
    """The trainings that the tasks need. One is cached only if all its test sets are."""
    planned: dict[str, PlannedTraining] = {}
    for task in tasks:
        training, split = task.keys(task.handle()).training, task.split
        rows = len(split.train) + len(split.test)
        minutes = task.entry.estimated_minutes(split.name.rpartition("/")[0], rows)
        first = PlannedTraining(task.model, split.name, task.seed, "cached", minutes, task.fold)
        planned.setdefault(training, first)
        if not task.is_cacheable or not find_result(result_key(training, split), timed=task.timed):
            planned[training] = replace(planned[training], status="to train")
    return list(planned.values())
