"""Opens the data and models that a user names or passes, and lists the files behind them."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import JsonValue

from intentbench.core.errors import InputError
from intentbench.data.memory import InMemoryData, is_table, read_in_memory
from intentbench.engine.keys import code_of
from intentbench.models.handle import ModelHandle
from intentbench.registry.base import ReadOptions
from intentbench.registry.catalogue import Registry
from intentbench.registry.datasets import Origin
from intentbench.registry.loading import load_registry
from intentbench.registry.models import InMemoryModel
from intentbench.splits.loading import Data
from intentbench.splits.split import Split

DEFAULT_DATA = "example"

# A split's name, a path, a DataFrame, a Dataset or DatasetDict, (text, intent) pairs, or a mapping
# from each intent to its texts.
DataSource = Any
# An entry's name, `module:name`, a name on the Hugging Face Hub, or a model itself.
Model = Any
# One model, several, or several by the names to show them under.
Models = Any
_FIELDS_OF_FILES = ("train", "validation", "test", "files")


def open_data(
    data: DataSource,
    test: DataSource = None,
    options: ReadOptions | None = None,
    registry: Registry | None = None,
    name: str = "data",
) -> Data:
    """Resolve a split's name, a path or rows in memory to `Data`.

    `test` replaces the data's own test set. `name` is how messages refer to data in memory.
    """
    if isinstance(data, Data):
        return data
    options = options or ReadOptions()
    if data is None and test is None:
        raise InputError("No data was given. Give a split's name, a path, or rows in memory.")
    source = data if data is None or isinstance(data, str) else _located(data, options, name)
    tested = None if test is None else _located(test, options, "test")
    return Data(registry or load_registry(), source, tested, options)


def bots_options(options: ReadOptions) -> ReadOptions:
    """The options for a bot's data beside a log, to which `text_column` and `encoding` apply."""
    return options.model_copy(update={"text_column": None, "encoding": None})


def open_several(
    data: DataSource, test: DataSource, options: ReadOptions | None, registry: Registry
) -> list[Data]:
    """Like `open_data`, but `data` may also be a list of names, paths or tables."""
    pieces = list(data) if _is_several(data) else [data]
    distinct = {each if _is_named(each) else id(each): each for each in pieces}.values()
    # An iterator can be read only once.
    test = None if test is None else _located(test, options or ReadOptions(), "test")
    return [
        open_data(each, test, options, registry, f"data {number}" if len(pieces) > 1 else "data")
        for number, each in enumerate(distinct, 1)
    ]


def _is_named(data: DataSource) -> bool:
    return isinstance(data, str | os.PathLike)


def _is_several(data: DataSource) -> bool:
    return (
        isinstance(data, list | tuple)
        and bool(data)
        and all(_is_named(each) or isinstance(each, Data) or is_table(each) for each in data)
    )


def _located(data: DataSource, options: ReadOptions, name: str) -> Path | InMemoryData:
    if isinstance(data, InMemoryData):
        return data
    return Path(data) if _is_named(data) else read_in_memory(data, options, name)


def open_models(
    registry: Registry, models: Models, settings: Mapping[str, JsonValue] | None = None
) -> list[ModelHandle]:
    """Build each model, so that a bad name, setting or install is reported before any training."""
    handles = []
    for name, model in _by_name(models).items():
        entry = registry.model(model) if isinstance(model, str) else InMemoryModel.of(model)
        handles.append(ModelHandle(name, entry.with_settings(dict(settings or {}))))
    return handles


def open_model(
    registry: Registry, model: Model, settings: Mapping[str, JsonValue] | None = None
) -> ModelHandle:
    return open_models(registry, [model], settings)[0]


def _by_name(models: Models) -> dict[str, Model]:
    if isinstance(models, Mapping):
        named = {str(name): model for name, model in models.items()}
    else:
        # A scikit-learn pipeline or ensemble can be iterated too.
        is_several = isinstance(models, Iterable) and not isinstance(models, str)
        named = _named(models if is_several and not hasattr(models, "predict") else [models])
    if not named:
        raise InputError('No model was given. Name one, such as "fast".')
    return named


def _named(models: Iterable[Model]) -> dict[str, Model]:
    """A name for each model: an object's own or its class's, numbered if that is taken."""
    named: dict[str, Model] = {}
    seen = Counter[str]()
    for model in {each if isinstance(each, str) else id(each): each for each in models}.values():
        name = model if isinstance(model, str) else getattr(model, "__name__", type(model).__name__)
        seen[name] += 1
        named[name if seen[name] == 1 else f"{name} {seen[name]}"] = model
    return named


def inputs_of(data: Data, models: Sequence[ModelHandle] = ()) -> Iterator[Path]:
    """Every file behind some data and models: data files, TOML files, code and named paths."""
    yield from (path for path in (data.source, data.test) if isinstance(path, Path))
    if name := data.split_name:
        yield from _dataset_inputs(data.registry, name.dataset)
    elif isinstance(data.source, str):
        yield Path(data.source)
    yield from split_inputs(data.split())
    yield from (Path(message.file) for message in data.log[:1])
    yield from _registry_inputs(data.registry)
    for handle in models:
        yield from code_of(handle).files
        yield from filter(Path.is_file, handle.entry.named_paths())


def split_inputs(split: Split) -> Iterator[Path]:
    parts = split.all_examples, split.validation, split.test, split.supports
    return map(Path, {row.file for part in parts for row in part} - {""})


def _dataset_inputs(registry: Registry, dataset: str) -> Iterator[Path]:
    parts = (entry for name, entry in registry.splits.items() if name.startswith(f"{dataset}/"))
    for entry in (registry.datasets[dataset], *parts):
        if isinstance(entry, Origin) and not entry.repository:
            names = (name for field in _FIELDS_OF_FILES for name in getattr(entry, field, ()))
            yield from (entry.folder / name for name in names)


def _registry_inputs(registry: Registry) -> Iterator[Path]:
    entries = (entry for kind in vars(registry).values() for entry in kind.values())
    return iter({entry.file for entry in entries if entry.file})


def project_inputs(registry: Registry) -> Iterator[Path]:
    """Every file that a project's cases may read, found without opening any."""
    yield from _registry_inputs(registry)
    for name, gate in registry.gates.items():
        yield from gate.inputs(name)
    for name in registry.datasets:
        yield from _dataset_inputs(registry, name)
    for name in registry.models:
        yield from filter(Path.is_file, registry.model(name).named_paths())
