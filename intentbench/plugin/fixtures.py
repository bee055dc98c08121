"""What the `ib_` fixtures do. Whatever a test does not specify comes from the project's gate."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from typing import Any, get_args

import pytest

from intentbench.core.errors import InputError, IntentbenchError, suggest
from intentbench.core.rows import normalise
from intentbench.core.threshold import check_threshold
from intentbench.data.memory import InMemoryData
from intentbench.engine.experiment import Experiment
from intentbench.engine.keys import rows_digest
from intentbench.engine.resolving import DataSource, Model, open_data, open_model
from intentbench.jobs.floors import CONFUSIONS_SHOWN, DECIMALS
from intentbench.jobs.gate.rules import is_spoilt
from intentbench.metrics.summary import Summary, summarise
from intentbench.models.protocol import Prediction
from intentbench.models.trained import TrainedModel
from intentbench.registry.base import Metric, ReadOptions
from intentbench.registry.catalogue import Registry
from intentbench.registry.gates import Gate
from intentbench.registry.loading import find_project_file, load_registry
from intentbench.registry.models import DEFAULT_MODEL
from intentbench.splits.loading import Data
from intentbench.splits.split import Split

# A session's models, by their rows and settings. Each is kept beside the object that it was made
# from, so that no other object can reuse that one's `id`.
TrainedModels = dict[object, tuple[Model, TrainedModel]]


def train(
    config: pytest.Config,
    trained: TrainedModels,
    /,
    data: DataSource = None,
    model: Model = None,
    *,
    gate: str | None = None,
    threshold: float | None = None,
    settings: dict[str, Any] | None = None,
    options: ReadOptions | None = None,
) -> Callable[[str], Prediction]:
    """Train a bot, or reuse the one that was trained on the same rows with the same model.

    The bot is a function from a text to a `Prediction`, whose intent is `None` if it is refused.
    """
    __tracebackhide__ = True
    with _failing():
        check_threshold(threshold)
        source, entry = _subject(config, data, None, gate, options)
        model, split = _model(model, entry), source.split()
        is_estimator = hasattr(model, "get_params") and not isinstance(model, type)
        state = model.get_params() if is_estimator else None
        which = model if isinstance(model, str) else id(model)
        key = rows_digest(split), which, repr(state), repr(settings)
        if key not in trained:
            handle = open_model(source.registry, model, settings)
            fitted = TrainedModel(handle.name, handle.entry)
            fitted.fit(split, 0)
            trained[key] = model, fitted
    usual = entry.threshold if entry else split.threshold
    bot = copy(trained[key][1])
    bot.threshold = usual if threshold is None else threshold

    def ask(text: str) -> Prediction:
        __tracebackhide__ = True
        with _failing():
            return bot.predict([text])[0]

    return ask


def assert_metric(
    config: pytest.Config,
    /,
    metric: str,
    data: DataSource = None,
    model: Model = None,
    *,
    at_least: float | None = None,
    at_most: float | None = None,
    test: DataSource = None,
    gate: str | None = None,
    threshold: float | None = None,
    seeds: int = 1,
    folds: int | None = None,
    settings: dict[str, Any] | None = None,
    options: ReadOptions | None = None,
) -> Summary:
    """Score a model as `run` does, and fail the test unless `metric` is within the bounds.

    It also fails if the metric cannot be measured on the rows, or if the test set is trained on.
    """
    __tracebackhide__ = True
    with _failing():
        _check_bounds(metric, at_least, at_most)
        source, entry = _subject(config, data, test, gate, options)
        handle = open_model(source.registry, _model(model, entry), settings)
        if entry:
            threshold = entry.threshold if threshold is None else threshold
            folds = entry.folds if folds is None and test is None else folds
        experiment = Experiment(source, handle.name, handle.entry, seeds, folds, threshold)
        if folds is None:
            _check_unseen(source.split())
        summary = summarise(experiment.run())
    if problem := _missed(summary, metric, at_least, at_most):
        pytest.fail(f"{summary.model} on {summary.data}: {problem}", pytrace=False)
    return summary


def _subject(
    config: pytest.Config,
    data: DataSource,
    test: DataSource,
    gate: str | None,
    options: ReadOptions | None,
) -> tuple[Data, Gate | None]:
    project = find_project_file(config.invocation_params.dir) or find_project_file(config.rootpath)
    registry = load_registry(project)
    entry = _gate(registry, gate) if data is None or gate else None
    if entry and data is None:
        data, options = entry.path(entry.data), options or entry.read_options
        own_test = entry.test and entry.path(entry.test)
        if test is not None and own_test:
            # The gate's own test file may lie among its data, and is still not trained on.
            data = InMemoryData(
                str(data), open_data(data, own_test, options, registry).split().train
            )
        test = own_test or None if test is None else test
    return open_data(data, test, options, registry), entry


def _gate(registry: Registry, name: str | None) -> Gate:
    gates = registry.gates
    if not gates:
        raise InputError(
            "There is no gate to take the data from. Run `intentbench init DATA`, or give the "
            'data, as in ib_train("data/").'
        )
    if name not in gates and (name or len(gates) > 1):
        raise InputError(f'Name one of the gates ({", ".join(gates)}), as in ib_train(gate="...").')
    return gates[name or next(iter(gates))]


def _model(model: Model, gate: Gate | None) -> Model:
    return model if model is not None else gate.model if gate else DEFAULT_MODEL


def _check_bounds(metric: str, *bounds: float | None) -> None:
    known = get_args(Metric)
    if metric not in known:
        hint = suggest(str(metric), known) or f" Choose from: {', '.join(known)}."
        raise InputError(f'There is no metric "{metric}".{hint}')
    given = [bound for bound in bounds if bound is not None]
    if not given or not all(-1 <= bound <= 1 for bound in given):
        raise InputError("Give at_least or at_most as a fraction, such as at_least=0.9.")


def _check_unseen(split: Split) -> None:
    """Refuse a score that would count what the model has only memorised."""
    rows = split.leaked
    leaked, tested = (len({normalise(row.text) for row in part}) for part in (rows, split.test))
    if is_spoilt(leaked, tested):
        raise InputError(
            f"{split.name}: {leaked:,} of {tested:,} test utterances are also trained on, so the "
            f"score would not hold for new messages. The first is at {rows[0].place}. Remove them "
            "from the training data; `intentbench audit` lists them all."
        )


def _missed(summary: Summary, metric: str, at_least: float | None, at_most: float | None) -> str:
    figure, rows = summary.metrics[metric], summary.coverage.rows_text(metric)
    if figure is None:
        return f"its rows cannot give {metric}. Add the kind of rows that it needs."
    if at_least is not None and round(figure, DECIMALS) < at_least:
        bound = f"under {at_least:.2%}"
    elif at_most is not None and round(figure, DECIMALS) > at_most:
        bound = f"over {at_most:.2%}"
    else:
        return ""
    pairs = ", ".join(map(str, summary.confusions[:CONFUSIONS_SHOWN]))
    confused = f"\nMost confused: {pairs}" if pairs else ""
    return f"{metric} is {figure:.2%} on {rows}, {bound}.{confused}"


@contextmanager
def _failing() -> Iterator[None]:
    """Turn an intentbench error into a test failure, with no traceback. It never skips."""
    try:
        yield
    except IntentbenchError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None
