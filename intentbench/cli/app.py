"""The `intentbench` command."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated

import typer

import intentbench
from intentbench.cli import (
    audit,
    browse,
    cache,
    convert,
    discover,
    gate,
    merge,
    report,
    run,
    schema,
    score,
    serve,
    table,
    traffic,
    trained,
)
from intentbench.cli.exits import Commands, exit_statuses
from intentbench.cli.output import say, warn
from intentbench.cli.streams import tolerant_streams

app = typer.Typer(
    cls=Commands,
    help="pytest for intent detection.\n\nTry: intentbench run",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(run.run)
app.command()(gate.init)
app.command()(gate.compare)
app.command()(audit.audit)
app.command()(traffic.traffic)
app.command()(discover.discover)
app.command()(report.report)
app.command()(browse.show)
app.command()(convert.convert)
app.command("list")(browse.list_entries)
app.command()(score.score)
app.command()(table.table)
app.command()(trained.train)
app.command()(trained.predict)
app.command()(serve.serve)
app.command()(merge.merge)
app.command()(schema.schema)
app.add_typer(cache.app, name="cache")


def _print_version(asked: bool) -> None:
    if asked:
        say(f"intentbench {intentbench.__version__}")
        raise typer.Exit


@app.callback()
def _own_flags(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """The options that come before a command's name."""


def main(arguments: Sequence[str] | None = None) -> None:
    with tolerant_streams(), exit_statuses(), _plain_warnings():
        app(arguments, prog_name="intentbench")


@contextmanager
def _plain_warnings() -> Iterator[None]:
    """Show each warning once, as a line of text, however many folds and seeds repeat it."""
    shown: set[str] = set()

    def show(message: Warning | str, *_: object, **__: object) -> None:
        if str(message) not in shown:
            shown.add(str(message))
            warn([str(message)])

    with warnings.catch_warnings():
        warnings.showwarning = show
        yield
