"""Read data, train on it and score it."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from pydantic import JsonValue

from intentbench.data.formats.predictions import read_predictions
from intentbench.metrics import scores
from intentbench.metrics.summary import Summary, summarise
from intentbench.models.handle import ModelHandle
from intentbench.registry.base import ReadOptions
from intentbench.registry.catalogue import Registry
from intentbench.registry.loading import load_registry
from intentbench.registry.models import DEFAULT_MODEL, ModelEntry
from intentbench.results.dispatch import expect, on_cluster
from intentbench.results.evaluation import check_threshold, evaluate, jobs_of
from intentbench.results.jobs import Job
from intentbench.results.planning import PlannedTraining, plan_jobs
from intentbench.results.saved import save_run
from intentbench.splits.loading import Data
from intentbench.splits.split import Split

DEFAULT_DATA = "example"


def open_data(
    data: str | Path,
    test: str | Path | None = None,
    options: ReadOptions | None = None,
    registry: Registry | None = None,
) -> Data:
    """`data` is a split's name or a path; `test` is the path of a test set."""
    test_path = None if test is None else Path(test)
    return Data(registry or load_registry(), data, test_path, options or ReadOptions())


def load_split(
    data: str | Path = DEFAULT_DATA,
    *,
    test: str | Path | None = None,
    seed: int = 0,
    options: ReadOptions | None = None,
    registry: Registry | None = None,
) -> Split:
    """The rows that a split's name or a path stands for."""
    return open_data(data, test, options, registry).split(seed)


def run(
    data: str | Path = DEFAULT_DATA,
    models: str | Sequence[str] = DEFAULT_MODEL,
    *,
    test: str | Path | None = None,
    seeds: int = 1,
    folds: int | None = None,
    threshold: float | None = None,
    settings: dict[str, JsonValue] | None = None,
    save: str | Path | None = None,
    cluster: str | None = None,
    options: ReadOptions | None = None,
    registry: Registry | None = None,
) -> list[Summary]:
    """Train and score each model. Data with no test set is cross-validated.

    `settings` override those of every model. `save` is a file for a later comparison.
    `cluster` is the address of a Dask scheduler, or `local`.
    """
    source = open_data(data, test, options, registry)
    entries = _entries(source.registry, models, settings)
    with on_cluster(cluster):
        expect(_jobs(source, entries, seeds, folds))
        evaluations = [
            evaluate(source, name, entry=entry, seeds=seeds, folds=folds, threshold=threshold)
            for name, entry in entries.items()
        ]
    if save is not None:
        save_run(evaluations, Path(save))
    return [summarise(evaluation, source) for evaluation in evaluations]


def plan(
    data: str | Path = DEFAULT_DATA,
    models: str | Sequence[str] = DEFAULT_MODEL,
    *,
    test: str | Path | None = None,
    seeds: int = 1,
    folds: int | None = None,
    settings: dict[str, JsonValue] | None = None,
    options: ReadOptions | None = None,
    registry: Registry | None = None,
) -> list[PlannedTraining]:
    """What `run` would train, what it would find cached, and how long it would take."""
    source = open_data(data, test, options, registry)
    return plan_jobs(_jobs(source, _entries(source.registry, models, settings), seeds, folds))


def score(
    predictions: str | Path, threshold: float = 0.0, *, options: ReadOptions | None = None
) -> scores.Scores:
    """The metrics of any system's predictions, read from a table."""
    check_threshold(threshold)
    return scores.score(read_predictions(Path(predictions), options or ReadOptions()), threshold)


def _entries(
    registry: Registry, models: str | Sequence[str], settings: dict[str, JsonValue] | None
) -> dict[str, ModelEntry]:
    """A wrong setting or a missing extra is reported here, before any model trains."""
    names = [models] if isinstance(models, str) else models
    entries = {name: registry.model(name).with_settings(settings or {}) for name in names}
    for name, entry in entries.items():
        ModelHandle(name, entry)
    return entries


def _jobs(
    data: Data, entries: dict[str, ModelEntry], seeds: int, folds: int | None
) -> Iterator[Job]:
    for name, entry in entries.items():
        yield from jobs_of(data, name, entry, seeds, folds)
