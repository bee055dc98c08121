"""The section on the papers: each table and figure, printed beside measured. It trains nothing.

A figure's point that is neither printed nor measured is left out.
"""

import re
import tomllib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from statistics import fmean
from typing import Literal

from intentbench.core.errors import IntentbenchError, UnavailableError
from intentbench.engine.evaluation import Trial
from intentbench.engine.recorded_runs import Recordings
from intentbench.jobs.papers.cells import Cell, PrintedTable
from intentbench.jobs.papers.measuring import (
    FEW_SHOT_TOLERANCE,
    TRAINING_TOLERANCE,
    JudgedCell,
    judge_cell,
    trials_of,
)
from intentbench.jobs.report.charts import Axis, Chart, Point, Series, percent_point
from intentbench.jobs.report.page import Section, fill
from intentbench.metrics.scores import SWEEP, score
from intentbench.registry.base import Entry, Names
from intentbench.registry.catalogue import Registry
from intentbench.registry.papers import TRAINING_MINUTES, Column
from intentbench.support.progress import track

FACETS = ("dataset", "train", "test", "metric")
MOST_COLUMNS = 7
UNAVAILABLE = "unavailable"

FIGURES = Path(__file__).with_name("figures.toml")
# A score that is the best over all thresholds has no threshold of its own. It is drawn at this
# place on the axis, with the systems spread this wide so that close scores do not hide each other.
BEST_THRESHOLD, ELBOW_ROOM = 1.15, 0.3
MOST_DIGITS = 4

Plot = tuple[Axis, Axis, list[Series]]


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

    @property
    def heading(self) -> str:
        """The citation up to its year, such as `Lee, Kim and Park 2026`, or else all of it."""
        found = re.match(r".+?\b\d{4}[a-z]?\)?(?=[,.:] )", self.citation)
        return found[0] if found else self.citation


def papers_section(
    registry: Registry, names: Collection[str] | None = None, anchor: str = "papers"
) -> Section:
    """The tables of the named papers, or of all, with each printed figure beside our own."""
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
    printed = [each for each in printed if names is None or each.name.partition("/")[0] in names]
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
        anchor,
        "The papers",
        papers=sorted(papers, key=lambda paper: -len(paper.tables)),
        missing=missing,
        status=status,
        least_tolerances=(TRAINING_TOLERANCE, FEW_SHOT_TOLERANCE),
        statuses=sum((each.statuses for each in tables), Counter[str]()),
    )


def status(cell: Cell) -> str:
    """The cell's outcome, or "unavailable" if it could not be judged."""
    return cell.outcome if isinstance(cell, JudgedCell) else UNAVAILABLE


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


class Figure(Entry):
    """An entry of figures.toml: how to redraw one of a paper's figures from one of its tables.

    `label` names the score, and `systems` picks rows of the table. `steps` are the numbers of
    novel intents to draw, and `also` names models to draw there that the paper does not have.
    """

    kind: Literal["ranking", "training-time", "threshold-sweep", "novel-intents"]
    title: str
    caption: str
    table: str
    column: Column
    label: str
    systems: Names = ()
    steps: tuple[int, ...] = ()
    also: Names = ()


def printed_digits(column: Sequence[Cell]) -> int:
    """How many decimals a paper prints in a column. The entry has lost the trailing zeros."""
    figures = [cell.printed for cell in column]
    exact = (n for n in range(1, MOST_DIGITS) if all(round(each, n) == each for each in figures))
    return next(exact, MOST_DIGITS)


def redraw_figures(
    tables: Mapping[str, tuple[PrintedTable, Sequence[Cell]]],
) -> defaultdict[str, list[Chart]]:
    """Each paper's charts, from its tables and their judged cells."""
    charts = defaultdict(list)
    for name, fields in tomllib.loads(FIGURES.read_text(encoding="utf-8")).items():
        figure = Figure.model_validate(fields)
        paper, _, number = name.partition("/")
        if figure.table in tables:
            redrawing = _Redrawing(figure, *tables[figure.table])
            charts[paper].append(redrawing.chart(f"{paper}-figure-{number}"))
    return charts


@dataclass(frozen=True)
class _Redrawing:
    """One figure with its table's judged cells. It has a method for each kind of figure."""

    figure: Figure
    table: PrintedTable
    judged: Sequence[Cell]

    def chart(self, name: str) -> Chart:
        plot = {
            "ranking": self._ranking,
            "training-time": self._training_time,
            "threshold-sweep": self._threshold_sweep,
            "novel-intents": self._novel_intents,
        }[self.figure.kind]
        x, y, series = plot()
        return Chart(name, self.figure.title, self._caption(series), x, y, series)

    def _caption(self, series: Sequence[Series]) -> str:
        cells = self._cells()
        drawn = {each.name for each in series if each.points and not each.printed}
        absent = [c.system for c in cells if _measured(c) is None and c.system not in drawn]
        stand_ins = [c.system for c in cells if c.system not in absent and self.table.stand_in(c)]
        remarks = {"Not measured:": absent, "Measured with a stand-in:": stand_ins}
        sentences = [f"{what} {', '.join(names)}." for what, names in remarks.items() if names]
        return " ".join([self.figure.caption, *sentences])

    def _ranking(self) -> Plot:
        cells = list(enumerate(sorted(self._cells(), key=lambda cell: cell.printed)))
        printed = [Point(cell.printed, rank) for rank, cell in cells]
        measured = [Point(x, rank) for rank, cell in cells if (x := _measured(cell)) is not None]
        systems = Axis("System", names={rank: cell.system for rank, cell in cells})
        series = [Series("", printed, printed=True), Series("", measured, joined=False)]
        return self._score_axis(), systems, series

    def _training_time(self) -> Plot:
        series: list[Series] = []
        for cell, time in zip(self._cells(), self._cells(TRAINING_MINUTES), strict=True):
            series += _both(cell, time.printed, _measured(time) or None)
        digits = printed_digits(self._cells(TRAINING_MINUTES))
        return Axis("Training time (minutes)", log=True, digits=digits), self._score_axis(), series

    def _threshold_sweep(self) -> Plot:
        metric, _, threshold = self.figure.column.metric.removeprefix("max_").partition("@")
        at = float(threshold or BEST_THRESHOLD)
        series = []
        cells = self._cells()
        for index, cell in enumerate(cells):
            if _measured(cell) is not None:
                trials = trials_of(self.table, cell)
                line = [point for each in SWEEP for point in _mean(each, trials, metric, each)]
                series.append(Series(cell.system, line))
            nudge = 0 if threshold else ELBOW_ROOM * ((index + 0.5) / len(cells) - 0.5)
            marks = _both(cell, at, None if threshold else at)
            series += [replace(each, nudge=nudge) for each in marks]
        names = {at: "best"} | {each: f"{each:g}" for each in SWEEP}
        return Axis("Threshold", names=names), self._score_axis(), series

    def _novel_intents(self) -> Plot:
        first, *_, whole = self.figure.steps
        series = []
        cells = self._cells()
        for cell in cells:
            system = self.table.system(cell)
            line = self._growth(system.model, cell) if system else []
            printed, last = _both(cell, whole, whole)
            line += [point for point in last.points if point.x not in {each.x for each in line}]
            series += [Series(cell.system, line), printed]
        series += [
            Series(f"{model} (not in the paper)", self._growth(model, cells[0]))
            for model in self.figure.also
        ]
        names = {float(count): str(count) for count in self.figure.steps}
        novel = Axis("Novel intents", names=names, limits=(0, whole + first))
        return novel, self._score_axis(), series

    def _growth(self, model: str, cell: Cell) -> list[Point]:
        split = self.table.split(cell)
        points: list[Point] = []
        for count in self.figure.steps:
            step = split._replace(train=f"{split.train}-novel-{count}")
            points += _mean(
                count, Recordings(self.table.registry, model, step).trials(), cell.metric
            )
        return points

    def _score_axis(self) -> Axis:
        return Axis(self.figure.label, digits=printed_digits(self._cells()))

    def _cells(self, metric: str | None = None) -> list[Cell]:
        wanted = self.figure.column.model_dump() | ({"metric": metric} if metric else {})
        return [
            cell
            for cell in self.judged
            if wanted.items() <= vars(cell).items()
            and cell.system in (self.figure.systems or [cell.system])
        ]


def _both(cell: Cell, printed_at: float, measured_at: float | None) -> tuple[Series, Series]:
    """Two series of one point each: the cell's printed figure, and its measured one."""
    printed = Series(cell.system, [Point(printed_at, cell.printed)], printed=True, joined=False)
    figure = _measured(cell)
    points = [] if figure is None or measured_at is None else [Point(measured_at, figure)]
    return printed, replace(printed, points=points, printed=False)


def _measured(cell: Cell) -> float | None:
    return cell.measured if isinstance(cell, JudgedCell) else None


def _mean(x: float, trials: Sequence[Trial], metric: str, threshold: float = 0) -> Iterator[Point]:
    """A point at `x` with the metric's mean over the trials, or none if no trial gives it."""
    scores = [score(trial.answers, threshold)[metric] for trial in trials]
    if given := [each for each in scores if each is not None]:
        yield percent_point(x, fmean(given))
