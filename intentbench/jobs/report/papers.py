"""The section for a researcher: each paper's tables and figures. It trains nothing."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter

from intentbench.core.errors import IntentbenchError, UnavailableError
from intentbench.jobs.papers.cells import Cell, PrintedTable
from intentbench.jobs.papers.judging import JudgedCell, judge_cell
from intentbench.jobs.report.charts import Chart
from intentbench.jobs.report.figures import redraw_figures
from intentbench.jobs.report.page import Section, fill
from intentbench.registry.catalogue import Registry
from intentbench.support.progress import track

FACETS = ("dataset", "train", "test", "metric")
MOST_COLUMNS = 7
UNAVAILABLE = "unavailable"


@dataclass(frozen=True)
class Panel:
    """As many of a table's columns as fit a page. `shared` is what they all have in common."""

    shared: dict[str, str]
    headers: list[list[str]]
    rows: dict[str, list[Cell]]


@dataclass(frozen=True)
class ShownTable:
    """A cell whose data or model cannot be had stays a plain `Cell`."""

    printed: PrintedTable
    cells: Sequence[Cell]

    @property
    def statuses(self) -> Counter[str]:
        return Counter(map(status, self.cells))

    @property
    def notes(self) -> list[str]:
        """A cell points to its notes by their positions here."""
        return list(dict.fromkeys(note for cell in self.cells for note in notes_on(cell)))

    @property
    def panels(self) -> list[Panel]:
        groups = [self.cells] if self.cells else []
        for facet in ("dataset", "test"):
            if max(map(len, groups), default=0) > MOST_COLUMNS * len(self.printed.entry.printed):
                groups = [part for group in groups for part in _parted(group, facet)]
        return [_panel(group) for group in groups]


@dataclass(frozen=True)
class ShownPaper:
    name: str
    citation: str
    tables: Sequence[ShownTable]
    figures: Sequence[Chart]


def papers_section(registry: Registry) -> Section:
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
        notes_on=notes_on,
    )


def status(cell: Cell) -> str:
    return cell.status if isinstance(cell, JudgedCell) else UNAVAILABLE


def notes_on(cell: Cell) -> list[str]:
    """Sentence by sentence, since cells share them. Only a figure of ours needs any."""
    if not isinstance(cell, JudgedCell) or not cell.note:
        return []
    if cell.measured is None and cell.corrected is None:
        return []
    return re.split(r"(?<=\.) (?=[A-Z])", cell.note)


def _parted(cells: Sequence[Cell], facet: str) -> list[list[Cell]]:
    values = dict.fromkeys(getattr(cell, facet) for cell in cells)
    return [[cell for cell in cells if getattr(cell, facet) == value] for value in values]


def _panel(cells: Sequence[Cell]) -> Panel:
    rows = {system: list(row) for system, row in groupby(cells, attrgetter("system"))}
    first = rows[cells[0].system]
    varying = [facet for facet in FACETS if len(_parted(first, facet)) > 1] or ["dataset"]
    return Panel(
        shared={facet: getattr(first[0], facet) for facet in FACETS if facet not in varying},
        headers=[[getattr(cell, facet) for facet in varying] for cell in first],
        rows=rows,
    )
