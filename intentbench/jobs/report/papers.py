"""The section on the papers: each table and figure, printed beside measured. It trains nothing."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter

from intentbench.core.errors import IntentbenchError, UnavailableError
from intentbench.jobs.papers.cells import Cell, PrintedTable
from intentbench.jobs.papers.judging import (
    FEW_SHOT_TOLERANCE,
    TRAINING_TOLERANCE,
    JudgedCell,
    judge_cell,
)
from intentbench.jobs.report.charts import Chart
from intentbench.jobs.report.figures import printed_digits, redraw_figures
from intentbench.jobs.report.page import Section, fill
from intentbench.registry.catalogue import Registry
from intentbench.support.progress import track

FACETS = ("dataset", "train", "test", "metric")
MOST_COLUMNS = 7
UNAVAILABLE = "unavailable"


@dataclass(frozen=True)
class PanelRow:
    """One system's cells in a panel, and the notes on them that other rows do not all share.

    Each note comes with the positions of the cells that it is about.
    """

    system: str
    cells: Sequence[Cell]
    notes: dict[str, list[int]]


@dataclass(frozen=True)
class Panel:
    """As many of a table's columns as fit across a page.

    `shared` is what the columns have in common, `digits` the decimals that each is printed
    with, and `notes` are about every cell.
    """

    shared: dict[str, str]
    headers: list[list[str]]
    digits: Sequence[int]
    rows: Sequence[PanelRow]
    notes: Sequence[str]


@dataclass(frozen=True)
class ShownTable:
    """A paper's table with its judged cells. One whose data cannot be had stays a plain `Cell`."""

    printed: PrintedTable
    cells: Sequence[Cell]

    @property
    def statuses(self) -> Counter[str]:
        return Counter(map(status, self.cells))

    @property
    def panels(self) -> list[Panel]:
        """The table, cut into parts by dataset and then by the rest until each is narrow enough."""
        groups = [self.cells] if self.cells else []
        for facet in ("dataset", "test", "train", "metric"):
            if max(map(len, groups), default=0) > MOST_COLUMNS * len(self.printed.entry.printed):
                groups = [part for group in groups for part in _parted(group, facet)]
        return [_panel(group) for group in groups]


@dataclass(frozen=True)
class ShownPaper:
    """A paper with its tables and its redrawn figures."""

    name: str
    citation: str
    tables: Sequence[ShownTable]
    figures: Sequence[Chart]


def papers_section(registry: Registry) -> Section:
    """Every table in the registry, with each printed figure beside our measurement."""
    missing: dict[str, str] = {}

    def judged(table: PrintedTable, cell: Cell) -> Cell:
        try:
            return judge_cell(table, cell)
        except UnavailableError as error:
            # One message for each download; its later sentences name the file.
            missing.setdefault(str(error).partition(". ")[0], str(error))
        except IntentbenchError as error:
            # A project's broken table must not cost it the rest of the page.
            if table.is_bundled:
                raise
            missing.setdefault(str(error), f"{table.name}: {error}")
        return cell

    printed = [PrintedTable(registry, name) for name in registry.tables]
    tables = [
        ShownTable(table, [judged(table, cell) for cell in table.cells])
        for table in track(printed, "Rescoring the papers", len(printed))
    ]
    figures = redraw_figures({each.printed.name: (each.printed, each.cells) for each in tables})
    papers = [
        ShownPaper(name, paper.citation, own, figures[name])
        for name, paper in registry.papers.items()
        if (own := [each for each in tables if each.printed.paper is paper])
    ]
    return fill(
        "papers.html",
        "papers",
        "The papers",
        papers=sorted(papers, key=lambda paper: -len(paper.tables)),
        missing=missing,
        status=status,
        least_tolerances=(TRAINING_TOLERANCE, FEW_SHOT_TOLERANCE),
        statuses=sum((each.statuses for each in tables), Counter[str]()),
    )


def status(cell: Cell) -> str:
    """The cell's status, or "unavailable" if it could not be judged."""
    return cell.status if isinstance(cell, JudgedCell) else UNAVAILABLE


def _has_our_figure(cell: Cell) -> bool:
    return isinstance(cell, JudgedCell) and (cell.measured, cell.corrected) != (None, None)


def _notes_on(cell: Cell) -> list[str]:
    """The cell's note, sentence by sentence, since cells share some of their sentences."""
    if isinstance(cell, JudgedCell) and cell.note:
        return re.split(r"(?<=\.) (?=[A-Z])", cell.note)
    return []


def _parted(cells: Sequence[Cell], facet: str) -> list[list[Cell]]:
    values = dict.fromkeys(getattr(cell, facet) for cell in cells)
    return [[cell for cell in cells if getattr(cell, facet) == value] for value in values]


def _panel(cells: Sequence[Cell]) -> Panel:
    rows = {system: list(row) for system, row in groupby(cells, attrgetter("system"))}
    first = rows[cells[0].system]
    varying = [facet for facet in FACETS if len(_parted(first, facet)) > 1] or ["dataset"]
    notes = list(map(_notes_on, cells))
    common = [sentence for sentence in notes[0] if all(sentence in each for each in notes)]
    return Panel(
        shared={facet: getattr(first[0], facet) for facet in FACETS if facet not in varying},
        headers=[[getattr(cell, facet) for facet in varying] for cell in first],
        digits=[printed_digits(column) for column in zip(*rows.values(), strict=True)],
        rows=[_row(system, row, common) for system, row in rows.items()],
        notes=common,
    )


def _row(system: str, cells: Sequence[Cell], common: Sequence[str]) -> PanelRow:
    """The row, in which the sentences that are about the same cells make one note."""
    about: dict[str, list[int]] = defaultdict(list)
    for position, cell in enumerate(cells):
        for sentence in _notes_on(cell):
            if sentence not in common and _has_our_figure(cell):
                about[sentence].append(position)
    notes: dict[tuple[int, ...], list[str]] = defaultdict(list)
    for sentence, positions in about.items():
        notes[tuple(positions)].append(sentence)
    return PanelRow(system, cells, {" ".join(note): list(at) for at, note in notes.items()})
