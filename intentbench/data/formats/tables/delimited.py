"""CSV and TSV, with whichever separator the file uses."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

from intentbench.core.errors import InputError
from intentbench.data.formats import limits
from intentbench.data.formats.source import Source
from intentbench.data.formats.tables import headers
from intentbench.data.formats.tables.formulas import unescaped
from intentbench.data.formats.tables.grid import Grid, Record

# Rarest in text first, since the first wins a tie.
SEPARATORS = "\t;|,"
LINES_SAMPLED = 500
LONGEST_LINE = 1_000_000

_EXCEL_HINT = re.compile(r'"?sep=([^\w"\s]|\t)"?\W*', re.IGNORECASE)


def read_delimited(source: Source, separator: str | None = None) -> list[Grid]:
    lines = source.lines
    if max(map(len, lines)) > LONGEST_LINE:
        longest = max(range(len(lines)), key=lambda index: len(lines[index]))
        raise limits.LENGTH.exceeded(f"{source.name}:{longest + 1}")
    if hint := _EXCEL_HINT.fullmatch(lines[0]):
        separator, lines = hint[1], ["", *lines[1:]]
    separator = separator or max(SEPARATORS, key=lambda candidate: _fit(lines, candidate))
    source.check_value_count(separator)
    # Most programs that write TSV quote nothing, so a quote may be part of the text.
    literal_quotes = separator == "\t" and not _is_quoted_tsv(lines)
    records = list(_records(lines, separator, source.name, literal_quotes=literal_quotes))
    return [Grid(source.name, records, separator=separator, lines=lines)]


def opens_with_header(source: Source) -> bool:
    first_line = source.text[: limits.LENGTH.most].partition("\n")[0]
    return any(_fit([first_line], separator)[0] for separator in SEPARATORS)


def has_columns(source: Source, names: Sequence[str]) -> bool:
    top = source.text[: limits.LENGTH.most].split("\n")[: headers.ROWS_SEARCHED]
    return any(headers.includes(re.split(f"[{SEPARATORS}]", line), names) for line in top)


def _records(
    lines: list[str], separator: str, file: str, *, literal_quotes: bool
) -> Iterator[Record]:
    reader = csv.reader(
        (f"{line}\n" for line in lines),
        delimiter=separator,
        quoting=csv.QUOTE_NONE if literal_quotes else csv.QUOTE_MINIMAL,
        skipinitialspace=True,
        strict=True,
    )
    line = 1
    try:
        for cells in reader:
            if any(cells[limits.COLUMNS.most :]):
                raise limits.COLUMNS.exceeded(f"{file}:{line}")
            if "".join(cells).strip():
                yield Record(line, [unescaped(cell) for cell in cells])
            line = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise limits.LENGTH.exceeded(f"{file}:{line}") from error
        raise InputError(
            f"{file}:{line}: a quote opens a cell, but does not close at the cell's end. Put "
            'the whole cell in quotes, and double each quote inside it: "say ""hi"" now".'
        ) from error


def _is_quoted_tsv(lines: list[str]) -> bool:
    """Whether the quotes pair up, with no pair that swallows whole rows."""
    try:
        for cells in csv.reader((f"{line}\n" for line in lines), delimiter="\t", strict=True):
            if any("\t" in cell and "\n" in cell for cell in cells):
                return False
    except csv.Error:
        return False
    return True


def _fit(lines: list[str], separator: str) -> tuple[bool, int]:
    """Whether `separator` reveals a known header, and how many rows it splits alike."""
    rows: list[list[str]] = []
    sample = (line[: limits.LENGTH.most] for line in islice(filter(None, lines), LINES_SAMPLED))
    with suppress(csv.Error):
        rows.extend(csv.reader(sample, delimiter=separator, skipinitialspace=True))
    has_header = any(map(headers.names_text_and_intent, rows[: headers.ROWS_SEARCHED]))
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return has_header, max(widths.values(), default=0)
