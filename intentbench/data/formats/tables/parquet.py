"""Parquet files, including those of Hugging Face datasets."""

import json
from typing import Any

from intentbench.core.errors import InputError
from intentbench.data.formats import limits
from intentbench.data.formats.source import Source
from intentbench.data.formats.tables.grid import Cell, Grid, Nested, Record, as_text
from intentbench.data.formats.tables.headers import INTENT, TEXT

SIGNATURE = b"PAR1"


def read_parquet(source: Source) -> list[Grid]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        metadata = pq.read_metadata(pa.BufferReader(source.data))
        _check_size(metadata, source.name)
        schema = metadata.schema.to_arrow_schema()
        names = [field.name for field in schema if not pa.types.is_nested(field.type)]
        # As dictionaries, a long text that repeats is held once, not once for each row.
        file = pq.ParquetFile(pa.BufferReader(source.data), read_dictionary=names)
        # A list of texts or of labels is read too, and other nested columns are not.
        nested = [field.name for field in schema if field.name not in names]
        names += [nested[at] for role in (TEXT, INTENT) for at in role.columns(nested)]
        limits.VALUES.check(_count_values(metadata, names), source.name)
        table = file.read(columns=names, use_threads=False)
        columns = [_cells(table[name], _class_names(schema, name)) for name in names]
    except (pa.ArrowException, OSError, ValueError, KeyError, OverflowError) as error:
        raise InputError(
            f"{source.name}: not a readable Parquet file ({str(error).strip()}). Export it again."
        ) from error
    rows = enumerate(zip(*columns, strict=True), start=1)
    records = [
        Record(number, cells)
        for number, cells in rows
        if any(cell or isinstance(cell, Nested) for cell in cells)
    ]
    return [Grid(source.name, records, names)]


def _check_size(metadata: Any, file: str) -> None:
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    limits.ROWS.check(metadata.num_rows, file)
    limits.COLUMNS.check(metadata.num_columns, file)
    limits.VALUES.check(metadata.num_rows * metadata.num_columns, file)
    limits.UNPACKED_SIZE.check(sum(group.total_byte_size for group in groups), file)


def _count_values(metadata: Any, names: list[str]) -> int:
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    chunks = (group.column(at) for group in groups for at in range(metadata.num_columns))
    return sum(each.num_values for each in chunks if each.path_in_schema.split(".")[0] in names)


def _cells(column: Any, class_names: dict[str, str]) -> list[Cell]:
    def cell(value: object) -> Cell:
        if isinstance(value, list | dict):
            is_flat = isinstance(value, list) and all(isinstance(one, str | int) for one in value)
            return Nested([(cell(one) or "", 0) for one in value] if is_flat else None)
        text = value.decode(errors="replace") if isinstance(value, bytes) else as_text(value)
        return None if value is None else class_names.get(text, text)

    cells: list[Cell] = []
    for chunk in column.chunks:
        chunk.validate(full=True)
        if hasattr(chunk, "dictionary"):
            distinct = [cell(value) for value in chunk.dictionary.to_pylist()]
            cells += [None if at is None else distinct[at] for at in chunk.indices.to_pylist()]
        else:
            cells += map(cell, chunk.to_pylist())
    return cells


def _class_names(schema: Any, column: str) -> dict[str, str]:
    """Hugging Face stores labels as numbers, with -1 for none, and names them in the schema."""
    try:
        feature = json.loads(schema.metadata[b"huggingface"])["info"]["features"][column]
        names = feature["feature"]["names"] if "feature" in feature else feature["names"]
        return {"-1": ""} | {str(number): str(name) for number, name in enumerate(names)}
    except (KeyError, TypeError, ValueError, RecursionError):
        return {}
