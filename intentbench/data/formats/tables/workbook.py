"""Excel workbooks: a grid for each visible sheet."""

import io
import warnings
from collections.abc import Iterable, Iterator

from intentbench.data.formats import limits
from intentbench.data.formats.archive import Archive
from intentbench.data.formats.source import Source
from intentbench.data.formats.tables.grid import Grid, Record, as_text
from intentbench.errors import InputError

LAST_ROW_OF_EXCEL = 1_048_576


def read_workbook(source: Source) -> list[Grid]:
    import openpyxl

    _check_parts(source)
    grids = []
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            book = openpyxl.load_workbook(io.BytesIO(source.data), read_only=True, data_only=True)
            for sheet in book.worksheets:
                if sheet.sheet_state == "visible":
                    # Some programs record a wrong size, which would cut rows off.
                    sheet.reset_dimensions()
                    records = list(_records(sheet.iter_rows(values_only=True), source.name))
                    grids.append(Grid(source.name, records, sheet=sheet.title))
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever a damaged part provokes
        raise InputError(
            f"{source.name}: not a readable xlsx workbook ({error}). Save it again, or as CSV."
        ) from error
    return grids


def _check_parts(source: Source) -> None:
    """Apply the limits before openpyxl, which has none, unpacks anything."""
    archive = Archive(source)
    rows = cells = 0
    for info in archive.members:
        part = archive.read(info)
        rows += part.count(b"</row>")
        cells += part.count(b"</c>")
        if b"<!ENTITY" in part:
            raise InputError(
                f"{source.name}: defines XML entities, which no spreadsheet does. Save it again."
            )
    limits.ROWS.check(rows - 1, source.name)
    limits.VALUES.check(cells, source.name)


def _records(rows: Iterable[tuple[object, ...]], file: str) -> Iterator[Record]:
    size = 0
    for number, values in enumerate(rows, start=1):
        if number > LAST_ROW_OF_EXCEL:
            raise limits.ROWS.exceeded(file)
        size += len(values)
        limits.VALUES.check(size, file)
        record = Record(number, [as_text(value) for value in values])
        if record.width:
            yield record
