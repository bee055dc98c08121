"""What a run would train, found without training."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from intentbench.results.identity import result_key
from intentbench.results.jobs import Job
from intentbench.results.store import find_result


@dataclass(frozen=True)
class PlannedTraining:
    """`estimated_minutes` is for two cores, and `None` if the model's entry gives no estimate."""

    model: str
    data: str
    seed: int
    status: Literal["cached", "to train", "unavailable"]
    estimated_minutes: float | None = None
    fold: int | None = None


def plan_jobs(jobs: Iterable[Job]) -> list[PlannedTraining]:
    """One for each training. It is cached if every test set that is asked of it is."""
    planned: dict[str, PlannedTraining] = {}
    for job in jobs:
        training, split = job.keys(job.handle()).training, job.split
        rows = len(split.train) + len(split.test)
        minutes = job.entry.estimated_minutes(split.name.rpartition("/")[0], rows)
        first = PlannedTraining(job.model, split.name, job.seed, "cached", minutes, job.fold)
        planned.setdefault(training, first)
        if find_result(result_key(training, split)) is None:
            planned[training] = replace(planned[training], status="to train")
    return list(planned.values())
