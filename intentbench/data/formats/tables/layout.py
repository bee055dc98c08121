"""Find a table's header, and which columns hold its text and its intents."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from intentbench.core.errors import (
    InputError,
    UnrecognisedError,
    listing,
    quoted,
    suggest,
    warn,
    warn_at,
)
from intentbench.data.formats import limits
from intentbench.data.formats.names import fold
from intentbench.data.formats.tables import headers
from intentbench.data.formats.tables.grid import Grid, Record
from intentbench.data.formats.tables.guess import guess_columns
from intentbench.data.formats.tables.headers import INTENT, TEXT, Role
from intentbench.registry.base import ReadOptions

Choice = str | int | None

WORDS_IN_A_COLUMN_NAME = 2

_MORE_TEXTS = re.compile("alternat|paraphras|rephras|variation|variant|similar")


@dataclass
class Layout:
    grid: Grid
    names: list[str]  # empty when there is no header
    body: list[Record]
    text: int
    intent: int
    options: ReadOptions = field(default_factory=ReadOptions)

    def column(self, role: Role) -> int | None:
        """The column that the header gives to another role, if any."""
        taken = (self.text, self.intent)
        free = ["" if index in taken else name for index, name in enumerate(self.names)]
        return next(iter(role.columns(free)), None)


def find_layout(grid: Grid, options: ReadOptions) -> Layout:
    """Find a table's columns: by the options, else by the header, else by the content."""
    names, above, body = split_at_header(grid, options)
    if names and grid.names is None:
        body = _without_repeats(grid, grid.records[len(above)], body)
    width = len(names) or _usual_width(body)
    limits.COLUMNS.check(width, grid.place)
    suspects = body
    if width - 1 in headers.ANSWER.columns(names) and _roles_named(names, options) == 2:
        suspects = [record for record in body if not _splits_only_its_answer(grid, record, width)]
    check_widths(grid, suspects, len(grid.records[len(above)].cells) if names else 0, width)
    text = chosen_column(grid, names, width, TEXT, options.text_column)
    intent = chosen_column(grid, names, width, INTENT, options.intent_column)
    if text is not None and text == intent:
        raise InputError(
            f"{grid.place}: column {text + 1} cannot hold both the text and the intent. "
            "Name each with --text-column and --intent-column."
        )
    guessed = text is None or intent is None
    if text is None or intent is None:
        text, intent = guess_columns(grid, names, body, width, text, intent)
    layout = Layout(grid, names, body, text, intent, options)
    if guessed and not names:
        _settle_first_row(layout)
    if options.text_column is None:
        _warn_of_more_texts(layout)
    warn_at(
        grid.file,
        [record.line for record in above if record.text(text) and record.text(intent)],
        "left out a row above the header. If it is an utterance, move it below.",
    )
    return layout


def has_known_header(grid: Grid, options: ReadOptions) -> bool:
    names, _, _ = split_at_header(grid, options)
    return _roles_named(names, options) == 2


def column_names(grid: Grid, options: ReadOptions) -> list[str]:
    return split_at_header(grid, options)[0]


def split_at_header(
    grid: Grid, options: ReadOptions
) -> tuple[list[str], list[Record], list[Record]]:
    """The column names, the rows above them such as a title, and the rows below."""
    records = grid.records
    if grid.names is not None:
        return grid.names, [], records
    for index, record in enumerate(records[: headers.ROWS_SEARCHED]):
        if _roles_named(names := _names(record), options) == 2:
            return names, records[:index], records[index + 1 :]
    start = title_length(records)
    if start < len(records) and _is_partly_known_header(records[start:], options):
        return _names(records[start]), records[:start], records[start + 1 :]
    return [], [], records


def _names(record: Record) -> list[str]:
    return [record.text(column) for column in range(min(record.width, limits.COLUMNS.most + 1))]


def _roles_named(names: Sequence[str], options: ReadOptions) -> int:
    choices = ((TEXT, options.text_column), (INTENT, options.intent_column))
    return sum(bool(_by_name(names, choice) or role.columns(names)) for role, choice in choices)


def _by_name(names: Sequence[str], choice: Choice) -> list[int]:
    if not isinstance(choice, str) or choice.isdecimal():
        return []
    exact = [index for index, name in enumerate(names) if name == choice]
    wanted = fold(choice)
    return exact or [index for index, name in enumerate(names) if wanted and fold(name) == wanted]


def title_length(records: list[Record]) -> int:
    """How many rows at the top have one filled cell, as a title has."""
    top = records[: headers.ROWS_SEARCHED]
    return next((index for index, row in enumerate(top) if sum(map(bool, _names(row))) > 1), 0)


def _is_partly_known_header(records: list[Record], options: ReadOptions) -> bool:
    """Whether the first row has a known column name and is not data, like `hi there,question`."""
    names = _names(records[0])
    if _by_name(names, options.text_column) or _by_name(names, options.intent_column):
        return True
    is_known = _roles_named(names, options) or headers.OTHER.columns(names)
    return bool(is_known) and not any(
        name and record.text(column) == name
        for record in records[1:]
        for column, name in enumerate(names)
    )


def _without_repeats(grid: Grid, header: Record, body: list[Record]) -> list[Record]:
    """The rows without repeats of the header, which joining files end to end leaves behind."""
    names = [fold(name) for name in _names(header)]
    known = set(names) - {""}
    longest = 2 * max(map(len, _names(header))) + 3
    repeats = set()
    for record in body:
        short = [cell for cell in record.cells if cell and len(cell) <= longest]
        if len(known) < 2 or len(short) < len(known) or not known.issubset(map(fold, short)):
            continue
        if [fold(name) for name in _names(record)] != names:
            raise InputError(
                f"{grid.file}:{record.line}: repeats the header with its columns in another "
                "order. Give all the rows one order, or save the two tables as two files."
            )
        repeats.add(record.line)
    warn_at(grid.file, sorted(repeats), "left out a repeat of the header. Remove it.")
    return [record for record in body if record.line not in repeats] if repeats else body


def _usual_width(body: list[Record]) -> int:
    widths = Counter(width for record in body if (width := record.width) > 1)
    return min(widths, key=lambda width: (-widths[width], width), default=1)


def chosen_column(
    grid: Grid, names: list[str], width: int, role: Role, choice: Choice
) -> int | None:
    flag = f"--{role.what}-column"
    if choice is not None and str(choice) in names:
        found = [index for index, name in enumerate(names) if name == str(choice)]
    elif isinstance(choice, int) or (choice and choice.isdecimal() and len(choice) < 10):
        found = [int(choice) - 1] if 1 <= int(choice) <= width else []
    else:
        found = role.columns(names) if choice is None else _by_name(names, choice)
    if len(found) > 1:
        rivals = listing(f"{quoted(names[index])} ({index + 1})" for index in found)
        raise InputError(
            f"{grid.place}: the {role.what} could be in any of the columns {rivals}. "
            f"Name or number one with {flag}."
        )
    if choice is not None and not found:
        shown = names or (_names(grid.records[0]) if grid.records else [])
        raise UnrecognisedError(
            f"{grid.place}: has no column {quoted(str(choice))}.{suggest(str(choice), shown)} "
            f"Give {flag} a number from 1 to {width}, or one of: {listing(map(quoted, shown))}."
        )
    return found[0] if found else None


def _settle_first_row(layout: Layout) -> None:
    """Decide whether the first row is a header in unknown words.

    It may be if it is the only row of its intent, while other intents have many.
    """
    body = layout.body
    start = title_length(body)
    first = body[start]
    sizes = Counter(record.text(layout.intent) for record in body[start:])
    del sizes[""]
    alone = [label for label, size in sizes.items() if size == 1]
    if first.text(layout.intent) not in alone or len(alone) > max(1, len(sizes) // 4):
        return
    place, cells = f"{layout.grid.file}:{first.line}", listing(map(quoted, _names(first)))
    if len(sizes) > 1 and len(first.text(layout.text).split()) <= WORDS_IN_A_COLUMN_NAME:
        layout.names, layout.body = _names(first), body[start + 1 :]
        warn(
            f"{place}: took {cells} for a header. If it is an utterance, add "
            f"--text-column {layout.text + 1} --intent-column {layout.intent + 1}."
        )
    else:
        warn(
            f"{place}: took {cells} for an utterance. If it is a header, name its columns "
            "with --text-column and --intent-column."
        )


def _warn_of_more_texts(layout: Layout) -> None:
    """Warn of a second column of utterances, such as an FAQ's other wordings of each question."""
    for column, name in enumerate(layout.names):
        if column in (layout.text, layout.intent) or not _MORE_TEXTS.search(fold(name)):
            continue
        if any(" " in record.text(column) for record in layout.body):
            warn(
                f"{layout.grid.place}: left out the column {quoted(name)}, which may hold "
                "utterances. Give them rows of their own, or confirm it with --text-column."
            )


def _splits_only_its_answer(grid: Grid, record: Record, width: int) -> bool:
    """Whether a row's extra cells come from unquoted commas in its last column.

    A comma in prose is followed by a space, and a separator is not.
    """
    if len(record.cells) <= width or not grid.lines:
        return False
    cells = grid.lines[record.line - 1].split(grid.separator)
    spaced = next((at for at, cell in enumerate(cells) if cell.startswith(" ")), None)
    return spaced == width and not any('"' in cell for cell in cells[: width - 1])


def check_widths(grid: Grid, body: list[Record], header_cells: int, width: int) -> None:
    """Raise if a row has too many cells, as when its text holds the separator."""
    separator = grid.separator
    if not separator:
        return
    padded = max(width, header_cells)  # a spreadsheet pads the header as far as its last note
    for record in body:
        if len(record.cells) > padded and record.width > width:
            shown = "a tab" if separator == "\t" else f'"{separator}"'
            raise InputError(
                f"{grid.file}:{record.line}: has {record.width} cells, but the table has "
                f"{width} columns. Put quotes around text that holds {shown}, or add a header "
                "that names every column. For utterances side by side, give --table-shape across."
            )
