"""Numbers as they are printed, and users' text within a terminal's width."""

import textwrap
from collections.abc import Iterable

from intentbench.render.tables import terminal_safe

WIDTH = 80


def percent(fraction: float | None, spread: float | None = None) -> str:
    """A fraction in percent, without the sign: `90.7`, or `90.7 ± 1.2`."""
    if fraction is None:
        return "-"
    return f"{100 * fraction:.1f}" + ("" if spread is None else f" ± {100 * spread:.1f}")


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    return f"{1000 * seconds:.1f} ms" if seconds < 0.1 else f"{seconds:.1f} s"


def wrapped(text: str, indent: str = "") -> str:
    """One item of a list, whose later lines are indented under its first."""
    return _filled(text, indent, indent + "  ")


def paragraph(text: str) -> str:
    return _filled(text, "", "")


def labelled(facts: Iterable[tuple[str, str]]) -> str:
    """A line for each label and its text, with the texts in one column."""
    lines = [(f"{label}: ", text) for label, text in facts]
    width = max((len(label) for label, _ in lines), default=0)
    return "\n".join(_filled(text, label.ljust(width), " " * width) for label, text in lines)


def _filled(text: str, first_indent: str, later_indent: str) -> str:
    # Names and places stay whole, so that they can be searched for.
    return textwrap.fill(
        terminal_safe(text),
        WIDTH,
        initial_indent=first_indent,
        subsequent_indent=later_indent,
        break_long_words=False,
        break_on_hyphens=False,
    )


def clipped(text: str, width: int) -> str:
    """`text`, shortened to `width` in its middle, since related intents tend to start alike."""
    if len(text) <= width:
        return text
    head = (width - 1) // 2
    return f"{text[:head]}…{text[head + 1 - width :]}"
