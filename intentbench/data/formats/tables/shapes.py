"""Sheets that do not have a row for each utterance, rewritten as ones that do."""

import re
from collections.abc import Iterable
from dataclasses import replace
from statistics import mean

from intentbench.core.errors import InputError, UnrecognisedError, listing, quoted, suggest, warn
from intentbench.core.rows import intent_words
from intentbench.data.formats import limits
from intentbench.data.formats.names import fold
from intentbench.data.formats.tables import headers
from intentbench.data.formats.tables.grid import Grid, Record
from intentbench.data.formats.tables.layout import (
    Layout,
    check_widths,
    chosen_column,
    split_at_header,
    title_length,
)
from intentbench.registry.base import ReadOptions

ROWS, GROUPS, COLUMNS, ACROSS = SHAPES = ("rows", "groups", "columns", "across")
WORDS_IN_AN_INTENT = 4
# Answers are longer than their questions, while one bot's intents have utterances of like length.
LIKE_LENGTH = 2.5


def reshaped(grid: Grid, options: ReadOptions) -> Layout | None:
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
    names, _, body = split_at_header(grid, options)
    if shape == ACROSS or names:
        return _across(grid, names, body, options)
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
    grid: Grid, cells: Iterable[tuple[Record, int, str]], options: ReadOptions, shape: str
) -> Layout:
    """A layout with a row for each of `cells`, which give a record, a column and an intent."""
    body = []
    for record, column, intent in cells:
        if text := record.text(column):
            body.append(Record(record.line_of(column), [text, intent]))
            limits.ROWS.check(len(body), grid.file)
    names = ["text", "intent"]
    long = replace(grid, records=body, names=names, separator="")
    return Layout(long, names, body, 0, 1, options.model_copy(update={"table_shape": shape}))


def _first_row_and_rest(grid: Grid) -> tuple[Record, list[Record]]:
    if grid.names is not None:
        return Record(0, grid.names), grid.records
    start = title_length(grid.records)
    return grid.records[start], grid.records[start + 1 :]


def _by_column(grid: Grid, options: ReadOptions) -> Layout:
    header, body = _first_row_and_rest(grid)
    check_widths(grid, body, len(header.cells), header.width)
    cells = [
        (record, column, header.text(column)) for record in body for column in range(record.width)
    ]
    return _as_rows(grid, sorted(cells, key=lambda cell: cell[1]), options, COLUMNS)


def _has_column_per_intent(grid: Grid) -> bool:
    """Whether each column is clearly an intent. If that is only possible, it raises to ask."""
    header, body = _first_row_and_rest(grid)
    names = {at: name for at in range(header.width) if (name := header.text(at))}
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
    check_widths(grid, body, len(header.cells), header.width)
    lengths = [mean(map(len, cells)) for cells in filled]
    is_alike = max(lengths) <= LIKE_LENGTH * min(lengths) and sum(spaced) > len(names) / 2
    starts_with_labels = not any(" " in cell for cell in filled[0]) and any(spaced)
    is_likely = (echoes >= len(names) / 2 and (is_alike or is_ragged or echoes > 1)) or (
        not starts_with_labels and (is_ragged + is_alike + (len(names) > 2)) >= 2
    )
    # A row with one word in every column heads a section, as in LivePerson's export.
    has_sections = any(row[0] and len(set(row)) == 1 for row in zip(*columns, strict=True))
    overflows = sum(record.width > header.width for record in body) > len(body) / 2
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


def _across(
    grid: Grid, names: list[str], body: list[Record], options: ReadOptions
) -> Layout | None:
    """The layout of a table with a row for each intent, like `intent, example 1, example 2`."""
    asked = options.table_shape == ACROSS
    if not (asked or (options.text_column is None and headers.INTENT.columns(names))):
        return None
    width = max((record.width for record in body), default=0)
    limits.COLUMNS.check(width, grid.place)
    intent = chosen_column(grid, names, width, headers.INTENT, options.intent_column) or 0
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
        overflows = width > max(len(names), len(grid.records[0].cells))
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
