"""The `intentbench` command."""

import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import typer

from intentbench.cli import (
    audit,
    browse,
    cache,
    convert,
    gate,
    merge,
    report,
    rescore,
    run,
    trained,
)
from intentbench.cli.output import warn
from intentbench.errors import IntentbenchError
from intentbench.support.interrupts import prompt_interrupts

app = typer.Typer(
    help="pytest for intent detection.\n\nTry: intentbench run",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(run.run)
app.command()(gate.init)
app.command()(gate.compare)
app.command()(audit.audit)
app.command()(report.report)
app.command()(browse.show)
app.command()(convert.convert)
app.command("list")(browse.list_entries)
app.command()(rescore.score)
app.command()(rescore.table)
app.command()(trained.train)
app.command()(trained.predict)
app.command()(merge.merge)
app.add_typer(cache.app, name="cache")


def main(arguments: Sequence[str] | None = None) -> None:
    with _plain_warnings(), prompt_interrupts():
        try:
            app(arguments, prog_name="intentbench")
        except IntentbenchError as error:
            typer.echo(f"Error: {error}", err=True)
            sys.exit(error.exit_status)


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
