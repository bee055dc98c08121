"""What the generated pages have in common."""

from collections.abc import Iterable, Sequence
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]


def read(page: str) -> str:
    return (CHECKOUT / page).read_text(encoding="utf-8")


def page(source: str, blocks: Iterable[str]) -> str:
    notice = f"<!-- Written by scripts/refresh_docs.py from {source}. Edit those, not this. -->"
    return "\n\n".join(filter(None, [notice, *blocks])) + "\n"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [_line(row) for row in rows]
    return "\n".join([_line(header), "|" + "---|" * len(header), *lines]) if lines else ""


def _line(cells: Sequence[str]) -> str:
    return "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in cells) + " |"
