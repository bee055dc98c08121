"""The table of cases that closes a benchmark run."""

import shutil
import textwrap
from collections.abc import Iterator, Sequence

from rich.cells import cell_len

from intentbench.render.tables import GAP, terminal_safe

HEADERS = ("case", "measured", "expected", "status")
# The most room that these columns keep on every line. A longer value borrows from its case's name.
USUAL_EXPECTED, USUAL_STATUS = len(">= 90.00 on 1,000 rows"), len("reproduced")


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
