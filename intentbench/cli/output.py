"""How the commands print."""

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING

import typer

from intentbench.errors import escaped

if TYPE_CHECKING:
    from intentbench.data.rows import Row

# The exit status of a gate, comparison or audit that failed.
FAILED = 1


def say(text: str, *, err: bool = False) -> None:
    """Print text that may quote the user's. Every command prints through this."""
    typer.echo(escaped(text), err=err)


def print_json(document: object) -> None:
    say(json.dumps(document, indent=2))


def row_json(row: "Row") -> dict[str, object]:
    return {"text": row.text, "intent": row.intent, "place": row.place}


def warn(messages: Iterable[str]) -> None:
    from intentbench.tables.rendering import terminal_safe

    for message in messages:
        say(f"Warning: {terminal_safe(message)}", err=True)


def percent(fraction: float | None, spread: float | None = None) -> str:
    if fraction is None:
        return "-"
    return f"{100 * fraction:.1f}" + ("" if spread is None else f" ± {100 * spread:.1f}")


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    return f"{1000 * seconds:.1f} ms" if seconds < 0.1 else f"{seconds:.1f} s"
