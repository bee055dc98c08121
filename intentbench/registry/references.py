"""Checks that each model, dataset or split that an entry names exists."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from intentbench.core.errors import InputError, suggest
from intentbench.registry.base import Entry
from intentbench.registry.catalogue import Registry
from intentbench.registry.datasets import Dataset, Source
from intentbench.registry.gates import Gate
from intentbench.registry.goals import Measure
from intentbench.registry.models import ModelEntry
from intentbench.registry.names import FULL
from intentbench.registry.papers import Paper, Published, Table
from intentbench.registry.splits import (
    FewShotDraw,
    ReleasedPart,
    ReleasedSeenNovel,
    SeenNovelRecipe,
)

Check = tuple[str, Callable[[], object]]


def broken_references(registry: Registry, name: str, entry: Entry) -> Iterator[str]:
    """A message for each field of `entry` that names something unknown."""
    for field, check in _checks(registry, name, entry):
        try:
            check()
        except InputError as error:
            yield f'field "{field}": {error}'


def _checks(registry: Registry, name: str, entry: Entry) -> Iterator[Check]:
    if isinstance(entry, Source) and entry.repository:
        yield "repository", partial(_among, entry.repository, list(registry.repositories))
    match entry:
        case Dataset():
            yield "train", partial(_has_rows, registry, name, entry)
        case ReleasedPart() | FewShotDraw() | SeenNovelRecipe() | ReleasedSeenNovel():
            yield "name", partial(_is_split_key, registry, name, entry)
        case ModelEntry():
            yield "base", partial(registry.model, name)
        case Measure():
            yield "model", partial(registry.model, entry.model)
            for split in entry.split:
                yield "split", partial(registry.split_name, split)
        case Gate():
            yield "name", partial(check_gate_name, name)
            yield "model", partial(registry.model, entry.model)
        case Published():
            yield "split", partial(registry.split_name, entry.split)
        case Paper():
            for system in entry.systems:
                yield "systems", partial(registry.model, system.model)
        case Table():
            yield "name", partial(_among, name.partition("/")[0], list(registry.papers))
            for dataset in {column.dataset for column in entry.columns} - {"average"}:
                yield "columns", partial(_among, dataset, list(registry.datasets))


def check_gate_name(name: str) -> None:
    if not re.fullmatch(r"[\w-]+", name):
        raise InputError(
            f'"{name}" cannot name a gate\'s baseline file. Use letters, digits, "-" and "_".'
        )


def _among(name: str, known: list[str]) -> None:
    if name not in known:
        raise InputError(f'There is no entry "{name}".{suggest(name, known)}')


def _has_rows(registry: Registry, name: str, dataset: Dataset) -> None:
    if "/" in name:
        raise InputError("A dataset's name cannot hold a slash.")
    if not dataset.train and not registry.train_parts(name):
        raise InputError("It is missing. Name the training file.")


def _is_split_key(registry: Registry, name: str, entry: Entry) -> None:
    dataset, _, part = name.partition("/")
    _among(dataset, list(registry.datasets))
    if not part or "/" in part:
        raise InputError(f'Name it "{dataset}/PART".')
    if part == FULL and not isinstance(entry, ReleasedPart):
        raise InputError(f'"{FULL}" stands for all the training rows. Choose another name.')
