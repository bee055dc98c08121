"""A table's cells as text, whatever kind of file they came from."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple, Self

from intentbench.data.formats import limits

Cell = str | None  # None is an explicit null, which only JSON and Parquet have
# Apostrophes are skipped over, so that text which already starts with one gets another.
_FORMULA = re.compile(r"'*+[\t\r]|['\s]*+[=+\-@]")


class Nested(str):
    """A list or object in a cell. It acts as an empty string, but keeps its plain `values`."""

    __slots__ = ("values",)
    # Each plain value with its line (0 for the row's), or None if there are deeper ones.
    values: Sequence[tuple[str, int]] | None

    def __new__(cls, values: Sequence[tuple[str, int]] | None) -> Self:
        cell = super().__new__(cls)
        cell.values = values
        return cell


class TableRow(NamedTuple):
    line: int
    cells: Sequence[Cell]
    cell_lines: Sequence[int] = ()  # in indented JSON, each cell has a line of its own

    def text(self, column: int | None) -> str:
        """A cell, trimmed. One that is null or missing is empty."""
        if column is None or column >= len(self.cells):
            return ""
        return (self.cells[column] or "").strip()

    def is_null(self, column: int) -> bool:
        return column < len(self.cells) and self.cells[column] is None

    def line_of(self, column: int) -> int:
        return self.cell_lines[column] if column < len(self.cell_lines) else self.line

    @property
    def width(self) -> int:
        """The number of cells up to the last one that is filled."""
        width = len(self.cells)
        while width and not self.text(width - 1):
            width -= 1
        return width

    def texts(self) -> list[str]:
        """The trimmed cells, up to the last filled one, or to just past the limit on columns."""
        return [self.text(column) for column in range(min(self.width, limits.COLUMNS.most + 1))]


@dataclass
class Grid:
    file: str
    rows: list[TableRow]  # without the blank ones
    names: list[str] | None = None  # set when the format itself names the columns
    sheet: str = ""
    separator: str = ""
    lines: Sequence[str] = ()  # of a delimited file, as written

    @property
    def place(self) -> str:
        return f'{self.file} (sheet "{self.sheet}")' if self.sheet else self.file


def is_missing(value: object) -> bool:
    """An empty cell of a DataFrame is None, NaN, or pandas's NA or NaT."""
    is_nan = isinstance(value, Real) and not isinstance(value, int) and math.isnan(value)
    return value is None or is_nan or type(value).__name__ in ("NAType", "NaTType")


def as_text(value: object) -> str:
    """A typed cell as a spreadsheet shows it."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return str(value)


def spreadsheet_safe(cell: str) -> str:
    """The cell, behind an apostrophe if it starts as a formula does: with `=`, `+`, `-` or `@`."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def unescaped(cell: str) -> str:
    """The inverse of `spreadsheet_safe`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell
