"""Plain, Markdown, LaTeX and CSV tables, in which users' text is never taken for markup."""

import csv
import io
import re
import shutil
import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from itertools import zip_longest
from operator import attrgetter

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text
from tabulate import tabulate

from intentbench.core.errors import escaped
from intentbench.data.formats.tables.grid import spreadsheet_safe

Value = str | float | None
# A table's headers, and its rows.
TextTable = tuple[list[str], list[list[str]]]

GAP = "  "
LONGEST_WHOLE_WORD = 30

_NUMBER = re.compile(r"\*?-?[\d.,]+( ± [\d.]+|-[\d.]+| m?s|( \+ [\d,]+)+)?%?|-?")
HEADERS = ("case", "measured", "expected", "status")
# The most room that these columns keep on every line. A longer value borrows from its case's name.
USUAL_EXPECTED, USUAL_STATUS = len(">= 90.00 on 1,000 rows"), len("reproduced")


class TableFormat(StrEnum):
    PLAIN = "plain"
    MARKDOWN = "markdown"
    LATEX = "latex"
    CSV = "csv"


def render(
    headers: Sequence[str], rows: Sequence[Sequence[Value]], style: TableFormat = TableFormat.PLAIN
) -> str:
    """The table as text. Floats get two decimals, except in CSV, which keeps every digit."""
    if style is TableFormat.CSV:
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(
            [spreadsheet_safe(value) if isinstance(value, str) else value for value in row]
            for row in [headers, *rows]
        )
        return text.getvalue().removesuffix("\n")
    escape = markdown_safe if style is TableFormat.MARKDOWN else terminal_safe
    shown = [[escape(_as_text(value)) for value in row] for row in rows]
    alignment = [
        "right" if all(_NUMBER.fullmatch(value) for value in column) else "left"
        for column in zip(*shown, strict=True)
    ]
    titles = [escape(header) for header in headers]
    if style is TableFormat.PLAIN:
        return _fitted(titles, shown, alignment or ["left"] * len(titles))
    layout = "pipe" if style is TableFormat.MARKDOWN else "latex_booktabs"
    table = tabulate(shown, titles, tablefmt=layout, colalign=alignment, disable_numparse=True)
    # LaTeX would take a row's opening bracket or star for an argument of the line break above.
    return re.sub(r"(?m)^ +(?=[\[*])", r"\g<0>{}", table) if style is TableFormat.LATEX else table


def terminal_safe(text: str) -> str:
    """`text` on one line, without direction marks, and with control characters spelt out."""
    return escaped(re.sub(r"[\t-\r\x85\u2028-\u202e\u2066-\u2069]+", " ", text))


def markdown_safe(text: str) -> str:
    """`text` on one line, with all that Markdown would interpret escaped."""
    # An underscore within a word is never emphasis.
    special = r"[\\`*\[\]<>|~&$#@]|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(special, r"\\\g<0>", terminal_safe(text))


def _as_text(value: Value) -> str:
    if value is None:
        return "-"
    return f"{value:.2f}" if isinstance(value, float) else str(value)


def _fitted(titles: Sequence[str], rows: Sequence[Sequence[str]], alignment: Sequence[str]) -> str:
    """A plain table at the terminal's width. Columns that do not fit go in a second one below."""
    room = shutil.get_terminal_size().columns
    columns = [
        _Column(title, cells, side == "right")
        for title, side, *cells in zip(titles, alignment, *rows, strict=True)
    ]
    panels = [columns[:2]]
    for column in columns[2:]:
        if _span([*panels[-1], column], attrgetter("narrowest")) <= room:
            panels[-1].append(column)
        else:
            panels.append([columns[0], column])
    return "\n\n".join(_panel(panel, room) for panel in panels)


@dataclass(frozen=True)
class _Column:
    """A column of a plain table. Its widths count a wide character, such as Chinese, as two."""

    title: str
    cells: Sequence[str]
    is_numeric: bool

    @cached_property
    def widest(self) -> int:
        return max(map(cell_len, [self.title, *self.cells]))

    @cached_property
    def narrowest(self) -> int:
        words = self.cells if self.is_numeric else " ".join(self.cells).split()
        return min(LONGEST_WHOLE_WORD, max(map(cell_len, ["", *self.title.split(), *words])))

    def padded(self, text: str, width: int) -> str:
        padding = " " * (width - cell_len(text))
        return padding + text if self.is_numeric else text + padding


def _span(columns: Sequence[_Column], width: Callable[[_Column], int]) -> int:
    return sum(map(width, columns)) + len(GAP) * (len(columns) - 1)


def _panel(columns: Sequence[_Column], room: int) -> str:
    spare = room - _span(columns, attrgetter("narrowest"))
    widths = [column.narrowest for column in columns]
    # The columns that need least to stay on one line are served first.
    for index in sorted(range(len(columns)), key=lambda i: columns[i].widest - widths[i]):
        given = max(0, min(spare, columns[index].widest - widths[index]))
        widths[index] += given
        spare -= given
    console = Console()
    titles, *rows = zip(*([column.title, *column.cells] for column in columns), strict=True)
    lines = []
    for row in (titles, ["-" * width for width in widths], *rows):
        wrapped = [
            [text] if cell_len(text) <= width else map(str, Text(text).wrap(console, width))
            for text, width in zip(row, widths, strict=True)
        ]
        for pieces in zip_longest(*wrapped, fillvalue=""):
            cells = map(_Column.padded, columns, map(str.rstrip, pieces), widths)
            lines.append(GAP.join(cells).rstrip())
    return "\n".join(lines)


def cases_table(rows: Sequence[Sequence[str]]) -> str:
    """A line for each case, in the order of `HEADERS`.

    No name or figure is broken in two: a name that leaves no room goes on the line above.
    """
    cells = [list(map(terminal_safe, row)) for row in (HEADERS, *rows)]
    expected_width = max(len(row[2]) for row in cells if len(row[2]) <= USUAL_EXPECTED)
    status_width = max(len(row[3]) for row in cells if len(row[3]) <= USUAL_STATUS)
    parts = []
    for name, measured, expected, status in cells:
        padded = expected.ljust(expected_width - max(0, len(status) - status_width))
        parts.append((name, GAP.join([measured, padded, status.ljust(status_width)])))
    needed = max(cell_len(name + GAP + results) for name, results in parts)
    room = min(needed, shutil.get_terminal_size().columns)
    header, *lines = (line.rstrip() for each in parts for line in _lines(*each, room))
    return "\n".join([header, "-" * room, *lines])


def _lines(name: str, results: str, room: int) -> Iterator[str]:
    spare = room - cell_len(results)
    if cell_len(name + GAP) <= spare:
        yield name + " " * (spare - cell_len(name)) + results
    elif spare >= len(GAP):
        yield from (name, " " * spare + results)
    else:
        yield name
        yield from textwrap.wrap(results, room, initial_indent=GAP, subsequent_indent=GAP)
