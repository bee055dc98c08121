"""A table as text: one cell to a line, or in a grid as a paper would print it."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import groupby
from operator import attrgetter

from tabulate import LATEX_ESCAPE_RULES, tabulate

from intentbench.jobs.papers.measuring import AddedCell, JudgedCell
from intentbench.registry.papers import TRAINING_MINUTES
from intentbench.render.tables import TableFormat, Value, markdown_safe, render, terminal_safe
from intentbench.render.text import wrapped

TRAINED = ("reproduced", "differs", "stand-in")
FACETS = ("dataset", "train", "test", "metric")
CELL_COLUMNS = ("system", *FACETS, "printed", "measured", "status")
LEAST_IS_BEST = (TRAINING_MINUTES, "calibration_error")
PRINTED, STAND_IN = "†", "‡"
MARKS = {
    PRINTED: "Not measured here: the paper's figure, with any erratum corrected.",
    STAND_IN: "Measured with a stand-in.",
}
# A bracket or star that opens a row would be taken for an argument of the line break above it.
_LATEX = str.maketrans(
    LATEX_ESCAPE_RULES
    | {"|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}", "±": r"$\pm$"}
    | {PRINTED: r"\dag{}", STAND_IN: r"\ddag{}"}
)


def cells_text(cells: Sequence[JudgedCell], style: TableFormat) -> str:
    if style is not TableFormat.PLAIN:
        return render(CELL_COLUMNS, _rows(cells, CELL_COLUMNS), style)
    # A table for each metric, under what all its cells share, fits a terminal.
    tables = []
    for metric in dict.fromkeys(cell.metric for cell in cells):
        alike = [cell for cell in cells if cell.metric == metric]
        shared = [each for each in CELL_COLUMNS[:5] if len(set(map(attrgetter(each), alike))) == 1]
        columns = [each for each in CELL_COLUMNS if each not in shared]
        first = alike[0]
        title = "; ".join([first.table, *(f"{each}: {getattr(first, each)}" for each in shared)])
        tables += [wrapped(title), render(columns, _rows(alike, columns))]
    return "\n".join(["\n\n".join(tables), *map(wrapped, _footnotes(cells))])


def _rows(cells: Sequence[JudgedCell], columns: Sequence[str]) -> list[tuple[Value, ...]]:
    fields = ("outcome" if each == "status" else each for each in columns)
    return list(map(attrgetter(*fields), cells))


def _footnotes(cells: Sequence[JudgedCell]) -> list[str]:
    notes = filter(None, dict.fromkeys(map(_note, cells)))
    lines = [f"{_cells_with(note, cells)}: {note}" for note in notes]
    if any(cell.measured is not None and cell.status in TRAINED for cell in cells):
        lines.append(
            "The paper's trained rows come from recorded runs. To check that today's code still "
            "gives them: pytest -m benchmark"
        )
    command = f'pytest -m benchmark --ib-tier full -k "{cells[0].table}-"' if cells else ""
    if costs := [cell.estimated_minutes for cell in cells if cell.estimated_minutes]:
        lines.append(
            f"A cell that is not run takes an estimated {min(costs):,.0f} to {max(costs):,.0f} "
            f"minutes on two cores; --json gives each. To run them: {command}"
        )
    elif any(cell.status == "not-run" and cell.printed is not None for cell in cells):
        lines.append(f"To run the cells that are not run: {command}")
    return ["", *lines] if lines else []


def _note(cell: JudgedCell) -> str:
    if cell.corrected is not None:
        return f"{cell.note} It should be {cell.corrected:g}."
    return "" if cell.measured is None else cell.note


def _cells_with(note: str, cells: Sequence[JudgedCell]) -> str:
    """Names each cell that has the note, as shortly as it can without naming one that has not."""
    others = {cell.place for cell in cells if _note(cell) != note}
    under = Counter(place[:size] for place in others for size in (2, 3, 4))
    names = []
    for place in (cell.place for cell in cells if _note(cell) == note):
        # A place is among the others too if it has a second metric, such as a time.
        size = next(size for size in (2, 3, 4) if under[place[:size]] == (place in others))
        names.append(f"{place[0]} on {'/'.join(place[1:size])}")
    return ", ".join(dict.fromkeys(names))


class GridFormat(StrEnum):
    MARKDOWN = "markdown"
    LATEX = "latex"


@dataclass(frozen=True)
class _Text:
    text: str
    bold: bool = False


def grid(cells: Sequence[JudgedCell], style: GridFormat) -> str:
    """`cells` are whole rows, as `intentbench.table` gives them."""
    rows = [list(row) for _, row in groupby(cells, lambda cell: (cell.system, type(cell)))]
    if not rows:
        return ""
    first = rows[0]
    varying = [facet for facet in FACETS if len({getattr(cell, facet) for cell in first}) > 1]
    varying = varying or ["dataset"]
    headers = ["System", *(" ".join(getattr(cell, facet) for facet in varying) for cell in first)]
    # As precise as the paper is.
    is_fine = any(cell.printed and round(cell.printed, 1) != cell.printed for cell in cells)
    columns = [_column(column, 2 if is_fine else 1) for column in zip(*rows, strict=True)]
    body = [list(row) for row in zip(_names(rows), *columns, strict=True)]
    shared = [f"{facet}: {getattr(first[0], facet)}" for facet in FACETS if facet not in varying]
    caption = " ".join(["; ".join([f"Table {first[0].table}", *shared]) + ".", *_legend(cells)])
    write = _markdown if style is GridFormat.MARKDOWN else _latex
    return write([list(map(_Text, headers)), *body], caption)


def _names(rows: Sequence[Sequence[JudgedCell]]) -> list[_Text]:
    names = [cell.system for cell, *_ in rows]
    return [
        _Text(f"{name} (added)" if names.count(name) > 1 and isinstance(cell, AddedCell) else name)
        for name, (cell, *_) in zip(names, rows, strict=True)
    ]


def _column(cells: Sequence[JudgedCell], digits: int) -> list[_Text]:
    """Figures that read alike are equally the best."""
    metric = cells[0].metric.partition("@")[0]
    digits = 2 if metric == TRAINING_MINUTES else digits
    figures = [None if (each := _figure(cell)) is None else round(each, digits) for cell in cells]
    choose = min if metric in LEAST_IS_BEST else max
    best = choose((each for each in figures if each is not None), default=None)
    return [
        _Text("-") if figure is None else _Text(_shown(cell, figure, digits), figure == best)
        for cell, figure in zip(cells, figures, strict=True)
    ]


def _figure(cell: JudgedCell) -> float | None:
    known = (cell.measured, cell.corrected, cell.printed)
    return next((each for each in known if each is not None and math.isfinite(each)), None)


def _shown(cell: JudgedCell, figure: float, digits: int) -> str:
    spread = "" if cell.spread is None else f" ± {cell.spread:.{digits}f}"
    return f"{figure:.{digits}f}{spread}{_mark(cell)}"


def _mark(cell: JudgedCell) -> str:
    if cell.measured is None:
        return "" if _figure(cell) is None else PRINTED
    return STAND_IN if cell.stand_in else ""


def _legend(cells: Sequence[JudgedCell]) -> list[str]:
    sentences = ["The best of each column is in bold."]
    if seeds := sorted({cell.seeds for cell in cells if cell.spread is not None}):
        counts = " or ".join(map(str, seeds))
        sentences.append(f"A figure with ± is the mean and standard deviation over {counts} seeds.")
    if any(cell.metric == TRAINING_MINUTES for cell in cells):
        sentences.append("Times come from different hardware.")
    used = set(map(_mark, cells))
    return sentences + [f"{mark} {meaning}" for mark, meaning in MARKS.items() if mark in used]


def _markdown(rows: Sequence[Sequence[_Text]], caption: str) -> str:
    headers, *body = _written(rows, markdown_safe, "**{}**")
    alignment = ["left", *["right"] * (len(headers) - 1)]
    table = tabulate(body, headers, tablefmt="pipe", colalign=alignment, disable_numparse=True)
    return f"{table}\n\n{markdown_safe(caption)}"


def _latex(rows: Sequence[Sequence[_Text]], caption: str) -> str:
    header, *body = (
        " & ".join(row) + r" \\" for row in _written(rows, _latex_safe, r"\textbf{{{}}}")
    )
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\begin{{tabular}}{{l{'r' * (len(rows[0]) - 1)}}}",
        *(r"\toprule", header, r"\midrule", *body, r"\bottomrule"),
        r"\end{tabular}",
        rf"\caption{{{_latex_safe(caption)}}}",
        r"\end{table}",
    ]
    return "\n".join(lines)


def _latex_safe(text: str) -> str:
    return terminal_safe(text).translate(_LATEX)


def _written(
    rows: Sequence[Sequence[_Text]], escape: Callable[[str], str], bold: str
) -> list[list[str]]:
    return [
        [(bold if each.bold else "{}").format(escape(each.text)) for each in row] for row in rows
    ]
