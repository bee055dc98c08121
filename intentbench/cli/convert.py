"""`intentbench convert`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from intentbench.cli import options as flags
from intentbench.cli.output import print_json, say
from intentbench.core.errors import InputError


@flags.reads_files
def convert(
    options: Any,
    data: flags.DataArgument,
    file: Annotated[
        Path | None, typer.Argument(metavar="[OUT]", help="A .yml, .csv or .jsonl file to write.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="The same as OUT.")] = None,
    to: Annotated[
        str | None,
        typer.Option(
            help="The format to write: rasa-yaml, csv or jsonl. Default: by OUT's suffix."
        ),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace OUT if it exists.")
    ] = False,
    as_json: flags.Json = False,
) -> None:
    """Write the utterances and intents as Rasa YAML, CSV or JSON Lines.

    Example: intentbench convert agent.zip nlu.yml
    """
    from intentbench.core.rows import RowCounts
    from intentbench.jobs import convert as api

    destination = file or out
    if destination is None or (file and out):
        raise InputError(f"Name one file to write, as in: intentbench convert {data} nlu.yml")
    rows = api.convert(data, destination, to, overwrite=overwrite, options=options)
    if as_json:
        print_json({"out": str(destination), "rows": len(rows)})
    else:
        say(f"Wrote {RowCounts.of(rows)} to {destination}")
