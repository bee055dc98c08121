"""Keeps users' text within a terminal's width."""

import textwrap

from intentbench.render.tables import terminal_safe

WIDTH = 80


def wrapped(text: str, indent: str = "") -> str:
    """Names and places stay whole, so that they can be searched for."""
    return textwrap.fill(
        terminal_safe(text),
        WIDTH,
        initial_indent=indent,
        subsequent_indent=indent + "  ",
        break_long_words=False,
        break_on_hyphens=False,
    )


def clipped(text: str, width: int) -> str:
    """Cut in the middle, since the names of related intents tend to start alike."""
    if len(text) <= width:
        return text
    head = (width - 1) // 2
    return f"{text[:head]}…{text[head + 1 - width :]}"
