"""A table's cells as text, one to a line."""

from collections.abc import Sequence
from operator import attrgetter

from intentbench.jobs.papers.judging import JudgedCell
from intentbench.render.tables import TableFormat, render
from intentbench.render.text import wrapped

CELL_COLUMNS = ("system", "dataset", "train", "test", "metric", "printed", "measured", "status")
TRAINED = ("reproduced", "differs", "stand-in")


def cells_text(cells: Sequence[JudgedCell], style: TableFormat) -> str:
    if style is not TableFormat.PLAIN:
        return render(CELL_COLUMNS, list(map(attrgetter(*CELL_COLUMNS), cells)), style)
    # A table for each metric, under what all its cells share, fits a terminal.
    tables = []
    for metric in dict.fromkeys(cell.metric for cell in cells):
        alike = [cell for cell in cells if cell.metric == metric]
        shared = [each for each in CELL_COLUMNS[:5] if len(set(map(attrgetter(each), alike))) == 1]
        columns = [each for each in CELL_COLUMNS if each not in shared]
        first = alike[0]
        title = "; ".join([first.table, *(f"{each}: {getattr(first, each)}" for each in shared)])
        tables += [wrapped(title), render(columns, list(map(attrgetter(*columns), alike)))]
    return "\n".join(["\n\n".join(tables), *map(wrapped, _footnotes(cells))])


def _footnotes(cells: Sequence[JudgedCell]) -> list[str]:
    noted: dict[str, list[str]] = {}
    for cell in cells:
        if cell.corrected is not None:
            note = f"{cell.note} It should be {cell.corrected:g}."
            noted[note] = [f"{cell.system} on {cell.dataset}/{cell.train}"]
        elif cell.note and cell.measured is not None:
            noted.setdefault(cell.note, []).append(f"{cell.system} on {cell.dataset}")
    lines = [f"{', '.join(dict.fromkeys(places))}: {note}" for note, places in noted.items()]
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
