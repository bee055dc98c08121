"""How the commands print."""

import errno
import json
import os
import sys
from collections.abc import Iterable
from dataclasses import asdict
from typing import IO, TYPE_CHECKING

import typer

from intentbench.core.errors import InputError, escaped

if TYPE_CHECKING:
    from intentbench.core.rows import Row
    from intentbench.engine.tasks import PlannedTraining
    from intentbench.metrics.coverage import Coverage

# The exit status of a gate, comparison or audit that failed.
FAILED = 1
# Windows reports a closed pipe as an invalid argument.
_PIPE_CLOSED = (errno.EPIPE, errno.EINVAL)


def say(text: str, *, err: bool = False) -> None:
    """Print text that may quote the user's. Every command prints through this or `say_each`."""
    say_each([text], err=err)


def say_each(lines: Iterable[str], *, err: bool = False) -> None:
    """Print lines as they come, until the reader closes the pipe, as `head` does.

    That is no error, so that the exit status is still the command's own.
    """
    for line in lines:
        try:
            typer.echo(escaped(line), err=err)
        except OSError as error:
            discard(sys.stderr if err else sys.stdout)
            if error.errno in _PIPE_CLOSED:
                return
            raise InputError(
                f"The output cannot be written ({error.strerror}). Send it elsewhere."
            ) from error


def discard(stream: IO[str]) -> None:
    """Send the rest of a broken stream nowhere, as Python's manual advises for a closed pipe."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def print_json(document: object) -> None:
    say(json.dumps(document, indent=2))


def print_plan(trainings: "list[PlannedTraining]", *, as_json: bool) -> None:
    from intentbench.render.wording import plan_text

    if as_json:
        print_json({"trainings": list(map(asdict, trainings))})
    else:
        say(plan_text(trainings))


def row_json(row: "Row") -> dict[str, object]:
    return {"text": row.text, "intent": row.intent, "place": row.place}


def coverage_json(coverage: "Coverage", metrics: Iterable[str]) -> dict[str, object]:
    return {
        "rows": {metric: coverage.rows(metric) for metric in metrics},
        "training": coverage.training and asdict(coverage.training),
        "tested": coverage.tested and asdict(coverage.tested),
        "n_leaked": len(coverage.leaked),
        "leaked": list(map(row_json, coverage.leaked)),
        "unknown_predictions": coverage.unknown_predictions,
    }


def warn_if_given(reason: str, **flags: object) -> None:
    """Warn that each of the flags that was given has no effect, for this `reason`."""
    given = (name for name, value in flags.items() if value is not None and value is not False)
    warn(f"--{name.replace('_', '-')} has no effect {reason}." for name in given)


def warn_if_all_is_idle(everything: bool, as_json: bool) -> None:
    warn_if_given("with --json, which always gives everything", all=everything and as_json)


def warn(messages: Iterable[str]) -> None:
    from intentbench.render.tables import terminal_safe

    for message in messages:
        say(f"Warning: {terminal_safe(message)}", err=True)
