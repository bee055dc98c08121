"""A table's labelled utterances."""

from collections.abc import Iterator, Sequence
from typing import Any

from intentbench.core.errors import InputError, UnrecognisedError, quoted, warn, warn_at
from intentbench.data.formats import agents, limits
from intentbench.data.formats.tables import headers, shapes
from intentbench.data.formats.tables.grid import Grid, Nested, TableRow
from intentbench.data.formats.tables.layout import LabelledTable, find_layout, has_known_header
from intentbench.data.formats.utterances import (
    FASTTEXT_PREFIX,
    OUT_OF_SCOPE,
    SEVERAL_LABELS,
    Utterance,
    fold,
    spells_out_of_scope,
)
from intentbench.registry.base import ReadOptions

_DIALOGFLOW_CX_HEADER = ["intentdisplayname", "language", "phrase"]
# As people type them, and as spreadsheets in several languages save them.
_YES = frozenset({"true", "yes", "y", "t", "1", "1.0", "wahr", "vrai", "verdadero", "vero", "ja"})
_NO = frozenset({"false", "no", "n", "f", "0", "0.0", "falsch", "faux", "falso", "nein"})


def layouts(grids: list[Grid], options: ReadOptions) -> list[LabelledTable]:
    """The tables of a file. Of several sheets, those with a known header are the data."""
    filled = [grid for grid in grids if grid.rows]
    chosen = (options.text_column, options.intent_column, options.table_shape)
    if len(filled) > 1 and (known := [one for one in filled if has_known_header(one, options)]):
        for grid in filled:
            if not any(grid is one for one in known):
                warn(
                    f"{grid.place}: left out, since no header names a text and an intent "
                    "column. Add one, or hide the sheet."
                )
        filled = known
    elif len(filled) > 1 and chosen == (None, None, None):
        raise UnrecognisedError(
            f"{filled[0].file}: has {len(filled)} sheets, and no header names a text and an intent "
            "column. Hide the sheets that are not data, or use --text-column and --intent-column."
        )
    return [shapes.reshaped(grid, options) or find_layout(grid, options) for grid in filled]


def read_utterances(layout: LabelledTable) -> Iterator[Utterance]:
    """The table's utterances. What had to be guessed is written into `layout.options`."""
    flag_column = layout.column(headers.IN_SCOPE)
    # Only programs write that column, and they give each utterance a row.
    is_plain = flag_column is not None
    if not is_plain:
        _check_quotes(layout)
    for record in layout.body:
        if len(cell := record.text(layout.text)) > limits.ROWS.most:
            limits.ROWS.check(sum(map(cell.count, "|;,\n")), f"{layout.grid.file}:{record.line}")
    shape = layout.options.table_shape or _shape(layout)
    separator = layout.options.split_cells or (shapes.WHOLE if is_plain else _separator(layout))
    settled = {"table_shape": shape, "split_cells": separator}
    layout.options = layout.options.model_copy(update=settled)
    return _utterances(layout, separator, flag_column, grouped=shape == shapes.GROUPS)


def shared_options(tables: Sequence[LabelledTable]) -> dict[str, Any]:
    """The options that say how all of a file's tables were read."""
    found = [_options(layout) for layout in tables]
    return dict(set.intersection(*(set(each.items()) for each in found))) if found else {}


def label(
    layout: LabelledTable, record: TableRow, column: int, flag_column: int | None
) -> str | None:
    """A cell as an intent: None when out of scope, and empty when not filled in."""
    names = labels(layout, record, column, flag_column)
    if len(names) > 1:
        raise InputError(
            f"{layout.grid.file}:{record.line_of(column)}: has several labels in one cell, but "
            "an utterance has one intent. Keep one."
        )
    return names[0]


def labels(
    layout: LabelledTable, record: TableRow, column: int, flag_column: int | None
) -> list[str | None]:
    """Like `label`, for a cell that may list several."""
    in_scope = None if flag_column is None else _flag(layout, record, flag_column)
    if record.is_null(column) or in_scope is False:
        return [None]
    name = record.text(column)
    if not name:
        names = [text.strip() for text, _ in _nested(layout, record, column)]
    elif in_scope:
        return [name]
    else:
        several = shapes.as_list(name) if name.startswith("[") else None
        names = [name] if several is None else several
    return [_intent(layout, name) for name in dict.fromkeys(names)] or [""]


def _intent(layout: LabelledTable, name: str) -> str | None:
    name = name.removeprefix(FASTTEXT_PREFIX)
    # A table with no header is what Watson exports, and there the name is nothing special.
    is_ordinary = name == OUT_OF_SCOPE and not layout.names
    return None if spells_out_of_scope(name) and not is_ordinary else name


def _flag(layout: LabelledTable, record: TableRow, column: int) -> bool | None:
    flag = record.text(column).lower()
    if flag and flag not in _YES and flag not in _NO:
        raise InputError(
            f"{layout.grid.file}:{record.line_of(column)}: {quoted(layout.names[column])} is "
            f"{quoted(record.text(column))}. Write true or false."
        )
    return flag in _YES if flag else None


def _nested(layout: LabelledTable, record: TableRow, column: int) -> Sequence[tuple[str, int]]:
    cell = record.cells[column] if column < len(record.cells) else None
    if not isinstance(cell, Nested):
        return ()
    if cell.values is None:
        raise InputError(
            f"{layout.grid.file}:{record.line_of(column)}: holds nested values where a text or an "
            "intent belongs. Declare the file's format in intentbench.toml."
        )
    return [(text, line or record.line) for text, line in cell.values]


def _utterances(
    layout: LabelledTable, separator: str, flag_column: int | None, *, grouped: bool
) -> Iterator[Utterance]:
    is_cx, language_column = _is_cx(layout), layout.column(headers.LANGUAGE)
    labelled, several = None, []
    # Most rows repeat a label, whose meaning need not be worked out again.
    known: dict[str, list[str | None]] = {}
    for record in layout.body:
        if labelled is None or not grouped or record.text(layout.intent):
            labelled = record
        name = labelled.text(layout.intent)
        if not name or flag_column is not None or name not in known:
            known[name] = labels(layout, labelled, layout.intent, flag_column)
        intent, *others = known[name]
        if others:
            several.append(record.line)
            continue
        for text, line in _texts(layout, record, separator):
            if is_cx:
                text = agents.without_csv_markup(text)
                intent = intent and agents.by_name(intent)
            if text or not grouped:
                yield Utterance(text, intent, line, labelled.text(language_column))
    warn_at(layout.grid.file, several, SEVERAL_LABELS)


def _texts(layout: LabelledTable, record: TableRow, separator: str) -> Sequence[tuple[str, int]]:
    cell, line = record.text(layout.text), record.line_of(layout.text)
    if not cell:
        values = _nested(layout, record, layout.text)
        if separator == shapes.WHOLE and values:
            return [(" ".join(text for text, _ in values), line)]
        return values or [("", line)]
    if separator == shapes.WHOLE:
        return [(cell, line)]
    pieces = list(shapes.split_cell(cell, separator)) or [("", 0)]
    if not layout.grid.separator:  # a sheet's row has one number, however many lines it shows
        return [(text, line) for text, _ in pieces]
    line += sum(record.text(column).count("\n") for column in range(layout.text))
    return [(text, line + offset) for text, offset in pieces]


def _is_cx(layout: LabelledTable) -> bool:
    return list(map(fold, layout.names)) == _DIALOGFLOW_CX_HEADER


def _shape(layout: LabelledTable) -> str:
    """`GROUPS` if each intent is written once above its rows, as by merged cells; else `ROWS`."""
    if _is_cx(layout):
        return shapes.GROUPS
    if layout.intent > layout.text or layout.grid.names is not None:
        return shapes.ROWS
    names = [record.text(layout.intent) for record in layout.body]
    written = [name for name in names if name]
    if not (1 < len(set(written)) == len(written) <= len(names) / 2 and names[0]):
        return shapes.ROWS
    warn(
        f"{layout.grid.place}: each intent is written once, so the rows below it were given "
        f"that intent. Fill the column in, or confirm it with --table-shape {shapes.GROUPS}."
    )
    return shapes.GROUPS


def _separator(layout: LabelledTable) -> str:
    pairs = [(record.text(layout.text), record.text(layout.intent)) for record in layout.body]
    lists = [
        values
        for record, (text, _) in zip(layout.body, pairs, strict=True)
        if not text and len(values := _nested(layout, record, layout.text)) > 1
    ]
    if not lists:
        header = fold(layout.names[layout.text]) if layout.text < len(layout.names) else ""
        return shapes.find_separator(layout.grid.place, pairs, plural=header.endswith("s"))
    repeats = len({intent for _, intent in pairs}) < len(pairs)
    if repeats and not any(" " in text.strip() for values in lists for text, _ in values):
        raise InputError(
            f"{layout.grid.file}:{lists[0][0][1]}: cannot tell whether this list holds several "
            f"utterances or the words of one. Give --split-cells {shapes.LIST} for several, "
            f"or --split-cells {shapes.WHOLE} for one."
        )
    return shapes.LIST


def _check_quotes(layout: LabelledTable) -> None:
    """Raise if two stray quotes have paired up and swallowed the rows between them."""
    separator = layout.grid.separator
    if not separator or not any('"' in line for line in layout.grid.lines):
        return
    known = {record.text(layout.intent) for record in layout.body} - {""}
    for record in layout.body:
        for cell in record.cells:
            if not cell or "\n" not in cell or separator not in cell:
                continue
            rows = [line.split(separator) for line in cell.split("\n")]
            names = [
                row[layout.intent]
                for row in rows
                # In prose, a space follows each comma.
                if len(row) == len(record.cells) > layout.intent
                and not all(each.startswith(" ") for each in row[1:])
            ]
            is_one_name = (
                len(names) > 1 and len(set(names)) < len(names) and " " not in "".join(names)
            )
            if is_one_name or known.intersection(names):
                raise InputError(
                    f"{layout.grid.file}:{record.line}: a quote opens here and closes "
                    f"{len(rows) - 1} lines later, so the rows between became one cell. Remove "
                    'the stray quotes, or double them: "say ""hi"" now".'
                )


def _options(layout: LabelledTable) -> dict[str, str | int | None]:
    shape = layout.options.table_shape
    found: dict[str, str | int | None] = {"split_cells": layout.options.split_cells}
    # Under a header such as pandas's "0,1", no option could say that the first row is one.
    is_numbered = any(
        name.isdecimal() for name in layout.names[: max(layout.text, layout.intent) + 1]
    )
    if shape not in (shapes.COLUMNS, shapes.ACROSS) and not is_numbered:
        for option, column in (("text_column", layout.text), ("intent_column", layout.intent)):
            name = layout.names[column] if column < len(layout.names) else ""
            is_usable = name and layout.names.count(name) == 1
            found[option] = name if is_usable else column + 1
    return found | {"table_shape": shape}
