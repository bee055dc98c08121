"""Read data, train on it and score it."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import JsonValue

from intentbench.core.errors import InputError
from intentbench.core.threshold import check_threshold
from intentbench.data.formats.predictions import read_predictions
from intentbench.data.outputs import Output
from intentbench.engine.dispatch import on_cluster
from intentbench.engine.experiment import Experiment, run_all
from intentbench.engine.inputs import inputs_of
from intentbench.engine.planning import PlannedTraining, plan_tasks
from intentbench.engine.resolving import DEFAULT_DATA, Models, open_data, open_models
from intentbench.engine.saved import SavedRun
from intentbench.metrics import scores
from intentbench.metrics.summary import Summary, summarise
from intentbench.models.handle import ModelHandle
from intentbench.registry.base import ReadOptions
from intentbench.registry.catalogue import Registry
from intentbench.registry.loading import load_registry
from intentbench.registry.models import DEFAULT_MODEL
from intentbench.splits.loading import Data
from intentbench.support.cache import reusing


def run(
    data: str | Path | None = None,
    models: Models = DEFAULT_MODEL,
    *,
    test: str | Path | None = None,
    seeds: int = 1,
    folds: int | None = None,
    threshold: float | None = None,
    settings: dict[str, JsonValue] | None = None,
    save: str | Path | None = None,
    cluster: str | None = None,
    cache: bool = True,
    options: ReadOptions | None = None,
    registry: Registry | None = None,
) -> list[Summary]:
    """Train and score each model. Data with no test set is cross-validated.

    With no `data`, it is the bundled example, or nothing for a running bot that is given a `test`.
    `settings` override those of every model. `save` is a file for a later comparison.
    `cluster` is the address of a Dask scheduler, or `local`. `cache=False` reuses no result.
    """
    registry = registry or load_registry()
    handles = open_models(registry, models, settings)
    source = _open_for(handles, data, test, options, registry)
    experiments = [Experiment(source, e.name, e.entry, seeds, folds, threshold) for e in handles]
    output = None if save is None else Output(save, reads=inputs_of(source, handles))
    with reusing(cache), on_cluster(cluster):
        evaluations = run_all(experiments)
    if output:
        output.write_text(SavedRun.of(evaluations).text())
    return [summarise(evaluation) for evaluation in evaluations]


def plan(
    data: str | Path | None = None,
    models: Models = DEFAULT_MODEL,
    *,
    test: str | Path | None = None,
    seeds: int = 1,
    folds: int | None = None,
    settings: dict[str, JsonValue] | None = None,
    options: ReadOptions | None = None,
    registry: Registry | None = None,
) -> list[PlannedTraining]:
    """What `run` would train, what it would find cached, and how long it would take."""
    registry = registry or load_registry()
    handles = open_models(registry, models, settings)
    source = _open_for(handles, data, test, options, registry)
    experiments = (Experiment(source, each.name, each.entry, seeds, folds) for each in handles)
    return plan_tasks(task for each in experiments for task in each.tasks)


def score(
    predictions: str | Path, threshold: float = 0.0, *, options: ReadOptions | None = None
) -> scores.Scores:
    """The metrics of any system's predictions, read from a table."""
    check_threshold(threshold)
    return scores.score(read_predictions(Path(predictions), options or ReadOptions()), threshold)


def _open_for(
    models: Sequence[ModelHandle],
    data: str | Path | None,
    test: str | Path | None,
    options: ReadOptions | None,
    registry: Registry,
) -> Data:
    """With no `data`, the example stands in only for a test set of its own intents."""
    example = open_data(DEFAULT_DATA if data is None else data, test, options, registry)
    if data is not None or test is None:
        return example
    untrained = Data(registry, None, Path(test), options or ReadOptions())
    learners = [each for each in models if each.learns]
    tested = {row.intent for row in untrained.split().test} - {None}
    if learners and tested <= set(open_data(DEFAULT_DATA).split().intents):
        return example
    if ours := [each.name for each in learners if each.entry.is_bundled]:
        raise InputError(
            f'The model "{ours[0]}" needs training data, and only the test set was given. '
            f"Name both, as in: intentbench run DATA --test {test}"
        )
    return untrained
