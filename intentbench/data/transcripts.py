"""Finds the users' messages and their dates in a table, or in a vendor's log."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from itertools import product
from typing import NamedTuple

from intentbench.core.errors import (
    InputError,
    MalformedError,
    quoted,
    warn,
    warn_at,
)
from intentbench.data.formats.tables import files, headers
from intentbench.data.formats.tables.grid import Grid, TableRow
from intentbench.data.formats.tables.headers import Choice, DataTable, Role, folded
from intentbench.data.formats.tree import Node, parse_json
from intentbench.data.formats.utterances import fold

_TEXT = Role(
    "text",
    *headers.TEXT.words,
    """user_text message_text query_text input_text request_text customer_message
    request_utterance msg body transcript""",
)
_TIME = Role(
    "date",
    "date day datum fecha dato päivä tarih дата 日期 日付 날짜",
    """timestamp datetime created created_at create_time sent sent_at received received_at
    logged_at request_time request_timestamp message_date date_sent ts zeitstempel 日時""",
    "time when zeit 时间",
)
_SPEAKER = folded("role sender speaker author from direction type sender_type event source")
_NOT_THE_USER = folded("bot chatbot assistant agent operator system tool outbound outgoing")
_REPEATS = folded("count counts frequency freq occurrences repeats hits")
# Rasa's SQL store and Dialogflow's BigQuery export keep each turn as JSON in one cell.
_VENDOR_COLUMNS = ({"type_name", "data"}, {"request", "request_time"})
# No text holds this control character, so as a separator it leaves each line one cell.
_NO_SEPARATOR = "\x1f"

_TIME_OF_DAY = re.compile(r"[T\s,]\s*\d{1,2}:\d\d.*|\s\d{1,2}\.\d\d\.\d\d$", re.DOTALL)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*", re.IGNORECASE)
# A number, or the start of a month's name.
_PART = re.compile(r"\d+|(?<![a-z])[a-z]{3}", re.IGNORECASE)
_PLAIN_ORDERS = ("%Y %m %d", "%d %b %Y", "%b %d %Y", "%d %b %y", "%b %d %y", "%Y %b %d")
_DAY_FIRST = ("%d %m %Y", "%d %m %y")
_MONTH_FIRST = ("%m %d %Y", "%m %d %y")
# Both ranges run from about 1995 to 2100, so no number is in two of them.
_SPREADSHEET_DAYS = (35_000, 73_000)
_UNIX_SECONDS = (8e8, 4e9)
# The keys under which a log keeps its records: a tracker's events, a page's logs, and so on.
_LISTS = ("events", "logs", "entries", "conversations", "interactions", "messages", "data")
# A button sends "/intent", and a reminder "EXTERNAL: intent". Neither reaches the classifier.
_RASA_PAYLOAD = re.compile(r"/[\w./-]+(?:@[\d.]+)?\s*(?:\{.*\})?|EXTERNAL: \S+", re.DOTALL)


class Logged(NamedTuple):
    """A message as its file has it, before the text is cleaned and the time is read."""

    text: str
    line: int
    time: str = ""


def read_days(logged: Sequence[Logged], file: str) -> list[date | None]:
    """The day of each message. Dates that cannot be read for sure are left out, with a warning."""
    written = [_TIME_OF_DAY.sub("", each.time[:100]).strip() for each in logged]
    distinct = set(written) - {""}
    numbers = {text: day for text in distinct if (day := _from_number(text))}
    plain = numbers | _reading(distinct - numbers.keys(), _PLAIN_ORDERS)
    readings = [_reading(distinct - plain.keys(), orders) for orders in (_DAY_FIRST, _MONTH_FIRST)]
    best = max(readings, key=len)
    rivals = [reading for reading in readings if reading.keys() == best.keys()]
    for each, text in zip(logged, written, strict=True):
        if text in best and any(rival[text] != best[text] for rival in rivals):
            warn(
                f"{file}:{each.line}: {quoted(text)} could be day first or month first, and no "
                "other date settles it, so the dates are not used. Write them as 2024-12-31."
            )
            return [None] * len(logged)
    days = plain | best
    unread = [each for each, text in zip(logged, written, strict=True) if text and text not in days]
    if unread:
        problem = f"cannot read the date {quoted(unread[0].time)}. Write it as 2024-12-31."
        warn_at(file, [each.line for each in unread], problem)
    return [days.get(text) for text in written]


def _reading(texts: set[str], orders: Sequence[str]) -> dict[str, date]:
    days = {}
    for text, order in product(texts, orders):
        with suppress(ValueError):
            if text not in days:
                days[text] = _from_words(order, text)
    return days


def _from_words(order: str, text: str) -> date:
    if order.startswith("%m") and "." in text:
        raise ValueError("dates with full stops never begin with the month")
    return datetime.strptime(" ".join(_PART.findall(_WEEKDAY.sub("", text))), order).date()


def _from_number(text: str) -> date | None:
    """A date written as 20241231, as a spreadsheet's day number, or as Unix time in any unit."""
    with suppress(ValueError):
        if len(text) == 8 and text.isdecimal():
            return date.fromisoformat(text)
        number = float(text.replace(",", "."))
        if _SPREADSHEET_DAYS[0] <= number <= _SPREADSHEET_DAYS[1]:
            return date(1899, 12, 30) + timedelta(days=int(number))
        for unit in (1, 1e3, 1e6, 1e9):
            if _UNIX_SECONDS[0] <= number / unit <= _UNIX_SECONDS[1]:
                return datetime.fromtimestamp(number / unit, UTC).date()
    return None


@dataclass(frozen=True)
class VendorShape:
    """Where a kind of record keeps its text and time, as dotted paths.

    A record is a user's message only if it has the value "user" at the path `kind`, if given.
    """

    text: str
    time: str
    kind: str = ""


SHAPES = (
    # Rasa: an event of a tracker or a broker, and a row of the SQL store's `events` table.
    VendorShape("text", "timestamp", kind="event"),
    VendorShape("data.text", "timestamp", kind="type_name"),
    # Watson Assistant: what `list_logs` returns, in versions 1 and 2.
    VendorShape("request.input.text", "request_timestamp"),
    # Dialogflow CX: Cloud Logging's requests and replies, the history API, the BigQuery export.
    VendorShape("jsonPayload.queryInput.text.text", "timestamp"),
    VendorShape("jsonPayload.queryResult.text", "timestamp"),
    VendorShape("requestUtterances", "createTime"),
    VendorShape("request.queryInput.text.text", "createTime"),
    VendorShape("request.queryInput.text.text", "request_time"),
    # Dialogflow ES: Cloud Logging's "Dialogflow Request : {…}".
    VendorShape("textPayload.query_input.text.textInputs.text", "timestamp"),
)


def json_messages(root: Node, choice: Choice) -> list[Logged]:
    """The messages in a vendor's JSON, or else in a list of records or of bare strings."""
    items = root.value if isinstance(root.value, list) else [root]
    records = [record for item in items for record in _records_in(item)]
    if choice is None and (logged := _vendor_messages(records, root.file)):
        return logged
    return table_messages([files.json_grid(root.file, map(_flattened, records))], choice)


def _flattened(record: Node) -> Node:
    """A record with its strings alone. A bare string is a message."""
    fields = record.value if isinstance(record.value, dict) else {"text": record}
    cells = {
        name: Node(node.value if isinstance(node.value, str) else "", node.file, node.line)
        for name, node in fields.items()
    }
    return Node(cells, record.file, record.line)


def _records_in(node: Node) -> Iterator[Node]:
    """The innermost records of a JSON value, whatever lists and pages wrap them."""
    if isinstance(node.value, dict):
        inner = (node.value.get(key) for key in _LISTS)
        wrapped = next((each for each in inner if each and isinstance(each.value, list)), None)
        # A record with a text of its own may still carry a list, such as a reply's buttons.
        if wrapped is None or "text" in node.value:
            yield node
            return
        node = wrapped
    if not isinstance(node.value, list):
        yield node
        return
    for item in node.value:
        yield from _records_in(item) if isinstance(item.value, dict) else [item]


def _vendor_messages(records: Sequence[Node], file: str) -> list[Logged]:
    """The users' messages, or an empty list if the records are in no known vendor's format.

    A log may hold each message twice, in a request and in its reply, so only one shape is read.
    """
    readings = {shape: list(_shaped_messages(records, shape)) for shape in SHAPES}
    shape = max(SHAPES, key=lambda each: _fullness(readings[each]))
    if not shape.kind:
        return readings[shape]
    warn_at(
        file,
        [each.line for each in readings[shape] if _RASA_PAYLOAD.fullmatch(each.text)],
        "left out a button's payload or an external event, which no user typed.",
    )
    return [each for each in readings[shape] if not _RASA_PAYLOAD.fullmatch(each.text)]


def _fullness(logged: list[Logged]) -> tuple[int, int]:
    return len(logged), sum(bool(each.time) for each in logged)


def _shaped_messages(records: Sequence[Node], shape: VendorShape) -> Iterator[Logged]:
    for record in records:
        if shape.kind and _at(record, shape.kind).value != "user":
            continue
        text = _at(record, shape.text)
        if isinstance(text.value, str) and text.value.strip():
            time = _at(record, shape.time).value
            yield Logged(text.value, text.line, time if isinstance(time, str) else "")


def _at(node: Node, path: str) -> Node:
    """The value at a path, which may lead through JSON that is kept in a string."""
    for key in path.split("."):
        if isinstance(node.value, str) and (start := node.value.find("{")) >= 0:
            try:
                node = parse_json(node.value[start:].replace("\n", " "), node.file, node.line)
            except MalformedError:
                return Node(None, node.file, node.line)
        if isinstance(node.value, list) and node.value:
            node = node.value[0]
        if not isinstance(node.value, dict):
            return Node(None, node.file, node.line)
        node = node[key]
    return node


def log_separator(file: str, lines: list[str], choice: Choice) -> str | None:
    """The separator under which a header comes soonest, and is widest. None without a header."""
    if lines[0].startswith("```"):
        raise InputError(f"{file}:1: starts with a code fence (```). Remove it.")
    return _separator(lines, choice)


def opens_as_a_table(file: str, lines: list[str], choice: Choice) -> bool:
    """Whether a plain text file has a header of several columns, and rows that agree with it.

    It warns of a first line that may be a header, but is taken for a message.
    """
    separator = _separator(lines, choice)
    if separator is None or choice is not None:
        return choice is not None
    rows = files.sample_rows(lines, separator, headers.ROWS_SEARCHED)
    first = next(line for line in lines if line.strip())
    agrees = len(rows) > 1 and min(map(len, rows[len(rows) // 2 :])) > 1
    # "hi, question" is a sentence, but "date, question" is a header.
    roles = [*_TIME.columns(rows[0]), *headers.INTENT.columns(rows[0])]
    if agrees and (f"{separator} " not in first or roles or not _is_header(rows[0], None)):
        return True
    if (agrees or separator == _NO_SEPARATOR) and _is_header(rows[0], None):
        _warn_of_header(file, first.strip())
    return False


def _warn_of_header(place: str, text: str) -> None:
    warn(
        f"{place}: took {quoted(text)} for a message. If it is a header, give --text-column the "
        "name of the messages' column."
    )


def table_messages(grids: Sequence[Grid], choice: Choice) -> list[Logged]:
    """The messages of a file's tables. Of several sheets, those with a header are the log."""
    tables = [split_log(grid, choice) for grid in grids if grid.rows]
    if any(table.names for table in tables):
        for table in tables:
            if not table.names:
                warn(f'{table.grid.place}: left out, since it has no "text" column.')
        tables = [table for table in tables if table.names]
    return [logged for table in tables for logged in _table_messages(table, choice)]


def split_log(grid: Grid, choice: Choice) -> DataTable:
    """A log's table, split at the row that names a column of messages, or the chosen column."""
    top = [row.texts() for row in grid.rows[: headers.ROWS_SEARCHED]]
    table = DataTable(grid, _header_row(top, choice))
    table.drop_repeated_headers()
    # A message that is cut at a comma looks like one with a note, so every row must be padded too.
    whole = [len(row.cells) for row in table.body if row.width >= len(table.names)]
    table.padded_width = min([table.padded_width, *whole])
    return table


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


def _separator(lines: list[str], choice: Choice) -> str | None:
    found = []
    for separator in (_NO_SEPARATOR, *files.SEPARATORS):
        rows = files.sample_rows(lines, separator, headers.ROWS_SEARCHED)
        if (index := _header_row(rows, choice)) is not None:
            found.append((index, -len(rows[index]), separator))
    return min(found, key=lambda each: each[:2])[2] if found else None


def _table_messages(table: DataTable, choice: Choice) -> Iterator[Logged]:
    file = table.grid.file
    is_vendors = choice is None and any(each <= set(table.names) for each in _VENDOR_COLUMNS)
    if is_vendors and (logged := _vendor_messages(table.nodes(), file)):
        yield from logged
        return
    text = _text_column(table, choice)
    table.check_widths()
    time = next((column for column in _TIME.columns(table.names) if column != text), None)
    body = _from_users(table, text)
    _warn_if_totalled(table, body, text)
    blank = [record.line for record in body if not record.text(text)]
    warn_at(file, blank, "left out a row with no text.")
    for record in body:
        if record.text(text):
            yield Logged(record.text(text), record.line_of(text), record.text(time))


def _warn_if_totalled(table: DataTable, body: Sequence[TableRow], text: int) -> None:
    """Warn if the table seems to list each text once with a count, as analytics exports do."""
    name = next((name for name in table.names if fold(name) in _REPEATS), None)
    if name and len({record.text(text) for record in body}) == len(body):
        warn(
            f"{table.grid.place}: each row counts as one message, whatever its {quoted(name)} "
            "says. If that is how often it was sent, give a log with a row for every message."
        )


def _text_column(table: DataTable, choice: Choice) -> int:
    place, width = table.grid.place, len(table.names) or max(row.width for row in table.body)
    text = table.column(_TEXT, choice, width)
    if text is None and width != 1:
        is_plain = table.grid.separator and not table.names
        lines = " If each line is one message, end the file's name in .txt." if is_plain else ""
        raise InputError(
            f"{place}: cannot tell which column holds the messages. Give --text-column a name or "
            f"a number: {table.numbered_columns()}.{lines}"
        )
    if not table.names and width > 1:
        _warn_of_header(place, table.body[0].text(text))
    return text or 0


def _from_users(table: DataTable, text: int) -> list[TableRow]:
    """The users' rows of a transcript, going by a column that says who spoke."""
    names = enumerate(table.names)
    speakers = [column for column, name in names if fold(name) in _SPEAKER and column != text]
    kept: list[TableRow] = []
    others: list[TableRow] = []
    for record in table.body:
        is_other = any(fold(record.text(column)) in _NOT_THE_USER for column in speakers)
        (others if is_other else kept).append(record)
    warn_at(
        table.grid.file,
        [record.line for record in others],
        "left out a turn of the bot or an agent, since only the users' messages count.",
    )
    return kept
