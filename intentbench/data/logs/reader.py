"""Reads a log, whichever kind of file it is."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from intentbench.core.errors import InputError, MalformedError
from intentbench.data.formats import limits
from intentbench.data.formats.archive import Archive, is_zip
from intentbench.data.formats.json_tree import parse_json
from intentbench.data.formats.source import Source, open_source
from intentbench.data.formats.tables import parquet, workbook
from intentbench.data.formats.tables.grid import Grid, Record
from intentbench.data.formats.tree import Node
from intentbench.data.formats.utterance import clean
from intentbench.data.logs.dates import read_days
from intentbench.data.logs.message import Logged, Message
from intentbench.data.logs.tables import Choice, delimited_grids, opens_as_a_table, table_messages
from intentbench.data.logs.vendors import records_in, vendor_messages
from intentbench.data.memory import as_grid, is_table
from intentbench.registry.base import ReadOptions

Log = str | Path | Iterable[Any]

NO_OPTIONS = ReadOptions()

EXPECTED = (
    "Give a .txt file with a message on each line, a table with a text column, or a log of Rasa, "
    "Dialogflow or Watson."
)
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
TRAINING_SUFFIXES = (".yml", ".yaml", ".md", ".lu")
OPENS_AS_JSON = re.compile(r'\s*+(?:\{\s*+"|\[\s*+["{])')


def read_log(path: Path, options: ReadOptions = NO_OPTIONS) -> list[Message]:
    """The users' messages in a log, in order and with their repeats.

    Only the options `text_column` and `encoding` apply. A log with no message is an error.
    """
    source = open_source(path, options.encoding)
    if source is None:
        raise InputError(f"{path}: is a folder, but a log is one file. {EXPECTED}")
    return _messages(logged_in(source, options.text_column), source.name)


def log_name(log: Log) -> str:
    return str(log) if isinstance(log, str | Path) else "<log>"


def open_log(log: Log, options: ReadOptions = NO_OPTIONS) -> list[Message]:
    """The messages of a path, a DataFrame, a `datasets.Dataset` or a list of texts."""
    if isinstance(log, str | Path):
        return read_log(Path(log), options)
    if is_table(log):
        grid = as_grid(log, log_name(log))
    else:
        texts = ["" if _is_missing(text) else text for text in log]
        if not all(isinstance(text, str) for text in texts):
            raise InputError("The log is not a list of texts. Give one, a DataFrame or a path.")
        records = [Record(line, [text]) for line, text in enumerate(texts, start=1)]
        grid = Grid(log_name(log), records, ["text"])
    return _messages(table_messages([grid], options.text_column), grid.file)


def _is_missing(value: object) -> bool:
    """An empty cell in a DataFrame's column is None or NaN."""
    return value is None or (isinstance(value, float) and math.isnan(value))


def _messages(logged: Sequence[Logged], file: str) -> list[Message]:
    limits.ROWS.check(len(logged), file)
    if not logged:
        raise InputError(f"{file}: holds no messages. {EXPECTED}")
    return [
        Message(clean(each.text, file, each.line), file, each.line, day)
        for each, day in zip(logged, read_days(logged, file), strict=True)
    ]


def read_grids(source: Source, choice: Choice = None) -> list[Grid]:
    """The cells of a Parquet file, a workbook, or a CSV or TSV file."""
    if source.data.startswith(parquet.SIGNATURE):
        return parquet.read_parquet(source)
    if not is_zip(source):
        return delimited_grids(source, choice)
    if not Archive(source).is_workbook:
        raise InputError(
            f"{source.name}: is a zip, but not an xlsx workbook. Unpack or convert it."
        )
    return workbook.read_workbook(source)


def logged_in(source: Source, choice: Choice) -> list[Logged]:
    if source.data.startswith(parquet.SIGNATURE) or is_zip(source):
        return table_messages(read_grids(source), choice)
    if source.suffix in TRAINING_SUFFIXES:
        raise InputError(f"{source.name}: is named like training data, not a log. {EXPECTED}")
    if (records := _json_records(source)) is not None:
        from_vendor = vendor_messages(records, source.name) if choice is None else []
        return from_vendor or table_messages([_grid(source.name, records)], choice)
    if source.suffix in (".csv", ".tsv") or opens_as_a_table(source, choice):
        return table_messages(read_grids(source, choice), choice)
    lines = enumerate(source.lines, start=1)
    return [Logged(line, number) for number, line in lines if line.strip()]


def _json_records(source: Source) -> list[Node] | None:
    """The records of JSON or JSON Lines, or None for text that is neither."""
    is_named_json = source.suffix in JSON_SUFFIXES
    if not source.text.strip() or not (is_named_json or OPENS_AS_JSON.match(source.text)):
        return None
    try:
        return [record for value in _json_values(source) for record in records_in(value)]
    except MalformedError:
        if is_named_json:
            raise
        return None


def _json_values(source: Source) -> Iterator[Node]:
    first, _, rest = source.text.lstrip().partition("\n")
    if not (rest.strip() and first.rstrip().endswith(("}", "]", '"')) and first[1:].strip()):
        yield source.json
        return
    source.check_value_count(",[{")
    for number, line in enumerate(source.lines, start=1):
        if line.strip():
            yield parse_json(line, source.name, number)


def _grid(file: str, records: Sequence[Node]) -> Grid:
    """JSON records as a table. A bare string is a message, and nested values are left out."""
    rows = [each.value if isinstance(each.value, dict) else {"text": each} for each in records]
    names = list(dict.fromkeys(name for row in rows for name in row))
    limits.COLUMNS.check(len(names), file)
    limits.VALUES.check(len(names) * len(rows), file)
    table = []
    for record, row in zip(records, rows, strict=True):
        nodes = [row.get(name) or Node("", file, record.line) for name in names]
        cells = [node.value if isinstance(node.value, str) else "" for node in nodes]
        table.append(Record(record.line, cells, [node.line for node in nodes]))
    return Grid(file, table, names)
