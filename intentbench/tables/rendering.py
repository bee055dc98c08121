"""Rows of text as a plain, Markdown, LaTeX or CSV table. Text stays text in each."""

import csv
import io
import re
from collections.abc import Sequence
from enum import StrEnum

from tabulate import tabulate

from intentbench.data.formats.writers import spreadsheet_safe

Value = str | float | None

_NUMBER = re.compile(r"-?[\d.,]+( ± [\d.]+| m?s)?|-?")


class TableFormat(StrEnum):
    PLAIN = "plain"
    MARKDOWN = "markdown"
    LATEX = "latex"
    CSV = "csv"


def render(
    headers: Sequence[str], rows: Sequence[Sequence[Value]], style: TableFormat = TableFormat.PLAIN
) -> str:
    """Numbers get two decimals, except in CSV, which keeps them whole."""
    if style is TableFormat.CSV:
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(
            [spreadsheet_safe(value) if isinstance(value, str) else value for value in row]
            for row in [headers, *rows]
        )
        return text.getvalue().removesuffix("\n")
    escape = markdown_safe if style is TableFormat.MARKDOWN else terminal_safe
    shown = [[escape(_as_text(value)) for value in row] for row in rows]
    alignment = [
        "right" if all(_NUMBER.fullmatch(value) for value in column) else "left"
        for column in zip(*shown, strict=True)
    ]
    layout = {"plain": "simple", "markdown": "pipe", "latex": "latex_booktabs"}[style]
    titles = [escape(header) for header in headers]
    return tabulate(shown, titles, tablefmt=layout, colalign=alignment, disable_numparse=True)


def terminal_safe(text: str) -> str:
    """On one line, and with no control characters, which could restyle a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+", " ", text)


def markdown_safe(text: str) -> str:
    # An underscore within a word is never emphasis.
    special = r"[\\`*\[\]<>|~&$#@]|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(special, r"\\\g<0>", terminal_safe(text))


def _as_text(value: Value) -> str:
    if value is None:
        return "-"
    return f"{value:.2f}" if isinstance(value, float) else str(value)
