"""The `intentbench` command and its exit statuses. Status 1 is a failed check, never a crash."""

import gc
import io
import os
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Annotated, Any

import typer
from rich.console import Console
from typer.core import TyperGroup

import intentbench
from intentbench.cli import data, gate, run, table, tools, traffic, trained
from intentbench.cli.output import discard, say, warn
from intentbench.core.errors import IntentbenchError, ModelError

OUR_FAULT = 4
TRACEBACK_VARIABLE = "INTENTBENCH_TRACEBACK"
# A process that a signal ends has this status, plus the signal's number.
SIGNALLED = 128
# What Ctrl-C prints. Most commands resume, and these two do not.
RESUMES = "Interrupted. Finished work is cached, so the same command will resume from there."
INTERRUPTED = {
    "serve": "The server has stopped.",
    "predict": "Interrupted. The rest of the messages were not classified.",
}


class Commands(TyperGroup):
    """The command group. It keeps a crash or a model's `sys.exit` from exiting with 0 or 1."""

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            say(f"\n{INTERRUPTED.get(ctx.invoked_subcommand, RESUMES)}", err=True)
            raise
        except (EOFError, BrokenPipeError) as error:
            # Typer would take these for a closed terminal, and exit with 1.
            raise RuntimeError(f"{type(error).__name__}: {error}") from error
        except SystemExit as error:
            if isinstance(error.code, int) and error.code > SIGNALLED:
                raise
            frame = traceback.extract_tb(error.__traceback__)[-1]
            raise ModelError(
                f"{frame.filename}:{frame.lineno}: called sys.exit({error.code!r}) before the "
                "command had finished. Make it return, or raise an error."
            ) from error


# The commands under the headings of `--help`, in its order.
COMMANDS: dict[str, list[Callable[..., None]]] = {
    "Test a bot": [gate.init, gate.gate, run.run, data.audit, run.report],
    "Learn from its users' messages": [traffic.traffic, traffic.discover],
    "Use a trained model": [trained.train, trained.predict, trained.serve],
    "Work with data and results": [data.show, data.convert, run.score, gate.compare],
    "Tools": [tools.list_entries, tools.merge, tools.schema],
    "Reproduce the papers": [table.table],
}

app = typer.Typer(
    cls=Commands,
    help="pytest for intent detection.\n\nTry: intentbench run",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for heading, commands in COMMANDS.items():
    for command in commands:
        name = "list" if command is tools.list_entries else command.__name__
        app.command(name, rich_help_panel=heading)(command)
app.add_typer(tools.cache_app, name="cache", rich_help_panel="Tools")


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
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A file or a pipe holds any text, whatever Windows would encode it as by default.
            encoding = "utf-8" if stream is sys.stdout and not stream.isatty() else None
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    # By default the collector walks every row again and again, for about 5% of a command's time.
    gc.set_threshold(10_000)
    # Rich prints the help and the progress, and would exit with 1 at a closed pipe.
    Console.on_broken_pipe = lambda self: discard(self.file)  # type: ignore[method-assign]
    with _exit_statuses(), _plain_warnings(), _insistent_interrupts():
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


@contextmanager
def _exit_statuses() -> Iterator[None]:
    """Turn any error into a message, and exit with the status of its kind."""
    try:
        yield
    except IntentbenchError as error:
        _explain(f"Error: {error}")
        sys.exit(error.exit_status)
    except Exception as error:
        _explain(
            f"Error: {type(error).__name__}: {error}\nThis is a fault in intentbench, not in your "
            "data. Please report it, with the traceback that you get by setting "
            f"{TRACEBACK_VARIABLE}=1."
        )
        sys.exit(OUR_FAULT)


def _explain(message: str) -> None:
    # The error may be that standard error itself cannot be written.
    with suppress(IntentbenchError):
        if os.environ.get(TRACEBACK_VARIABLE, "0") not in {"", "0"}:
            say(traceback.format_exc(), err=True)
        say(message, err=True)


@contextmanager
def _insistent_interrupts() -> Iterator[None]:
    """Repeat a Ctrl-C that lands in a finaliser or a collector's callback, as Python drops it."""
    earlier = sys.unraisablehook

    def repeat(dropped: "sys.UnraisableHookArgs") -> None:
        if issubclass(dropped.exc_type, KeyboardInterrupt):
            threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
        else:
            earlier(dropped)

    sys.unraisablehook = repeat
    try:
        yield
    finally:
        sys.unraisablehook = earlier
