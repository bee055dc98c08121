"""Reads data that is in memory, such as a DataFrame, by the same rules as a table in a file."""

import reprlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any

from intentbench.core.errors import InputError, counted, listing, quoted, warn
from intentbench.core.rows import Row
from intentbench.data.formats import limits
from intentbench.data.formats.tables import headers
from intentbench.data.formats.tables.grid import Cell, Grid, Nested, TableRow, as_text, is_missing
from intentbench.data.formats.tables.labelled import layouts, read_utterances
from intentbench.data.formats.utterances import Collector
from intentbench.registry.base import ReadOptions

_EXPECTED = (
    "Give a path, a split's name, a DataFrame, a datasets.Dataset or DatasetDict, "
    "(text, intent) pairs, or a mapping from each intent to its texts."
)
_PART_NAMES = {
    "train": ("train", "training"),
    "validation": ("validation", "valid", "val", "dev"),
    "test": ("test",),
}

Columns = list[tuple[str, Sequence[Any]]]


@dataclass(frozen=True)
class InMemoryData:
    """Rows that were given in memory.

    Only an object with parts, like a `DatasetDict`, has `test`.
    """

    name: str
    train: Sequence[Row]
    validation: Sequence[Row] = ()
    test: Sequence[Row] = ()

    def __str__(self) -> str:
        return self.name


def read_in_memory(data: Any, options: ReadOptions, name: str = "data") -> InMemoryData:
    """Read an object's rows. Each row's place is `<name>` and its position, counted from 1."""
    if not _has_parts(data):
        return InMemoryData(f"<{name}>", _rows(data, options, f"<{name}>"))
    keys = {
        part: key
        for part, usual in _PART_NAMES.items()
        for key in data
        if str(key).lower() in usual
    }
    if len(data) == 1:
        keys = {"train": next(iter(data))}
    elif "train" not in keys:
        raise InputError(
            f'<{name}>: has the parts {listing(map(str, data))}, and none is called "train". '
            "Give the part that you mean."
        )
    if others := [str(key) for key in data if key not in keys.values()]:
        warn(f"<{name}>: left out {listing(others)}. Only train, validation and test are read.")
    parts = {part: _rows(data[key], options, f"<{name} {key}>") for part, key in keys.items()}
    return InMemoryData(f"<{name}>", **parts)


def as_grid(data: Any, name: str) -> Grid:
    """The object as a table. As an intent, `None` is out of scope, and NaN is unlabelled."""
    columns = _columns(data, name)
    if len({len(values) for _, values in columns}) > 1:
        sizes = listing(f"{quoted(title)} has {len(values):,}" for title, values in columns)
        raise InputError(f"{name}: its columns differ in length: {sizes}.")
    limits.ROWS.check(len(columns[0][1]) if columns else 0, name)
    rows = zip(*(map(_cell, values) for _, values in columns), strict=True)
    records = [TableRow(number, cells) for number, cells in enumerate(rows, 1)]
    return Grid(name, records, [title for title, _ in columns])


def _rows(data: Any, options: ReadOptions, name: str) -> list[Row]:
    grid = as_grid(data, name)
    if not grid.rows:
        raise InputError(f"{name}: holds no rows. {_EXPECTED}")
    for role, chosen in (
        (headers.TEXT, options.text_column),
        (headers.INTENT, options.intent_column),
    ):
        if chosen is None and not role.columns(names := grid.names or ()):
            raise InputError(
                f'{name}: has no "{role.what}" column, only {listing(map(quoted, names))}. '
                f"Rename one, or pass options=ReadOptions({role.what}_column=...)."
            )
    [layout] = layouts([grid], options)
    if is_table(data) and (missing := sum(each.is_null(layout.intent) for each in layout.body)):
        # A table does not tell None, which is out of scope, from a cell that was never filled in.
        warn(
            f"{name}: took {counted(missing, 'row')} with no intent as out of scope. "
            "Drop any that are only unlabelled."
        )
    collector = Collector(name, options)
    collector.add(name, read_utterances(layout))
    if not (rows := collector.finish()):
        raise InputError(f"{name}: holds no labelled utterances. Fill in its texts and intents.")
    return rows


def _has_parts(data: Any) -> bool:
    if not isinstance(data, Mapping) or not data:
        return False
    # An intent that is called "train" holds texts, where a part holds rows.
    first = data.get("train")
    holds_rows = isinstance(first, list | tuple) and bool(first) and not isinstance(first[0], str)
    return holds_rows or isinstance(first, Mapping) or all(map(is_table, data.values()))


def _is_frame(data: Any) -> bool:
    return hasattr(data, "iloc") and hasattr(data, "columns")


def is_table(data: Any) -> bool:
    return hasattr(data, "columns") or hasattr(data, "column_names")


def _columns(data: Any, name: str) -> Columns:
    if _is_frame(data):
        titles = ["text", "intent"] if list(data.columns) == [0, 1] else map(str, data.columns)
        filled = data.astype(object).where(data.notna(), None)
        return [(title, filled.iloc[:, at].tolist()) for at, title in enumerate(titles)]
    if hasattr(data, "features") and hasattr(data, "with_format"):
        return _dataset_columns(data, name)
    if hasattr(data, "to_pydict"):
        return list(data.to_pydict().items())
    if is_table(data) and hasattr(data, "to_dicts"):
        return _record_columns(data.to_dicts(), name)
    if isinstance(data, Mapping):
        return _mapping_columns(data, name)
    if isinstance(data, bytes) or not isinstance(data, Iterable):
        raise InputError(f"{name}: is a {type(data).__name__}. {_EXPECTED}")
    return _record_columns(list(data), name)


def _dataset_columns(dataset: Any, name: str) -> Columns:
    from datasets import ClassLabel, Dataset

    if not isinstance(dataset, Dataset):
        raise InputError(f"{name}: is a stream. Give Dataset.from_list(list(stream)).")
    columns = dataset.with_format(None)[:]
    for title, feature in dataset.features.items():
        if isinstance(feature, ClassLabel):
            # Hugging Face writes -1 for a row that has no label yet.
            names: dict[int | None, str | None] = {
                None: None,
                -1: "",
                **dict(enumerate(feature.names)),
            }
            columns[title] = [names[number] for number in columns[title]]
    return list(columns.items())


def _mapping_columns(data: Mapping[Any, Any], name: str) -> Columns:
    for key, values in data.items():
        if not _is_sequence(values):
            raise InputError(
                f"{name}: {quoted(str(key))} holds a {type(values).__name__}, where a list of that "
                f"intent's texts belongs. {_EXPECTED}"
            )
    lists = [(key, list(values)) for key, values in data.items()]
    if len({len(values) for _, values in lists}) == 1 and _are_columns(lists):
        return [(str(key), values) for key, values in lists]
    return _record_columns([(text, key) for key, texts in lists for text in texts], name)


def _are_columns(lists: Sequence[tuple[Any, list[Any]]]) -> bool:
    """Whether lists of one length are a table's columns, and not each an intent's texts.

    They are if one repeats itself, as labels do, or if one is "text" and another holds no phrases.
    """
    texts = [list(map(str, values)) for _, values in lists]
    if any(0 < 2 * len(set(each)) <= len(each) for each in texts):
        return True
    are_phrases = (
        len(set(each)) == len(each) and any(" " in one for one in each) for each in texts
    )
    return "text" in (str(key).lower() for key, _ in lists) and not all(are_phrases)


def _record_columns(records: list[Any], name: str) -> Columns:
    if records and all(isinstance(each, Mapping) for each in records):
        titles = dict.fromkeys(title for each in records for title in each)
        return [(str(title), [each.get(title, "") for each in records]) for title in titles]
    pairs = [_pair(each, f"{name}:{number}") for number, each in enumerate(records, 1)]
    return [("text", [text for text, _ in pairs]), ("intent", [intent for _, intent in pairs])]


def _pair(record: Any, place: str) -> tuple[Any, Any]:
    if isinstance(record, Row):
        return record.text, record.intent
    values = list(record) if _is_sequence(record) else [record]
    if len(values) != 2 or any(map(_is_sequence, values)):
        raise InputError(
            f"{place}: is {reprlib.repr(record)}, and not a (text, intent) pair. "
            "For separate lists of texts and intents, give zip(texts, intents)."
        )
    return values[0], values[1]


def _is_sequence(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def _cell(value: Any) -> Cell:
    if isinstance(value, Enum | bytes):
        return _cell(value.value) if isinstance(value, Enum) else value.decode(errors="replace")
    if is_missing(value):
        return None if value is None else ""
    if isinstance(value, Mapping) or _is_sequence(value):
        is_flat = _is_sequence(value) and all(isinstance(each, str | int) for each in value)
        return Nested([(str(each), 0) for each in value] if is_flat else None)
    return as_text(float(value) if isinstance(value, float) else value)
