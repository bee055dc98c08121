"""How the readers report what they cannot use."""

import warnings
from collections.abc import Iterable, Sequence

from intentbench.core.errors import DataWarning, InputError

NAMES_SHOWN = 8


class UnrecognisedError(InputError):
    """A file that does not look like training data. In a folder, it is passed over."""


class MalformedError(InputError):
    """A file that breaks the syntax of JSON or YAML, or does not decode."""


def warn(message: str) -> None:
    warnings.warn(message, DataWarning, stacklevel=2)


def warn_at(file: str, lines: Sequence[int], problem: str) -> None:
    """One warning for all the lines of a file that share a problem, if there are any."""
    if lines:
        others = f" Also on {'lines' if lines[2:] else 'line'} {listing(map(str, lines[1:]))}."
        warn(f"{file}:{lines[0]}: {problem}{others if lines[1:] else ''}")


def listing(names: Iterable[str]) -> str:
    """Names joined by commas, cut short when there are many."""
    names = list(names)
    rest = f" and {len(names) - NAMES_SHOWN:,} more" if len(names) > NAMES_SHOWN else ""
    return ", ".join(names[:NAMES_SHOWN]) + rest


def quoted(text: str) -> str:
    """A user's text for a message: in quotes, on one line, and short."""
    short = text if len(text) <= 60 else f"{text[:60]}…"
    return '"' + "".join(char if char.isprintable() else " " for char in short) + '"'
