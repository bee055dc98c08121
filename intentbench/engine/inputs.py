"""Lists the files that a command reads, so that it never writes its output over one."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from intentbench.engine.code import code_of
from intentbench.models.handle import ModelHandle
from intentbench.registry.catalogue import Registry
from intentbench.registry.datasets import Source
from intentbench.splits.loading import Data
from intentbench.splits.split import Split

_FIELDS_OF_FILES = ("train", "validation", "test", "files")


def inputs_of(data: Data, models: Sequence[ModelHandle] = ()) -> Iterator[Path]:
    """Every file behind some data and models: data files, TOML files, code and named paths."""
    yield from (path for path in (data.source, data.test) if isinstance(path, Path))
    if name := data.split_name:
        yield from _dataset_inputs(data.registry, name.dataset)
    elif isinstance(data.source, str):
        yield Path(data.source)
    yield from split_inputs(data.split())
    yield from _registry_inputs(data.registry)
    for handle in models:
        yield from code_of(handle).files
        yield from filter(Path.is_file, handle.entry.named_paths())


def split_inputs(split: Split) -> Iterator[Path]:
    parts = split.train, split.validation, split.test, split.supports
    return map(Path, {row.file for part in parts for row in part} - {""})


def _dataset_inputs(registry: Registry, dataset: str) -> Iterator[Path]:
    parts = (entry for name, entry in registry.splits.items() if name.startswith(f"{dataset}/"))
    for entry in (registry.datasets[dataset], *parts):
        if isinstance(entry, Source) and not entry.repository:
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
