"""Errors and warnings that a user can act on, and the helpers that word them.

Each message gives the place, the problem and the next step.
"""

import re
import warnings
from collections.abc import Callable, Iterable, Sequence

# How alike, in percent, a known name must be to be suggested.
CLOSE_ENOUGH = 60
# Control characters but the tab and the line feed, marks that reorder text, and lone surrogates.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
NAMES_SHOWN = 8


def escaped(text: str) -> str:
    """The text with its control characters escaped, so that it cannot restyle a terminal."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


class IntentbenchError(Exception):
    """The base of every error that a user can act on.

    A command prints its message, with no traceback, and exits with `exit_status`.
    """

    exit_status = 2

    def __str__(self) -> str:
        """The message, escaped so that it is safe wherever it is printed."""
        return escaped(super().__str__())


class InputError(IntentbenchError):
    """Bad data, arguments or configuration."""


class UnrecognisedError(InputError):
    """A file that does not look like training data. In a folder, it is passed over."""


class MalformedError(InputError):
    """A file that breaks the syntax of JSON or YAML, or does not decode."""


class MissingExtraError(IntentbenchError):
    """An optional dependency is not installed."""

    def __init__(self, needed_by: str, extra: str) -> None:
        super().__init__(
            f"{needed_by} needs the `{extra}` extra, which is not installed. "
            f'In the intentbench checkout, run: pip install ".[{extra}]"'
        )
        self._arguments = needed_by, extra

    def __reduce__(self) -> tuple[type, tuple[str, str]]:
        """Make it picklable, so that it can come back from a cluster's worker."""
        return type(self), self._arguments


class ModelError(IntentbenchError):
    """A model crashed, ran out of memory or gave an invalid answer. It is never scored as zero."""


class UnavailableError(IntentbenchError):
    """A download or a service cannot be reached."""

    exit_status = 3


class ChecksumError(UnavailableError):
    """A downloaded file does not have the checksum that its entry gives."""


class DataWarning(UserWarning):
    """Something in the data deserves a look, but the work can go on."""

    def __str__(self) -> str:
        return escaped(super().__str__())


def suggest(name: str, known: Iterable[str]) -> str:
    """A ' Did you mean …?' to append to a message, or nothing if no name is close."""
    return suggester(known)(name)


def suggester(known: Iterable[str]) -> Callable[[str], str]:
    """A function like `suggest`, which prepares the known names once for many calls."""
    from rapidfuzz import fuzz, process

    by_folded = {candidate.casefold(): candidate for candidate in known}
    folded = sorted(by_folded)

    def hint(name: str) -> str:
        close = process.extractOne(
            name.casefold(), folded, scorer=fuzz.ratio, score_cutoff=CLOSE_ENOUGH
        )
        return f' Did you mean "{by_folded[close[0]]}"?' if close else ""

    return hint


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


def counted(count: int, noun: str) -> str:
    """A count with its noun, such as `1 row` or `1,200 rows`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def choose(name: str | None, known: Sequence[str], kind: str, if_none: str) -> str:
    """Check that `name` is one of `known`. It may be `None` if there is only one."""
    if not known:
        raise InputError(f"There is no {kind}. {if_none}")
    if name is None and len(known) > 1:
        raise InputError(f"There are several {kind}s: {', '.join(known)}. Name the {kind}.")
    if name is not None and name not in known:
        hint = suggest(name, known) or f" There are: {', '.join(known)}."
        raise InputError(f'There is no {kind} "{name}".{hint}')
    return name or known[0]
