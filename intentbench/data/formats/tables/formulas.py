"""Keep spreadsheets from running a cell as a formula, in a way that can be undone."""

import re

# Apostrophes are skipped over, so that text which already starts with one gets another.
_FORMULA = re.compile(r"'*+[\t\r]|['\s]*+[=+\-@]")


def spreadsheet_safe(cell: str) -> str:
    """The cell, behind an apostrophe if it starts as a formula does: with `=`, `+`, `-` or `@`."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def unescaped(cell: str) -> str:
    """The inverse of `spreadsheet_safe`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell
