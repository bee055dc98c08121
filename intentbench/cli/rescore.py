"""`intentbench score` and `table`, which train nothing."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from intentbench.cli import options as flags
from intentbench.cli.output import percent, print_json
from intentbench.errors import InputError, suggest

if TYPE_CHECKING:
    from intentbench.tables.judging import JudgedCell

CELL_COLUMNS = ("system", "dataset", "train", "test", "metric", "printed", "measured", "status")


@flags.reads_files
def score(
    options: Any,
    file: Annotated[Path, typer.Argument(help="Columns: text, intent, predicted, confidence.")],
    threshold: flags.Threshold = None,
    as_json: flags.Json = False,
) -> None:
    """Score any system's predictions.

    Example: intentbench score predictions.csv --threshold 0.3
    """
    from intentbench.api import runs
    from intentbench.tables.rendering import render

    metrics = runs.score(file, threshold or 0.0, options=options)
    if as_json:
        print_json({"metrics": metrics})
    else:
        rows = [[metric, percent(figure)] for metric, figure in metrics.items()]
        typer.echo(render(["metric", "percent"], rows))


def table(
    name: Annotated[str, typer.Argument(help="A table from `intentbench list tables`.")],
    style: Annotated[
        str, typer.Option("--format", help="plain, markdown, latex or csv.")
    ] = "plain",
    as_json: flags.Json = False,
) -> None:
    """Print a paper's table beside what was measured.

    Example: intentbench table qi2020/2 --format markdown
    """
    from intentbench.api import papers
    from intentbench.tables.rendering import TableFormat, render

    if style.lower() not in set(TableFormat):
        hint = suggest(style, TableFormat)
        raise InputError(f'No format is "{style}".{hint} Choose from: {", ".join(TableFormat)}.')
    chosen = TableFormat(style.lower())
    cells = papers.table(name)
    if as_json:
        print_json({"cells": [vars(cell) for cell in cells]})
        return
    columns = list(CELL_COLUMNS)
    if chosen is TableFormat.PLAIN:
        # What every cell shares goes above the table, so that it fits a terminal.
        shared = [each for each in columns[:5] if len({getattr(c, each) for c in cells}) == 1]
        columns = [each for each in columns if each not in shared]
        facts = [f"{each}: {getattr(cells[0], each)}" for each in shared]
        typer.echo("; ".join([name, *facts]) + "\n")
    typer.echo(render(columns, [[getattr(c, each) for each in columns] for c in cells], chosen))
    if chosen is TableFormat.PLAIN:
        for line in _footnotes(cells):
            typer.echo(textwrap.fill(line, 80, subsequent_indent="  "))


def _footnotes(cells: "list[JudgedCell]") -> list[str]:
    noted: dict[str, list[str]] = {}
    for cell in cells:
        if cell.corrected is not None:
            note = f"{cell.note} It should be {cell.corrected:g}."
            noted[note] = [f"{cell.system} on {cell.dataset}/{cell.train}"]
        elif cell.note and cell.measured is not None:
            noted.setdefault(cell.note, []).append(f"{cell.system} on {cell.dataset}")
    lines = [f"{', '.join(dict.fromkeys(places))}: {note}" for note, places in noted.items()]
    if costs := [cell.estimated_minutes for cell in cells if cell.estimated_minutes]:
        lines.append(
            f"A cell that is not run takes an estimated {min(costs):,.0f} to {max(costs):,.0f} "
            "minutes on two cores; --json gives each. To run them: "
            f'pytest -m benchmark --ib-tier full -k "{cells[0].table}-"'
        )
    return ["", *lines] if lines else []
