"""The Python functions `run`, `plan` and `score`."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import JsonValue

from intentbench.core.errors import InputError
from intentbench.core.threshold import check_threshold
from intentbench.data.formats.predicted_names import with_true_names
from intentbench.data.formats.predictions import answers_in, read_predictions
from intentbench.data.memory import as_grid
from intentbench.data.outputs import Output
from intentbench.engine.evaluation import SavedRun
from intentbench.engine.experiment import Experiment, on_cluster, run_all
from intentbench.engine.resolving import (
    DEFAULT_DATA,
    DataSource,
    Models,
    inputs_of,
    open_data,
    open_models,
    open_several,
    project_inputs,
)
from intentbench.engine.tasks import PlannedTraining, plan_tasks
from intentbench.jobs.run.results import Results
from intentbench.metrics import scores
from intentbench.metrics.summary import summarise
from intentbench.models.adapters import Estimator
from intentbench.models.handle import ModelHandle
from intentbench.registry.base import ReadOptions
from intentbench.registry.catalogue import Registry
from intentbench.registry.loading import load_registry
from intentbench.registry.models import DEFAULT_MODEL
from intentbench.splits.loading import Data
from intentbench.support.cache import reusing


def run(
    data: DataSource = None,
    models: Models = DEFAULT_MODEL,
    *,
    test: DataSource = None,
    seeds: int = 1,
    folds: int | None = None,
    threshold: float | None = None,
    settings: dict[str, JsonValue] | None = None,
    save: str | Path | None = None,
    cluster: str | None = None,
    cache: bool = True,
    options: ReadOptions | None = None,
    registry: Registry | None = None,
    perturb: str | None = None,
) -> Results:
    """Train and score each model. Data with no test set is cross-validated.

    `data` is a split's name, a path or rows in memory, or a list of names, paths or tables. A model
    is a name, an estimator, an object with `fit` and `predict`, or a function; `models` is one, a
    list, or a mapping from names to them. With no `data`, it is the bundled example, or nothing
    for a running bot that is given a `test`.

    `settings` override those of every model. `save` is a file for a later comparison.
    `cluster` is the address of a Dask scheduler, or `local`. `cache=False` reuses no result.
    `perturb` is a robustness test for the test rows, such as `typos`, or `robustness` for all.
    """
    registry = registry or load_registry()
    handles = open_models(registry, models, settings)
    sources = _perturbed(_open_for(handles, data, test, options, registry), perturb)
    experiments = _experiments(sources, handles, seeds, folds, threshold)
    if save is not None and len(sources) > 1:
        raise InputError("A saved run is of one piece of data. Run and save each on its own.")
    output = None if save is None else _saved_run(save, sources[0], handles)
    with reusing(cache), on_cluster(cluster):
        evaluations = run_all(experiments)
    if output:
        output.write_text(SavedRun.of(evaluations).text())
    return Results(map(summarise, evaluations))


def plan(
    data: DataSource = None,
    models: Models = DEFAULT_MODEL,
    *,
    test: DataSource = None,
    seeds: int = 1,
    folds: int | None = None,
    settings: dict[str, JsonValue] | None = None,
    options: ReadOptions | None = None,
    registry: Registry | None = None,
    perturb: str | None = None,
) -> list[PlannedTraining]:
    """What `run` would train, what it would find cached, and how long it would take."""
    registry = registry or load_registry()
    handles = open_models(registry, models, settings)
    sources = _perturbed(_open_for(handles, data, test, options, registry), perturb)
    experiments = _experiments(sources, handles, seeds, folds)
    return plan_tasks(task for each in experiments for task in each.tasks)


def score(
    predictions: DataSource, threshold: float = 0.0, *, options: ReadOptions | None = None
) -> scores.Scores:
    """The metrics of any system's predictions, from a table in a file or in memory."""
    check_threshold(threshold)
    options = options or ReadOptions()
    if isinstance(predictions, str | os.PathLike):
        return scores.score(read_predictions(Path(predictions), options), threshold)
    table = as_grid(predictions, "<predictions>")
    return scores.score(
        with_true_names(answers_in([table], table.file, options), table.file), threshold
    )


def _perturbed(sources: list[Data], kind: str | None) -> list[Data]:
    return sources if kind is None else [replace(each, perturb=kind) for each in sources]


def _saved_run(path: str | Path, data: Data, models: Sequence[ModelHandle]) -> Output:
    reads = [*inputs_of(data, models), *filter(Path.is_file, project_inputs(data.registry))]
    return Output(path, reads=reads).sparing_data(SavedRun.KIND)


def _experiments(
    sources: Sequence[Data],
    models: Sequence[ModelHandle],
    seeds: int,
    folds: int | None,
    threshold: float | None = None,
) -> list[Experiment]:
    return [
        Experiment(data, model.name, model.entry, seeds, folds, threshold)
        for data in sources
        for model in models
    ]


def _open_for(
    models: Sequence[ModelHandle],
    data: DataSource,
    test: DataSource,
    options: ReadOptions | None,
    registry: Registry,
) -> list[Data]:
    """The data to run on. A test set given alone trains on the bundled example, if it fits."""
    if data is not None or test is None:
        return open_several(DEFAULT_DATA if data is None else data, test, options, registry)
    untrained = open_data(None, test, options, registry)
    learners = [each for each in models if each.learns]
    tested = {row.intent for row in untrained.split().test} - {None}
    estimators = [each for each in learners if isinstance(each.model, Estimator)]
    if learners and not estimators and tested <= set(open_data(DEFAULT_DATA).split().intents):
        return [open_data(DEFAULT_DATA, untrained.test, options, registry)]
    if ours := [each.name for each in learners if each.entry.is_bundled or each in estimators]:
        raise InputError(
            f'The model "{ours[0]}" needs training data, and only the test set was given. '
            f"Name both, as in: intentbench run DATA --test {untrained.test}"
            + ". To score a fitted estimator as it is, wrap it in FrozenEstimator"
            * bool(estimators)
        )
    return [untrained]
