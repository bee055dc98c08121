"""Reads the cells of every kind of table file: CSV and TSV, JSON, Parquet and xlsx."""

import csv
import io
import json
import re
import warnings
import zipfile
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, Literal

from intentbench.core.errors import InputError
from intentbench.data.formats import limits
from intentbench.data.formats.source import Archive, Source
from intentbench.data.formats.tables import headers
from intentbench.data.formats.tables.grid import Cell, Grid, Nested, TableRow, as_text, unescaped
from intentbench.data.formats.tables.headers import INTENT, TEXT
from intentbench.data.formats.tree import Node

if TYPE_CHECKING:
    from _csv import Reader

Quoting = Literal[0, 3]

# Rarest in text first, since the first wins a tie.
SEPARATORS = "\t;|,"
LINES_SAMPLED = 500
LONGEST_LINE = 1_000_000

_EXCEL_HINT = re.compile(r'"?sep=([^\w"\s]|\t)"?\W*', re.IGNORECASE)
# Where an object such as {"name": "greet", "confidence": 0.9} keeps its value.
_VALUE_KEYS = ("name", "text")
_EXAMPLE_KEYS = ("patterns", "examples", "utterances", "samples", "phrases", "questions")
_SPLIT_NAMES = frozenset({"train", "training", "dev", "val", "valid", "validation", "test"})
PARQUET_SIGNATURE = b"PAR1"
LAST_ROW_OF_EXCEL = 1_048_576
_MERGED = re.compile(rb"""mergeCell\s++ref=["']([A-Z]++\d++:[A-Z]++\d++)""")


def read_delimited(source: Source, separator: str | None = None) -> list[Grid]:
    lines = source.lines
    separator = _settled(lines, separator)
    source.check_value_count(separator)
    return [_delimited(source.name, lines, separator, _quoting(lines, separator))]


def stream_delimited(
    file: str, lines: Iterator[str], separator: str | None, size: int
) -> Iterator[Grid]:
    """Like `read_delimited`, with a grid of the rows that each further `size` lines complete."""
    piece = list(islice(lines, size))
    separator, first, is_last = _settled(piece, separator), 1, len(piece) < size
    quoting: Quoting = csv.QUOTE_MINIMAL
    while piece:
        limits.FILE_SIZE.check(sum(map(len, piece)), file)
        end = len(piece) if is_last else _end_of_last_row(piece, separator, quoting)
        if quoting != csv.QUOTE_NONE:
            quoting = _quoting(piece[:end], separator)
        yield _delimited(file, piece[:end], separator, quoting, first)
        fresh = list(islice(lines, size))
        piece, first, is_last = piece[end:] + fresh, first + end, len(fresh) < size


def sample_rows(lines: Iterable[str], separator: str, most: int) -> list[list[str]]:
    """The first rows under `separator`, read leniently, to see whether it is the right one."""
    rows: list[list[str]] = []
    filled = (line[: limits.LENGTH.most] for line in lines if line.strip())
    with suppress(csv.Error):
        rows.extend(islice(csv.reader(filled, delimiter=separator, skipinitialspace=True), most))
    return rows


def opens_with_header(source: Source) -> bool:
    first_line = source.text[: limits.LENGTH.most].partition("\n")[0]
    return any(_fit([first_line], separator)[0] for separator in SEPARATORS)


def has_columns(source: Source, names: Sequence[str]) -> bool:
    top = source.text[: limits.LENGTH.most].split("\n")[: headers.ROWS_SEARCHED]
    return any(headers.includes(re.split(f"[{SEPARATORS}]", line), names) for line in top)


def _settled(lines: list[str], separator: str | None) -> str:
    """The separator that Excel's first line names, or else the given one, or else the best fit."""
    if hint := _EXCEL_HINT.fullmatch(lines[0]):
        return hint[1]
    return separator or max(SEPARATORS, key=lambda candidate: _fit(lines, candidate))


def _fit(lines: list[str], separator: str) -> tuple[bool, int]:
    """Whether `separator` reveals a known header, and how many rows it splits alike."""
    rows = sample_rows(islice(filter(None, lines), LINES_SAMPLED), separator, LINES_SAMPLED)
    has_header = any(map(headers.names_text_and_intent, rows[: headers.ROWS_SEARCHED]))
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return has_header, max(widths.values(), default=0)


def _reader(lines: Iterable[str], separator: str, quoting: Quoting) -> "Reader":
    # The default would stop a whole log at one pasted document.
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
    ended = (f"{line}\n" for line in lines)
    return csv.reader(
        ended, delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True
    )


def _quoting(lines: list[str], separator: str) -> Quoting:
    """Most programs that write TSV quote nothing, so there a quote may be part of the text.

    It is, unless the quotes pair up, with no pair that swallows whole rows.
    """
    if separator != "\t":
        return csv.QUOTE_MINIMAL
    cells = chain.from_iterable(_reader(lines, separator, csv.QUOTE_MINIMAL))
    with suppress(csv.Error):
        if not any("\t" in cell and "\n" in cell for cell in cells):
            return csv.QUOTE_MINIMAL
    return csv.QUOTE_NONE


def _end_of_last_row(lines: list[str], separator: str, quoting: Quoting) -> int:
    """How many lines there are before any row that is cut off inside a quoted cell."""
    reader, end = _reader(lines, separator, quoting), 0
    try:
        for _ in reader:
            end = reader.line_num
    except csv.Error as error:
        return end if "end of data" in str(error) else len(lines)
    return end


def _delimited(
    file: str, lines: list[str], separator: str, quoting: Quoting, first: int = 1
) -> Grid:
    """The rows in `lines`, which start at the file's line `first`."""
    if (longest := max(map(len, lines), default=0)) > LONGEST_LINE:
        raise limits.LENGTH.exceeded(f"{file}:{first + list(map(len, lines)).index(longest)}")
    if first == 1 and lines and _EXCEL_HINT.fullmatch(lines[0]):
        lines = ["", *lines[1:]]
    reader, rows, line = _reader(lines, separator, quoting), [], first
    try:
        for cells in reader:
            if any(cells[limits.COLUMNS.most :]):
                raise limits.COLUMNS.exceeded(f"{file}:{line}")
            if "".join(cells).strip():
                rows.append(TableRow(line, [unescaped(cell) for cell in cells]))
            line = first + reader.line_num
    except csv.Error as error:
        if "field limit" in str(error):
            raise limits.LENGTH.exceeded(f"{file}:{line}") from error
        raise InputError(
            f"{file}:{line}: a quote opens a cell, but does not close at the cell's end. Put "
            'the whole cell in quotes, and double each quote inside it: "say ""hi"" now".'
        ) from error
    return Grid(file, rows, separator=separator, lines=lines)


def read_jsonl(source: Source) -> list[Grid]:
    return [json_grid(source.name, source.json_lines())]


def is_json(root: Node) -> bool:
    return (
        isinstance(root.value, list)
        and bool(root.value)
        and all(isinstance(item.value, list | dict) for item in root.value)
    )


def holds_table(root: Node) -> bool:
    return bool(_wrapped_list(root)) or _is_columns(root) or _is_numbered(root)


def is_mapping_of_intents(root: Node) -> bool:
    """Whether it is like `{"greet": ["hi", "hello"]}`, perhaps with a key before each list."""
    groups = (root["intents"] if root.has("intents") else root).value
    if not isinstance(groups, dict) or len(groups) < 2:
        return False
    if all(any(map(group.has, _EXAMPLE_KEYS)) for group in groups.values()):
        return True
    names = list(groups)
    is_table = headers.TEXT.columns(names) and headers.OTHER.columns(names) and len(names) < 5
    if is_table or not all(group.is_list_of_texts for group in groups.values()):
        return False
    # `{"X": [...], "y": [...]}` is a table too: its lists are of one length, and one repeats.
    lists = [[item.text for item in group.items] for group in groups.values()]
    has_labels = len(set(map(len, lists))) == 1 and any(
        len(set(each)) <= len(each) / 2 for each in lists
    )
    return not has_labels and not _SPLIT_NAMES.issuperset(map(str.lower, names))


def read_json(source: Source) -> list[Grid]:
    root = source.json
    if _is_numbered(root):
        return [json_grid(source.name, root.fields.values())]
    items = _transposed(root) if _is_columns(root) else (_wrapped_list(root) or root).items
    return [json_grid(source.name, items)]


def _wrapped_list(root: Node) -> Node | None:
    """The one list of labelled records in an object such as `{"data": [...]}`."""
    children = root.value.values() if isinstance(root.value, dict) else ()
    firsts = ((child, child.items[0].value) for child in children if is_json(child))
    lists = [
        child
        for child, first in firsts
        if isinstance(first, dict) and headers.names_text_and_intent(first)
    ]
    return lists[0] if len(lists) == 1 else None


def _is_numbered(root: Node) -> bool:
    """Whether it is records by number: `{"0": {"text": ..., "label": ...}, "1": ...}`."""
    records = root.value if isinstance(root.value, dict) else {}
    return bool(records) and all(
        key.isdecimal()
        and isinstance(each.value, dict)
        and headers.names_text_and_intent(each.value)
        for key, each in records.items()
    )


def _is_columns(root: Node) -> bool:
    """Whether it is columns by name, `{"text": [...], "label": [...]}`, or pandas's form of it."""
    if not (isinstance(root.value, dict) and headers.names_text_and_intent(root.value)):
        return False
    columns = [child.value for child in root.value.values()]
    if all(isinstance(each, dict) and all(map(str.isdecimal, each)) for each in columns):
        return len({tuple(child.fields) for child in root.value.values()}) == 1
    sizes = {len(each) if isinstance(each, list) else 0 for each in columns}
    return len(sizes) == 1 and 0 not in sizes and not _wrapped_list(root)


def _transposed(root: Node) -> Iterator[Node]:
    names = list(root.fields)
    columns = [
        child.items if isinstance(child.value, list) else child.fields.values()
        for child in root.fields.values()
    ]
    for cells in zip(*columns, strict=True):
        yield Node(dict(zip(names, cells, strict=True)), root.file, cells[0].line)


def json_grid(file: str, items: Iterable[Node]) -> Grid:
    """A row for each item, which is a mapping from the columns' names or a list of cells."""
    columns: dict[str, int] = {}
    records = []
    size = 0
    for item in items:
        if isinstance(item.value, list):
            nodes = item.value
        else:
            fields = item.fields
            for name, child in list(fields.items()):
                if child.has("name", "confidence"):
                    fields.setdefault(f"{name}_confidence", child["confidence"])
            for name in fields:
                columns.setdefault(name, len(columns))
            absent = Node("", file, item.line)
            nodes = [fields.get(name, absent) for name in columns]
        size += len(nodes)
        limits.COLUMNS.check(len(nodes), item.place)
        limits.VALUES.check(size, file)
        lines = [
            (node.items[0] if node.value and node.is_list_of_texts else node).line for node in nodes
        ]
        records.append(TableRow(item.line, list(map(_cell, nodes)), lines))
    return Grid(file, records, list(columns) or None)


def _cell(node: Node) -> Cell:
    if isinstance(node.value, list):
        items = [_named_value(item) for item in node.value]
        if any(isinstance(item.value, list | dict) for item in items):
            return Nested(None)
        if len(items) != 1 or isinstance(node.value[0].value, dict):
            return Nested([(item.text, item.line) for item in items])
        node = items[0]
    elif isinstance(node.value, dict):
        value = _named_value(node)
        plain = not isinstance(value.value, list | dict)
        return Nested([(value.text, value.line)] if plain else None)
    return None if node.value is None else node.text


def _named_value(node: Node) -> Node:
    values = node.value if isinstance(node.value, dict) else {}
    return next((values[key] for key in _VALUE_KEYS if key in values), node)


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
        TableRow(number, cells)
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


def read_workbook(source: Source) -> list[Grid]:
    import openpyxl

    archive = Archive(source)
    merges = _check_parts(archive, source)
    grids = []
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            book = openpyxl.load_workbook(io.BytesIO(source.data), read_only=True, data_only=True)
            parts = _sheet_parts(source) if merges else {}
            for sheet in book.worksheets:
                if sheet.sheet_state == "visible":
                    # Some programs record a wrong size, which would cut rows off.
                    sheet.reset_dimensions()
                    records = list(_sheet_rows(sheet.iter_rows(values_only=True), source.name))
                    _fill_merged(records, merges.get(parts.get(sheet.title, ""), []), source.name)
                    grids.append(Grid(source.name, records, sheet=sheet.title))
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever a damaged part provokes
        raise InputError(
            f"{source.name}: not a readable xlsx workbook ({error}). Save it again, or as CSV."
        ) from error
    return grids


def _check_parts(archive: Archive, source: Source) -> dict[str, list[bytes]]:
    """Apply the limits, which openpyxl lacks, and return each part's ranges of merged cells."""
    merges = {}
    rows = cells = 0
    for info in archive.members:
        part = archive.read(info)
        rows += part.count(b"</row>")
        cells += part.count(b"</c>")
        if b"mergeCell" in part:
            merges[info.filename] = _MERGED.findall(part)
        if b"<!ENTITY" in part:
            raise InputError(
                f"{source.name}: defines XML entities, which no spreadsheet does. Save it again."
            )
    limits.ROWS.check(rows - 1, source.name)
    limits.VALUES.check(cells, source.name)
    return merges


def _sheet_parts(source: Source) -> dict[str, str]:
    """Where each sheet lies in the zip. Reading row by row, openpyxl ignores merged cells."""
    from openpyxl.reader.workbook import WorkbookParser

    parser = WorkbookParser(zipfile.ZipFile(io.BytesIO(source.data)), "xl/workbook.xml")
    parser.parse()
    return {sheet.name: relation.target for sheet, relation in parser.find_sheets()}


def _fill_merged(records: list[TableRow], ranges: list[bytes], file: str) -> None:
    """Give a merged cell's value to each row that it covers."""
    from openpyxl.utils import range_boundaries

    lines = [record.line for record in records]
    covered = 0
    for cells in ranges:
        column, top, _, bottom = (edge or 0 for edge in range_boundaries(cells.decode()))
        first, end = bisect_left(lines, top), bisect_right(lines, bottom)
        covered += (end - first) * column
        limits.VALUES.check(covered, file)
        value = records[first].text(column - 1) if lines[first : first + 1] == [top] else ""
        for index in range(first + 1, end if value else 0):
            row = [*records[index].cells, *[""] * (column - len(records[index].cells))]
            row[column - 1] = value
            records[index] = TableRow(lines[index], row)


def _sheet_rows(rows: Iterable[tuple[object, ...]], file: str) -> Iterator[TableRow]:
    from openpyxl.utils.escape import unescape

    size = 0
    for number, values in enumerate(rows, start=1):
        if number > LAST_ROW_OF_EXCEL:
            raise limits.ROWS.exceeded(file)
        size += len(values)
        limits.VALUES.check(size, file)
        record = TableRow(number, [unescape(as_text(value)) for value in values])
        if record.width:
            yield record
