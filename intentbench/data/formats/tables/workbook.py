"""Excel workbooks: a grid for each visible sheet."""

import io
import re
import warnings
import zipfile
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator

from intentbench.core.errors import InputError
from intentbench.data.formats import limits
from intentbench.data.formats.archive import Archive
from intentbench.data.formats.source import Source
from intentbench.data.formats.tables.grid import Grid, Record, as_text

LAST_ROW_OF_EXCEL = 1_048_576

_MERGED = re.compile(rb"""mergeCell\s++ref=["']([A-Z]++\d++:[A-Z]++\d++)""")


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
                    records = list(_records(sheet.iter_rows(values_only=True), source.name))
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


def _fill_merged(records: list[Record], ranges: list[bytes], file: str) -> None:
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
            records[index] = Record(lines[index], row)


def _records(rows: Iterable[tuple[object, ...]], file: str) -> Iterator[Record]:
    from openpyxl.utils.escape import unescape

    size = 0
    for number, values in enumerate(rows, start=1):
        if number > LAST_ROW_OF_EXCEL:
            raise limits.ROWS.exceeded(file)
        size += len(values)
        limits.VALUES.check(size, file)
        record = Record(number, [unescape(as_text(value)) for value in values])
        if record.width:
            yield record
