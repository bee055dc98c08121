"""`intentbench schema`."""

import json
import os
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import typer

from intentbench.cli.output import say


def schema(
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write it to this file, and say how to use it."),
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help='With --out, print {"out", "directive"} as JSON.')
    ] = False,
) -> None:
    """Print the JSON Schema with which editors complete and check intentbench.toml.

    Example: intentbench schema --out .intentbench.schema.json
    """
    from intentbench.data.outputs import Output
    from intentbench.registry.loading import PROJECT_FILE, SCHEMA_FILE, find_project_file

    text = SCHEMA_FILE.read_text(encoding="utf-8")
    if out is None:
        say(text.rstrip())
        return
    output = Output(out, reads=())
    _refuse_other_contents(out, json.loads(text)["title"])
    output.write_text(text)
    project = find_project_file(Path()) or Path(PROJECT_FILE)
    directive = f"#:schema ./{quote(Path(os.path.relpath(out, project.parent)).as_posix())}"
    if as_json:
        say(json.dumps({"out": str(out), "directive": directive}))
    else:
        say(f"Wrote {out}. Make this the first line of {project}:\n\n{directive}")


def _refuse_other_contents(out: Path, title: str) -> None:
    """Only an earlier copy of the schema may be replaced, since a bot's data may be JSON too."""
    from intentbench.core.errors import InputError

    if not out.is_file() or not out.stat().st_size:
        return
    try:
        is_a_copy = json.loads(out.read_bytes())["title"] == title
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        is_a_copy = False
    if not is_a_copy:
        raise InputError(f"{out}: holds something else, which would be lost. Name another file.")
