"""Tables that do not have a row for each utterance: several to a row, a column or a cell."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from statistics import mean

from intentbench.core.errors import InputError, UnrecognisedError, listing, quoted, suggest, warn
from intentbench.core.rows import intent_words
from intentbench.data.formats import limits
from intentbench.data.formats.tables import headers
from intentbench.data.formats.tables.grid import Grid, TableRow
from intentbench.data.formats.tables.headers import DataTable
from intentbench.data.formats.tables.layout import (
    ACROSS_ADVICE,
    LabelledTable,
    split_at_header,
    title_length,
)
from intentbench.data.formats.tree import with_pairs_joined
from intentbench.data.formats.utterances import fold
from intentbench.registry.base import ReadOptions

ROWS, GROUPS, COLUMNS, ACROSS = SHAPES = ("rows", "groups", "columns", "across")
WORDS_IN_AN_INTENT = 4
# Answers are longer than their questions, while one bot's intents have utterances of like length.
LIKE_LENGTH = 2.5
WHOLE, LINES, LIST = "none", "lines", "list"
CELLS_SAMPLED = 2_000
PIECES_SAMPLED = 50
# With this many rows for each intent, a line break or a semicolon is part of the text.
ROWS_OF_A_PLAIN_TABLE = 5
_SEPARATORS = (LIST, LINES, "|", ";", ",")
_STRING = re.compile(r""""(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+'""")
_STRINGS = re.compile(rf"\[?\s*+(?:(?:{_STRING.pattern})\s*+,?\s*+)++\]?")
_BULLET = re.compile(r"^(?:[-*•]|\d{1,3}[.)])\s+")


def reshaped(grid: Grid, options: ReadOptions) -> LabelledTable | None:
    """The layout of a sheet with a column for each intent, or with utterances across each row."""
    shape = options.table_shape
    if shape not in (None, *SHAPES):
        raise InputError(
            f"{grid.place}: --table-shape {quoted(shape)} is not known.{suggest(shape, SHAPES)} "
            f"The shapes are: {', '.join(SHAPES)}."
        )
    if shape in (ROWS, GROUPS):
        return None
    if shape == COLUMNS:
        return _by_column(grid, options)
    table = split_at_header(grid, options)
    if shape == ACROSS or table.names:
        return _across(table, options)
    chosen = options.text_column is not None or options.intent_column is not None
    if chosen or not _has_column_per_intent(grid):
        return None
    layout = _by_column(grid, options)
    warn(
        f"{grid.place}: each column was read as an intent, named by its first row. Confirm that "
        f"with --table-shape {COLUMNS}, or change it with --text-column and --intent-column."
    )
    return layout


def _as_rows(
    grid: Grid, cells: Iterable[tuple[TableRow, int, str]], options: ReadOptions, shape: str
) -> LabelledTable:
    """A layout with a row for each of `cells`, which give a record, a column and an intent."""
    body = []
    for record, column, intent in cells:
        if text := record.text(column):
            body.append(TableRow(record.line_of(column), [text, intent]))
            limits.ROWS.check(len(body), grid.file)
    names = ["text", "intent"]
    long = replace(grid, rows=body, names=names, separator="")
    return LabelledTable(long, names, body, 0, 1, options.model_copy(update={"table_shape": shape}))


def _below_first_row(grid: Grid) -> DataTable:
    return DataTable(grid, title_length(grid.rows))


def _by_column(grid: Grid, options: ReadOptions) -> LabelledTable:
    table = _below_first_row(grid)
    limits.COLUMNS.check(len(table.names), grid.place)
    table.check_widths(advice=ACROSS_ADVICE)
    intents = dict(enumerate(map(str.strip, table.names)))
    cells = [(row, at, intents.get(at, "")) for row in table.body for at in range(row.width)]
    return _as_rows(grid, sorted(cells, key=lambda cell: cell[1]), options, COLUMNS)


def _has_column_per_intent(grid: Grid) -> bool:
    """Whether each column is clearly an intent. If that is only possible, it raises to ask."""
    table = _below_first_row(grid)
    names, body = {at: name for at, name in enumerate(table.names) if name}, table.body
    if len(body) < 2 or len(set(names.values())) < max(2, len(names)):
        return False
    if headers.OTHER.columns(list(names.values())) or not all(map(_is_name, names.values())):
        return False
    columns = [[record.text(at) for record in body] for at in names]
    filled = [list(filter(None, column)) for column in columns]
    # A label that recurs below is not a header, although "help" may head a list that includes
    # "help".
    has_labels = any(
        name in cells and not any(" " in cell for cell in cells)
        for name, cells in zip(names.values(), filled, strict=True)
    )
    if (has_labels and len(names) == 2) or not all(map(_is_varied, filled)):
        return False
    spaced = [sum(" " in cell for cell in cells) >= len(cells) / 2 for cells in filled]
    is_ragged = len(set(map(len, filled))) > 1 and all(
        all(column[: len(cells)]) for column, cells in zip(columns, filled, strict=True)
    )
    echoes = sum(map(_echoes, names.values(), filled))
    if len(names) == 2 and sum(spaced) == 1 and not (is_ragged or echoes):
        return False  # a text and an intent, with one example of each
    table.check_widths(advice=ACROSS_ADVICE)
    lengths = [mean(map(len, cells)) for cells in filled]
    is_alike = max(lengths) <= LIKE_LENGTH * min(lengths) and sum(spaced) > len(names) / 2
    starts_with_labels = not any(" " in cell for cell in filled[0]) and any(spaced)
    is_likely = (echoes >= len(names) / 2 and (is_alike or is_ragged or echoes > 1)) or (
        not starts_with_labels and (is_ragged + is_alike + (len(names) > 2)) >= 2
    )
    # A row with one word in every column heads a section, as in LivePerson's export.
    has_sections = any(row[0] and len(set(row)) == 1 for row in zip(*columns, strict=True))
    overflows = sum(record.width > len(table.names) for record in body) > len(body) / 2
    if is_likely and not (has_sections or overflows):
        return True
    raise UnrecognisedError(
        f"{grid.place}: cannot tell whether {listing(map(quoted, names.values()))} are intents. "
        f"Give --table-shape {COLUMNS} if each column is one, --table-shape {ACROSS} if each "
        "row starts with one, or else --text-column and --intent-column."
    )


def _is_name(cell: str) -> bool:
    short = len(cell.split()) <= WORDS_IN_AN_INTENT and not cell.endswith(("?", "!", "."))
    return short and any(map(str.isalpha, cell))


def _is_varied(cells: list[str]) -> bool:
    worded = sum(any(map(str.isalpha, cell)) for cell in cells)
    return len(set(cells)) > len(cells) * 2 / 3 and worded > len(cells) / 2


def _echoes(name: str, cells: list[str]) -> bool:
    """Whether a word of the name is in its column, as "refund" is in "I want a refund"."""
    stems = [word[:5] for word in intent_words(name).split() if len(word) > 2]
    return any(stem in cell.lower() for cell in cells[:100] for stem in stems)


def _across(table: DataTable, options: ReadOptions) -> LabelledTable | None:
    """The layout of a table with a row for each intent, like `intent, example 1, example 2`."""
    grid, names, body = table.grid, table.names, table.body
    asked = options.table_shape == ACROSS
    if not (asked or (options.text_column is None and headers.INTENT.columns(names))):
        return None
    width = max((record.width for record in body), default=0)
    limits.COLUMNS.check(width, grid.place)
    intent = table.column(headers.INTENT, options.intent_column, width) or 0
    labels = [record.text(intent) for record in body]
    if not asked and len(set(labels)) < len(labels):
        return None
    unnumbered = [re.sub(r"\d+$", "", fold(name)) for name in names]
    named = [at for at in headers.TEXT.columns(unnumbered) if at != intent]
    others = {at for at, name in enumerate(names) if name and named and at not in named}
    first = named[0] if named else intent + 1
    texts = [at for at in range(first, width) if at not in others and at != intent]
    if not asked:
        several = sum(sum(bool(record.text(at)) for at in texts) > 1 for record in body)
        # Past the header's end, an extra cell may as well be a comma that lacks its quotes.
        overflows = width > max(len(names), len(grid.rows[0].cells))
        if not named or overflows or several <= len(body) / 2 or len(body) < 2:
            return None
        warn(
            f"{grid.place}: each row was read as an intent with its utterances across "
            f"{len(texts)} columns. Confirm that with --table-shape {ACROSS}, or change it with "
            "--text-column."
        )
    cells = (
        (record, at, record.text(intent)) for record in body for at in texts[: len(record.cells)]
    )
    return _as_rows(grid, cells, options, ACROSS)


def split_cell(cell: str, separator: str) -> Iterator[tuple[str, int]]:
    """The utterances of a cell, each with the number of line breaks before it."""
    if separator == LIST and (strings := as_list(cell)) is not None:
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


def as_list(cell: str) -> list[str] | None:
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
    pieces = [
        piece for cell in cells for piece, _ in islice(split_cell(cell, best), PIECES_SAMPLED)
    ]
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
        return sum(bool(as_list(cell)) for cell in cells)
    least = max(least, 3 if separator == "," else 2)
    return sum(len(list(islice(split_cell(cell, separator), least))) == least for cell in cells)


def _named(separator: str) -> str:
    return {LINES: "line breaks", LIST: "a list"}.get(separator, f'"{separator}"')


def _flag(separator: str) -> str:
    return f"--split-cells {separator if separator.isalpha() else quoted(separator)}"
