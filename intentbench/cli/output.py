"""How the commands print."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from typing import TYPE_CHECKING

import typer

from intentbench.core.errors import escaped

if TYPE_CHECKING:
    from intentbench.core.rows import Answer, Row
    from intentbench.metrics.coverage import Coverage

# The exit status of a gate, comparison or audit that failed.
FAILED = 1


def say(text: str, *, err: bool = False) -> None:
    """Print text that may quote the user's. Every command prints through this."""
    typer.echo(escaped(text), err=err)


def print_json(document: object) -> None:
    say(json.dumps(document, indent=2))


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


def warn(messages: Iterable[str]) -> None:
    from intentbench.render.tables import terminal_safe

    for message in messages:
        say(f"Warning: {terminal_safe(message)}", err=True)


def warn_if_threshold_is_idle(
    threshold: float | None, answers: "Iterable[Answer]", of: str
) -> None:
    """Warn that a threshold does nothing for a model whose every confidence is 1."""
    if threshold and {each.confidence for each in answers if each.predicted is not None} == {1}:
        warn_if_given(f"on {of}, whose every confidence is 1", threshold=threshold)
