"""Parquet files, including those of Hugging Face datasets."""

import json
from typing import Any

from intentbench.data.formats import limits
from intentbench.data.formats.source import Source
from intentbench.data.formats.tables.grid import Cell, Grid, Record, as_text
from intentbench.errors import InputError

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
        table = file.read(columns=names, use_threads=False)
        columns = [_cells(table[name], _class_names(schema, name)) for name in names]
    except (pa.ArrowException, OSError, ValueError, KeyError, OverflowError) as error:
        raise InputError(
            f"{source.name}: not a readable Parquet file ({str(error).strip()}). Export it again."
        ) from error
    rows = enumerate(zip(*columns, strict=True), start=1)
    records = [Record(number, cells) for number, cells in rows if any(cells)]
    return [Grid(source.name, records, names)]


def _check_size(metadata: Any, file: str) -> None:
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    limits.ROWS.check(metadata.num_rows, file)
    limits.COLUMNS.check(metadata.num_columns, file)
    limits.VALUES.check(metadata.num_rows * metadata.num_columns, file)
    limits.UNPACKED_SIZE.check(sum(group.total_byte_size for group in groups), file)


def _cells(column: Any, class_names: dict[str, str]) -> list[Cell]:
    def cell(value: object) -> Cell:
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
        names = json.loads(schema.metadata[b"huggingface"])["info"]["features"][column]["names"]
        return {"-1": ""} | {str(number): str(name) for number, name in enumerate(names)}
    except (KeyError, TypeError, ValueError, RecursionError):
        return {}
