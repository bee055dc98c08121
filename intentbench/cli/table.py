"""`intentbench table`."""

from enum import StrEnum
from typing import Annotated, Any, TypeVar

import typer

from intentbench.cli import options as flags
from intentbench.cli.output import print_json, print_plan, say, warn_if_given
from intentbench.core.errors import InputError, suggest

Choice = TypeVar("Choice", bound=StrEnum)

# The JSON has these only when a model is added.
OVER_SEEDS = ("seeds", "spread")


def table(
    name: Annotated[str, typer.Argument(help="A table from `intentbench list tables`.")],
    style: Annotated[
        str, typer.Option("--format", help="plain, markdown, latex or csv.")
    ] = "plain",
    grid_style: Annotated[
        str | None,
        typer.Option("--grid", help="Lay it out as a paper would, in markdown or latex."),
    ] = None,
    models: flags.Models = None,
    seeds: Annotated[
        int | None, typer.Option(help="Train each --model with this many seeds, not the paper's.")
    ] = None,
    settings: flags.Settings = None,
    cluster: flags.Cluster = None,
    no_cache: flags.NoCache = False,
    dry_run: flags.DryRun = False,
    as_json: flags.Json = False,
) -> None:
    """Print a paper's table beside what was measured. --model trains a model, and adds its row.

    Example: intentbench table qi2020/2 --model tfidf --grid markdown
    """
    from intentbench.jobs.papers import measuring
    from intentbench.jobs.papers.wording import GridFormat, cells_text, grid
    from intentbench.render.tables import TableFormat
    from intentbench.support.cache import reusing

    chosen = _choose(style, TableFormat, "format")
    layout = None if grid_style is None else _choose(grid_style, GridFormat, "grid")
    has_format = chosen is not TableFormat.PLAIN
    what: dict[str, Any] = {"seeds": seeds, "settings": flags.parse_settings(settings)}
    if not models:
        idle = {"seeds": seeds, "set": settings or None, "cluster": cluster, "no_cache": no_cache}
        warn_if_given("without --model, since nothing is trained", **idle)
    if dry_run:
        warn_if_given("in a dry run", cluster=cluster, format=has_format, grid=layout)
        with reusing(not no_cache):
            print_plan(measuring.plan_table(name, model=models or None, **what), as_json=as_json)
        return
    cells = measuring.table(name, model=models or None, cluster=cluster, cache=not no_cache, **what)
    if as_json:
        warn_if_given("with --json", format=has_format, grid=layout)
        hidden = () if models else OVER_SEEDS
        shown = [
            {k: v for k, v in vars(cell).items() if k not in hidden} | {"outcome": cell.outcome}
            for cell in cells
        ]
        print_json({"cells": shown})
    elif layout:
        warn_if_given("with --grid", format=has_format and chosen.value != layout.value)
        say(grid(cells, layout))
    else:
        say(cells_text(cells, chosen))


def _choose(given: str, choices: type[Choice], kind: str) -> Choice:
    if given.lower() not in set(choices):
        hint = suggest(given, choices)
        raise InputError(f'There is no {kind} "{given}".{hint} Choose from: {", ".join(choices)}.')
    return choices(given.lower())
