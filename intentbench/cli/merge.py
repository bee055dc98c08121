"""`intentbench merge`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from intentbench.cli import options as flags
from intentbench.cli.output import FAILED, print_json, say, warn_if_given


def merge(
    paths: Annotated[
        list[Path] | None, typer.Argument(help="The shards' files, or folders that hold them.")
    ] = None,
    record: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Also save the runs behind papers' tables in DIR."),
    ] = None,
    as_json: flags.Json = False,
) -> None:
    """Join the results of `pytest --ib-shard K/N`. Exits with 1 if a case failed.

    Example: intentbench merge artifacts/
    """
    from intentbench.jobs.shards import merge_shards
    from intentbench.render.tables import cases_table, terminal_safe

    merged = merge_shards(*paths or (), record_to=record)
    cases = merged.cases
    if not merged.runs:
        warn_if_given("on these shards, which hold no table cell's run", record=record)
    if as_json:
        print_json(
            {"passed": merged.passed, "cases": list(map(dict, cases)), "runs": len(merged.runs)}
        )
    else:
        rows = [[case.name, case.measured, case.expected, case.status] for case in cases]
        say(cases_table(rows))
        for case in filter(lambda case: case.failed, cases):
            lines = [f"FAILED {case.name}", *case.message.splitlines()]
            say("\n" + "\n".join(map(terminal_safe, lines)))
        counts = sorted(Counter(case.status for case in cases).items())
        say("\n" + ", ".join(f"{count:,} {status}" for status, count in counts))
    if not merged.passed:
        raise typer.Exit(FAILED)
