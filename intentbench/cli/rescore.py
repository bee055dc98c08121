"""`intentbench score` and `table`, which train nothing."""

from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from intentbench.cli import options as flags
from intentbench.cli.output import (
    coverage_json,
    print_json,
    say,
    warn_if_given,
    warn_if_threshold_is_idle,
)
from intentbench.core.errors import InputError, suggest
from intentbench.render.figures import percent

if TYPE_CHECKING:
    from intentbench.jobs.papers.judging import JudgedCell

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
    from intentbench.core.threshold import check_threshold
    from intentbench.data.formats.predictions import read_predictions
    from intentbench.metrics import scores
    from intentbench.metrics.coverage import Coverage
    from intentbench.render.tables import render
    from intentbench.render.wrapping import wrapped
    from intentbench.splits.idle_options import warn_of_idle_options

    check_threshold(threshold)
    answers = read_predictions(file, options)
    warn_of_idle_options(str(file), options, [str(file)])
    warn_if_given("on predictions, which state no language", language=options.language)
    warn_if_threshold_is_idle(threshold, answers, str(file))
    metrics, coverage = scores.score(answers, threshold or 0.0), Coverage.of_answers(answers)
    if as_json:
        counts = coverage_json(coverage, metrics)
        print_json({"metrics": metrics, "rows": counts["rows"], "tested": counts["tested"]})
    else:
        rows = [[name, percent(each), coverage.rows_text(name)] for name, each in metrics.items()]
        say(wrapped(f"{file}: {coverage.tested}") + "\n")
        say(render(["metric", "percent", "on"], rows))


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
    from intentbench.jobs.papers import api
    from intentbench.render.tables import TableFormat, render
    from intentbench.render.wrapping import wrapped

    if style.lower() not in set(TableFormat):
        hint = suggest(style, TableFormat)
        raise InputError(f'No format is "{style}".{hint} Choose from: {", ".join(TableFormat)}.')
    chosen = TableFormat(style.lower())
    cells = api.table(name)
    if as_json:
        warn_if_given("with --json", format=chosen is not TableFormat.PLAIN)
        print_json({"cells": [vars(cell) for cell in cells]})
        return
    if chosen is not TableFormat.PLAIN:
        say(render(CELL_COLUMNS, list(map(attrgetter(*CELL_COLUMNS), cells)), chosen))
        return
    # A table for each metric, under what all its cells share, fits a terminal.
    tables = []
    for metric in dict.fromkeys(cell.metric for cell in cells):
        alike = [cell for cell in cells if cell.metric == metric]
        shared = [each for each in CELL_COLUMNS[:5] if len(set(map(attrgetter(each), alike))) == 1]
        columns = [each for each in CELL_COLUMNS if each not in shared]
        title = "; ".join([name, *(f"{each}: {getattr(alike[0], each)}" for each in shared)])
        tables += [wrapped(title), render(columns, list(map(attrgetter(*columns), alike)))]
    say("\n".join(["\n\n".join(tables), *map(wrapped, _footnotes(cells))]))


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
