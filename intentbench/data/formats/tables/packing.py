"""Cells that hold several utterances, as in a sheet with one row for each intent."""

import ast
import re
import warnings
from collections.abc import Iterator, Sequence
from itertools import islice

from intentbench.core.errors import InputError, quoted, warn
from intentbench.data.formats.yaml_tree import with_pairs_joined

WHOLE, LINES, LIST = "none", "lines", "list"
CELLS_SAMPLED = 2_000
PIECES_SAMPLED = 50
# With this many rows for each intent, a line break or a semicolon is part of the text.
ROWS_OF_A_PLAIN_TABLE = 5

_SEPARATORS = (LIST, LINES, "|", ";", ",")
_STRING = re.compile(r""""(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+'""")
_STRINGS = re.compile(rf"\[?\s*+(?:(?:{_STRING.pattern})\s*+,?\s*+)++\]?")
_BULLET = re.compile(r"^(?:[-*•]|\d{1,3}[.)])\s+")


def split(cell: str, separator: str) -> Iterator[tuple[str, int]]:
    """The utterances of a cell, each with the number of line breaks before it."""
    if separator == LIST and (strings := listed(cell)) is not None:
        yield from ((text, 0) for text in strings)
    elif separator in (WHOLE, LIST) or not cell:
        yield cell, 0
    elif separator == LINES:
        lines = [(line, at) for at, line in enumerate(map(str.strip, cell.split("\n"))) if line]
        bulleted = all(_BULLET.match(line) for line, _ in lines)
        for line, offset in lines:
            yield (_BULLET.sub("", line) if bulleted else line).rstrip(",;|"), offset
    else:
        offset = 0
        for piece in cell.split(separator):
            if piece.strip():
                yield piece, offset + piece.count("\n", 0, len(piece) - len(piece.lstrip()))
            offset += piece.count("\n")


def listed(cell: str) -> list[str] | None:
    """The strings of a list as Python or JSON writes it, or None if the cell is no such list."""
    if cell == "[]":
        return []
    if not _STRINGS.fullmatch(cell):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):  # about escapes that Python lacks
            strings = [ast.literal_eval(each.replace(r"\/", "/")) for each in _STRING.findall(cell)]
    except (SyntaxError, ValueError):
        return None
    joined = [with_pairs_joined(text) for text in strings]
    return joined if cell.startswith("[") or len(joined) > 1 else None


def may_seem_packed(pairs: Sequence[tuple[str, str]]) -> bool:
    """Whether a table of these texts and intents could be taken for one with packed cells."""
    return bool(_candidates([text for text, _ in _sample(pairs)], _rows_per_intent(pairs)))


def find_separator(place: str, pairs: Sequence[tuple[str, str]], *, plural: bool) -> str:
    """Guess what separates the utterances in a cell. `plural` is for a header like "examples"."""
    cells, rows_per_intent = [text for text, _ in _sample(pairs)], _rows_per_intent(pairs)
    candidates = _candidates(cells, rows_per_intent)
    if not candidates:
        return WHOLE
    best = candidates[0]
    pieces = [piece for cell in cells for piece, _ in islice(split(cell, best), PIECES_SAMPLED)]
    if best in (LINES, ";") and rows_per_intent >= ROWS_OF_A_PLAIN_TABLE and not plural:
        warn(
            f"{place}: most cells hold {_named(best)}, and each was read as one utterance. "
            f"Confirm that with --split-cells {WHOLE}, or change it with {_flag(best)}."
        )
        return WHOLE
    is_mixed = best != LIST and any(
        sum(other in piece for piece in pieces) > len(pieces) / 10
        for other in "|;"
        if other != best
    )
    is_usual = _packed(cells, best) >= len(cells) / 2
    # Where intents repeat, a list of single words is more likely one utterance's tokens.
    is_grouped = rows_per_intent < 1.25 or (plural and any(" " in each.strip() for each in pieces))
    if best == "," or is_mixed or not (is_usual and is_grouped):
        example = next(cell for cell in cells if _packed([cell], best))
        raise InputError(
            f"{place}: cannot tell whether a cell such as {quoted(example)} is one utterance or "
            f"several. Give {_flag(best)} for several, or --split-cells {WHOLE} for one."
        )
    warn(
        f"{place}: each cell was read as several utterances, since most hold {_named(best)}. "
        f"Confirm that with {_flag(best)}, or change it with --split-cells {WHOLE}."
    )
    return best


def _sample(pairs: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    return [pair for pair in pairs[:: len(pairs) // CELLS_SAMPLED + 1] if pair[0]]


def _rows_per_intent(pairs: Sequence[tuple[str, str]]) -> float:
    return len(pairs) / max(1, len({intent for _, intent in pairs}))


def _candidates(cells: list[str], rows_per_intent: float) -> list[str]:
    """The separators that divide enough cells to matter, the likeliest first."""
    counts: dict[str, int] = {}
    for separator in _SEPARATORS:
        # Sentences have commas, so only long runs of them count, and only in a lone row.
        if separator == "," and (rows_per_intent >= 1.25 or counts):
            continue
        packed = _packed(cells, separator)
        enough = len(cells) / (10 if rows_per_intent < 1.25 and separator != "," else 2)
        # One cell in two pieces is no pattern.
        if packed >= enough and packed and (packed > 1 or _packed(cells, separator, least=4)):
            counts[separator] = packed
    return sorted(counts, key=lambda separator: counts[separator] < len(cells) / 2)


def _packed(cells: list[str], separator: str, least: int = 2) -> int:
    if separator == LIST:
        return sum(bool(listed(cell)) for cell in cells)
    least = max(least, 3 if separator == "," else 2)
    return sum(len(list(islice(split(cell, separator), least))) == least for cell in cells)


def _named(separator: str) -> str:
    return {LINES: "line breaks", LIST: "a list"}.get(separator, f'"{separator}"')


def _flag(separator: str) -> str:
    return f"--split-cells {separator if separator.isalpha() else quoted(separator)}"
