"""The messages in a table: which row is its header, and which columns hold texts and times."""

import csv
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from intentbench.core.errors import InputError, listing, quoted, suggest, warn, warn_at
from intentbench.data.formats import limits
from intentbench.data.formats.names import fold
from intentbench.data.formats.source import Source
from intentbench.data.formats.tables import delimited, headers
from intentbench.data.formats.tables.grid import Grid, Record
from intentbench.data.formats.tables.headers import Role
from intentbench.data.formats.tree import Node
from intentbench.data.logs.message import Logged
from intentbench.data.logs.vendors import vendor_messages

Choice = str | int | None

# No text holds this control character, so as a separator it leaves each line one cell.
_NO_SEPARATOR = "\x1f"


def _names(*tiers: str) -> tuple[frozenset[str], ...]:
    return tuple(frozenset(map(fold, tier.split())) for tier in tiers)


_TEXT = Role(
    "text",
    (
        *headers.TEXT.tiers,
        *_names(
            """user_text message_text query_text input_text request_text customer_message
            request_utterance msg body transcript"""
        ),
    ),
)
_TIME = Role(
    "date",
    _names(
        "date day datum fecha dato päivä tarih дата 日期 日付 날짜",
        """timestamp datetime created created_at create_time sent sent_at received received_at
        logged_at request_time request_timestamp message_date date_sent ts zeitstempel 日時""",
        "time when zeit 时间",
    ),
)
_SPEAKER = _names("role sender speaker author from direction type sender_type event source")[0]
_NOT_THE_USER = _names("bot chatbot assistant agent operator system tool outbound outgoing")[0]
_REPEATS = _names("count counts frequency freq occurrences repeats hits")[0]
# Rasa's SQL store and Dialogflow's BigQuery export keep each turn as JSON in one cell.
_VENDOR_COLUMNS = ({"type_name", "data"}, {"request", "request_time"})


@dataclass(frozen=True)
class Table:
    grid: Grid
    names: list[str]  # empty when there is no header
    body: list[Record]


def delimited_grids(source: Source, choice: Choice) -> list[Grid]:
    """A CSV or TSV file, split at the separator that reveals its header."""
    if source.text.startswith("```"):
        raise InputError(f"{source.name}:1: starts with a code fence (```). Remove it.")
    return delimited.read_delimited(source, _separator(source, choice))


def opens_as_a_table(source: Source, choice: Choice) -> bool:
    """Whether a plain text file has a header of several columns, and rows that agree with it.

    It warns of a first line that may be a header, but is taken for a message.
    """
    separator = _separator(source, choice)
    if separator is None or choice is not None:
        return choice is not None
    rows = _top_rows(source, separator)
    first = next(line for line in source.lines if line.strip())
    agrees = len(rows) > 1 and min(map(len, rows[len(rows) // 2 :])) > 1
    # "hi, question" is a sentence, but "date, question" is a header.
    roles = [*_TIME.columns(rows[0]), *headers.INTENT.columns(rows[0])]
    if agrees and (f"{separator} " not in first or roles or not _is_header(rows[0], None)):
        return True
    if (agrees or separator == _NO_SEPARATOR) and _is_header(rows[0], None):
        _warn_of_header(source.name, first.strip())
    return False


def _warn_of_header(place: str, text: str) -> None:
    warn(
        f"{place}: took {quoted(text)} for a message. If it is a header, give --text-column the "
        "name of the messages' column."
    )


def table_messages(grids: Sequence[Grid], choice: Choice) -> list[Logged]:
    """The messages of a file's tables. Of several sheets, those with a header are the log."""
    tables = [split_at_header(grid, choice) for grid in grids if grid.records]
    if any(table.names for table in tables):
        for table in tables:
            if not table.names:
                warn(f'{table.grid.place}: left out, since it has no "text" column.')
        tables = [table for table in tables if table.names]
    return [logged for table in tables for logged in _messages(table, choice)]


def split_at_header(grid: Grid, choice: Choice = None) -> Table:
    """The table below its header. Rows above that, such as a title, are no part of it."""
    if grid.names is not None:
        return Table(grid, grid.names, grid.records)
    top = [_cells(record) for record in grid.records[: headers.ROWS_SEARCHED]]
    index = _header_row(top, choice)
    if index is None:
        return Table(grid, [], grid.records)
    body = [each for each in grid.records[index + 1 :] if each.cells != grid.records[index].cells]
    return Table(grid, top[index], body)


def _header_row(rows: Sequence[Sequence[str]], choice: Choice) -> int | None:
    """The index of the header, or `None`.

    Only a title may be above it, so that a user's message "question" is not taken for a header.
    """
    filled = [sum(map(bool, row)) for row in rows]
    widest = max(filled, default=0)
    for index, row in enumerate(rows):
        if _is_header(row, choice) and (filled[index] > 1 or (index == 0 and widest == 1)):
            return index if filled[:index].count(widest) <= 1 else None
    # A title above a lone column. Only the plainest name is trusted there.
    lone = (index for index, row in enumerate(rows[:4]) if list(map(fold, row)) == ["text"])
    return next(lone, 0 if rows and _is_header(rows[0], choice) else None)


def _is_header(cells: Sequence[str], choice: Choice) -> bool:
    named = isinstance(choice, str) and fold(choice) in map(fold, cells) and bool(fold(choice))
    is_vendors = any(columns <= set(cells) for columns in _VENDOR_COLUMNS)
    return named or is_vendors or bool(_TEXT.columns(cells))


def _cells(record: Record) -> list[str]:
    return [record.text(column) for column in range(min(record.width, limits.COLUMNS.most))]


def _top_rows(source: Source, separator: str) -> list[list[str]]:
    lines = (line[: limits.LENGTH.most] for line in source.lines if line.strip())
    rows: list[list[str]] = []
    with suppress(csv.Error):
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        rows.extend(islice(reader, headers.ROWS_SEARCHED))
    return rows


def _separator(source: Source, choice: Choice) -> str | None:
    """The separator under which a header comes soonest, and is widest. None without a header."""
    found = []
    for separator in (_NO_SEPARATOR, *delimited.SEPARATORS):
        rows = _top_rows(source, separator)
        if (index := _header_row(rows, choice)) is not None:
            found.append((index, -len(rows[index]), separator))
    return min(found, key=lambda each: each[:2])[2] if found else None


def _messages(table: Table, choice: Choice) -> Iterator[Logged]:
    file = table.grid.file
    if choice is None and any(columns <= set(table.names) for columns in _VENDOR_COLUMNS):
        records = [_as_node(table, record) for record in table.body]
        if logged := vendor_messages(records, file):
            yield from logged
            return
    text = _text_column(table, choice)
    check_widths(table)
    time = next((column for column in _TIME.columns(table.names) if column != text), None)
    body = _from_users(table, text)
    _warn_if_totalled(table, body, text)
    blank = [record.line for record in body if not record.text(text)]
    warn_at(file, blank, "left out a row with no text.")
    for record in body:
        if record.text(text):
            yield Logged(record.text(text), record.line_of(text), record.text(time))


def _warn_if_totalled(table: Table, body: Sequence[Record], text: int) -> None:
    """Warn if the table seems to list each text once with a count, as analytics exports do."""
    name = next((name for name in table.names if fold(name) in _REPEATS), None)
    if name and len({record.text(text) for record in body}) == len(body):
        warn(
            f"{table.grid.place}: each row counts as one message, whatever its {quoted(name)} "
            "says. If that is how often it was sent, give a log with a row for every message."
        )


def _as_node(table: Table, record: Record) -> Node:
    place = table.grid.file, record.line
    cells = {name: Node(record.text(column), *place) for column, name in enumerate(table.names)}
    return Node(cells, *place)


def _text_column(table: Table, choice: Choice) -> int:
    names, place = table.names, table.grid.place
    width = len(names) or max(record.width for record in table.body)
    if choice is None:
        found = _TEXT.columns(names) or ([0] if width == 1 else [])
    elif str(choice) in names:
        found = [names.index(str(choice))]
    elif str(choice).isdecimal():
        found = [column for column in range(width) if str(column + 1) == str(choice)]
    else:
        found = [column for column, name in enumerate(names) if fold(name) == fold(str(choice))]
    shown = names or _cells(table.body[0])
    if len(found) == 1:
        if not names and width > 1:
            _warn_of_header(place, table.body[0].text(found[0]))
        return found[0]
    columns = listing(f"{number} is {quoted(name)}" for number, name in enumerate(shown, start=1))
    problem = (
        "cannot tell which column holds the messages."
        if choice is None
        else f"has no column {quoted(str(choice))}.{suggest(str(choice), shown)}"
    )
    is_plain = table.grid.separator and not names
    lines = " If each line is one message, end the file's name in .txt." if is_plain else ""
    raise InputError(f"{place}: {problem} Give --text-column a name or a number: {columns}.{lines}")


def check_widths(table: Table) -> None:
    """Raise if a row has more cells than the header, as when its text holds the separator."""
    grid, width = table.grid, len(table.names)
    if not (grid.separator and width):
        return
    padded = min(len(record.cells) for record in grid.records if record.width >= width)
    for record in table.body:
        if record.width > width and len(record.cells) > padded:
            raise InputError(
                f"{grid.file}:{record.line}: has {record.width} cells, but the table has {width} "
                "columns. Put quotes around a message that holds the separator."
            )


def _from_users(table: Table, text: int) -> list[Record]:
    """The users' rows of a transcript, going by a column that says who spoke."""
    names = enumerate(table.names)
    speakers = [column for column, name in names if fold(name) in _SPEAKER and column != text]
    kept: list[Record] = []
    others: list[Record] = []
    for record in table.body:
        is_other = any(fold(record.text(column)) in _NOT_THE_USER for column in speakers)
        (others if is_other else kept).append(record)
    warn_at(
        table.grid.file,
        [record.line for record in others],
        "left out a turn of the bot or an agent, since only the users' messages count.",
    )
    return kept
