"""Finds the users' messages in a table, or in a vendor's log."""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress

from intentbench.core.errors import InputError, MalformedError, listing, quoted, warn, warn_at
from intentbench.data.dates import TIME, Logged, only_dates
from intentbench.data.formats.tables import files, headers
from intentbench.data.formats.tables.grid import Grid, TableRow
from intentbench.data.formats.tables.headers import Choice, DataTable, Role, folded
from intentbench.data.formats.tree import Node, parse_json
from intentbench.data.formats.utterances import fold
from intentbench.data.speakers import is_about_the_speaker, names_a_speaker, users_rows
from intentbench.data.typed import Layout, holds_more_turns, typed_layout, typed_table
from intentbench.registry.base import ReadOptions

_TEXT = Role(
    "text",
    *headers.TEXT.words[:2],
    " ".join(
        f"{who}_{what}"
        for who in ("user", "customer", "client", "visitor", "human")
        for what in ("text", "message", "msg", "question", "query", "input", "prompt", "request")
    ),
    *headers.TEXT.words[2:],
    "message_text query_text input_text request_text request_utterance msg body transcript",
)
_REPEATS = folded("count counts frequency freq occurrences repeats hits")
_MESSAGE_ID = Role("id", "message_id msg_id")
# Tables of Rasa's events, from its tracker store, broker or elsewhere, and Dialogflow's BigQuery.
_VENDOR_COLUMNS = (
    "type_name data",
    "sender_id data",
    "event timestamp text",
    "request request_time",
)
# No text holds this control character, so as a separator it leaves each line one cell.
_NO_SEPARATOR = "\x1f"

# The keys under which a log keeps its records: a tracker's events, a page's logs, and so on.
_LISTS = (
    "events",
    "logs",
    "entries",
    "conversations",
    "interactions",
    "messages",
    "turns",
    "activities",
    "data",
)
# A button sends "/intent", and a reminder "EXTERNAL: intent". Neither reaches the classifier.
_RASA_PAYLOAD = re.compile(r"\s*(?:/[^{@]|EXTERNAL: \S)")


@dataclass(frozen=True)
class VendorShape:
    """Where a kind of record keeps its text, time and id, as dotted paths.

    `text` may be several paths, of which the first with a value counts. A record is a user's
    message only if it has the value "user" at the path `kind`, if given.
    """

    text: str
    time: str
    id: str = ""
    kind: str = ""
    speech: str = ""  # marks a spoken turn whose words this kind of record lacks


_CX_TURN = "request.queryInput.text.text response.queryResult.transcript"
SHAPES = (
    # Rasa: an event of a tracker or a broker, and a row of the SQL store's or broker's table.
    VendorShape("text", "timestamp", "message_id", kind="event"),
    VendorShape("data.text", "timestamp", "data.message_id", kind="type_name"),
    VendorShape("data.text", "data.timestamp", "data.message_id", kind="data.event"),
    # Watson Assistant: what `list_logs` returns, in versions 1 and 2.
    VendorShape("request.input.text", "request_timestamp", "log_id"),
    # Dialogflow CX: Cloud Logging's replies and requests, the history API, the BigQuery export.
    VendorShape(
        "jsonPayload.queryResult.text jsonPayload.queryResult.transcript", "timestamp", "insertId"
    ),
    VendorShape(
        "jsonPayload.queryInput.text.text",
        "timestamp",
        "insertId",
        speech="jsonPayload.queryInput.audio",
    ),
    VendorShape("requestUtterances", "createTime"),
    VendorShape(_CX_TURN, "createTime", speech="request.queryInput.audio"),
    VendorShape(_CX_TURN, "request_time", speech="request.queryInput.audio"),
    # Dialogflow ES: Cloud Logging's "Dialogflow Request : {…}".
    VendorShape("textPayload.query_input.text.textInputs.text", "timestamp", "insertId"),
)


def json_messages(root: Node, options: ReadOptions) -> list[Logged]:
    """The messages in a vendor's JSON, or else in a list of records or of bare strings."""
    items = root.value if isinstance(root.value, list) else [root]
    records = [record for item in items for record in _records_in(item)]
    if (logged := _vendor_messages(records, root.file, options)) is not None:
        return logged
    return table_messages([files.json_grid(root.file, map(_flattened, records))], options)


def _flattened(record: Node) -> Node:
    """A record with its plain values, and those of its speaker. A bare string is a message."""
    cells: dict[str, Node] = {}
    for name, node in (
        record.value if isinstance(record.value, dict) else {"text": record}
    ).items():
        cells[name] = _plain(name, node)
        for key, part in node.value.items() if isinstance(node.value, dict) else ():
            if is_about_the_speaker(name) or is_about_the_speaker(key):
                cells[f"{name}.{key}"] = _plain(key, part)
    return Node(cells, record.file, record.line)


def _plain(name: str, node: Node) -> Node:
    is_flag = isinstance(node.value, bool) and not _TEXT.columns([name])
    return Node(node.text if is_flag or isinstance(node.value, str) else "", node.file, node.line)


def typed_messages(
    file: str, texts: Iterable[Logged], layout: Layout, options: ReadOptions
) -> list[Logged]:
    """The users' turns of a typed transcript."""
    table = typed_table(file, texts, layout)
    joined = [row.line for row in table.body if holds_more_turns(row.text(2))]
    if len(joined) > len(table.body) / 2 and not options.user_rows:
        raise InputError(
            f"{file}:{joined[0]}: seems to hold several speakers' turns on one line. Start each "
            "turn on a new line, or give --user-rows all if users wrote all of it."
        )
    return _users_messages(table, 2, 0, options)


def _records_in(node: Node) -> Iterator[Node]:
    """The innermost records of a JSON value, whatever lists and pages wrap them."""
    if isinstance(node.value, dict):
        inner = (node.value.get(key) for key in _LISTS)
        wrapped = next((each for each in inner if each and isinstance(each.value, list)), None)
        # A record with a text of its own may still carry a list, such as a reply's buttons.
        if wrapped is None or "text" in node.value:
            yield node
            return
        # A tracker names its user once, and a message's id may be unique for that user alone.
        for event in wrapped.items if "sender_id" in node.value else ():
            if isinstance(event.value, dict):
                event.value.setdefault("sender_id", node.value["sender_id"])
        node = wrapped
    if not isinstance(node.value, list):
        yield node
        return
    for item in node.value:
        yield from _records_in(item) if isinstance(item.value, dict) else [item]


def _vendor_messages(
    records: Sequence[Node], file: str, options: ReadOptions
) -> list[Logged] | None:
    """The users' messages, or `None` if the records are in no known vendor's format.

    A log may hold each message twice, in a request and in its reply, so only one shape is read.
    """
    chosen = options.text_column
    shapes = [each for each in SHAPES if chosen is None or str(chosen) in each.text.split(".")]
    readings = {shape: found for shape in shapes if (found := _shaped_turns(records, shape))}
    if not readings:
        return None
    shape = max(readings, key=lambda each: _fullness([turn for turn, _ in readings[each]]))
    if options.user_rows:
        warn(f"{file}: its format says who spoke, so --user-rows has no effect.")
    spoken = [each.line for each in records if shape.speech and _is_unheard(each, shape)]
    warn_at(file, spoken, "left out a spoken turn, whose words are in the reply. Export that too.")
    logged = _once(file, [(turn, key) for turn, key in readings[shape] if turn.text.strip()])
    if not shape.kind:
        return logged
    warn_at(
        file,
        [each.line for each in logged if _RASA_PAYLOAD.match(each.text)],
        "left out a button's payload or an external event, which no user typed.",
    )
    return [each for each in logged if not _RASA_PAYLOAD.match(each.text)]


def _fullness(logged: list[Logged]) -> tuple[int, int]:
    return sum(bool(each.text) for each in logged), sum(bool(each.time) for each in logged)


def _is_unheard(record: Node, shape: VendorShape) -> bool:
    return _at(record, shape.speech).value is not None and _text_at(record, shape.text) is None


def _shaped_turns(records: Sequence[Node], shape: VendorShape) -> list[tuple[Logged, Hashable]]:
    """Each user's turn, with what identifies it if the record has an id."""
    turns: list[tuple[Logged, Hashable]] = []
    for record in records:
        if shape.kind and _string(record, shape.kind).lower() != "user":
            continue
        if (text := _text_at(record, shape.text)) is not None:
            identity = shape.id and _string(record, shape.id)
            key = identity and (identity, _string(record, "sender_id"), text.text)
            turns.append((Logged(text.text, text.line, _string(record, shape.time)), key))
    return turns


def _once(file: str, turns: Sequence[tuple[Logged, Hashable]]) -> list[Logged]:
    """The turns, without those whose key an earlier one has. An empty key identifies nothing."""
    first: dict[Hashable, Logged] = {}
    is_repeat = [key and first.setdefault(key, turn) is not turn for turn, key in turns]
    repeats = [turn.line for turn, _ in compress(turns, is_repeat)]
    warn_at(file, repeats, "left out a message that was saved again, with the same id.")
    return [turn for (turn, _), skip in zip(turns, is_repeat, strict=True) if not skip]


def _text_at(record: Node, paths: str) -> Node | None:
    nodes = (_at(record, path) for path in paths.split())
    return next((node for node in nodes if isinstance(node.value, str)), None)


def _string(record: Node, path: str) -> str:
    value = _at(record, path).value
    return value if isinstance(value, str) else ""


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
    roles = [*TIME.columns(rows[0]), *headers.INTENT.columns(rows[0])]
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


def table_messages(grids: Sequence[Grid], options: ReadOptions) -> list[Logged]:
    """The messages of a file's tables. Of several sheets, those with a header are the log."""
    tables = [split_log(grid, options.text_column) for grid in grids if grid.rows]
    if any(table.names for table in tables):
        for table in tables:
            if not table.names:
                warn(f'{table.grid.place}: left out, since it has no "text" column.')
        tables = [table for table in tables if table.names]
    return [logged for table in tables for logged in _table_messages(table, options)]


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
    return named or _is_vendors(cells) or bool(_TEXT.columns(cells))


def _is_vendors(names: Sequence[str]) -> bool:
    return any(headers.includes(names, columns.split()) for columns in _VENDOR_COLUMNS)


def _separator(lines: list[str], choice: Choice) -> str | None:
    found = []
    for separator in (_NO_SEPARATOR, *files.SEPARATORS):
        rows = files.sample_rows(lines, separator, headers.ROWS_SEARCHED)
        if (index := _header_row(rows, choice)) is not None:
            found.append((index, -len(rows[index]), separator))
    return min(found, key=lambda each: each[:2])[2] if found else None


def _table_messages(table: DataTable, options: ReadOptions) -> list[Logged]:
    file = table.grid.file
    table.check_widths()
    records = table.nodes() if _is_vendors(table.names) else []
    if (logged := _vendor_messages(records, file, options)) is not None:
        return logged
    text = _text_column(table, options.text_column)
    time = next((column for column in TIME.columns(table.names) if column != text), None)
    if layout := typed_layout(row.text(text) for row in table.body):
        cells = (Logged(row.text(text), row.line, row.text(time)) for row in table.body)
        return typed_messages(file, cells, layout, options)
    return _users_messages(table, text, time, options)


def _users_messages(
    table: DataTable, text: int, time: int | None, options: ReadOptions
) -> list[Logged]:
    file = table.grid.file
    identity = next(iter(_MESSAGE_ID.columns(table.names)), None)
    body = users_rows(table, text, options.user_rows)
    _warn_if_totalled(table, body, text)
    warn_at(file, [row.line for row in body if not row.text(text)], "left out a row with no text.")
    # Ids may start again in each conversation, so only a whole row counts as a repeat.
    turns = [
        (Logged(said, row.line_of(text), row.text(time)), row.text(identity) and tuple(row.cells))
        for row in body
        if (said := row.text(text))
    ]
    return _once(file, turns)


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
    if text is None and width == 1 and TIME.columns(table.names):
        raise only_dates(place)
    if text is None and width != 1:
        is_plain = table.grid.separator and not table.names
        lines = " If each line is one message, end the file's name in .txt." if is_plain else ""
        raise InputError(
            f"{place}: cannot tell which column holds the messages. Give --text-column a name or "
            f"a number: {table.numbered_columns()}.{lines}"
        )
    if not table.names and width > 1:
        _warn_of_header(place, table.body[0].text(text))
    if choice is None and text is not None and (rivals := _rival_columns(table, text)):
        raise InputError(
            f"{place}: the users' messages could be in any of the columns "
            f"{listing(map(quoted, [table.names[text], *rivals]))}. Name one with --text-column."
        )
    return text or 0


def _rival_columns(table: DataTable, text: int) -> list[str]:
    """Other columns that are named as messages are, and hold other sentences than `text` does."""
    if names_a_speaker(table.names[text]):
        return []
    return [
        name
        for at, name in enumerate(table.names)
        if _TEXT.columns([name])
        and any(" " in row.text(at) and row.text(at) != row.text(text) for row in table.body)
    ]
