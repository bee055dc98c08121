"""Turns errors into messages and exit statuses. Status 1 means a failed check, never a crash."""

import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from typer.core import TyperGroup

from intentbench.cli.output import say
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


@contextmanager
def exit_statuses() -> Iterator[None]:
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
