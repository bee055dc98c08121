"""The users' messages in the logs of Rasa, Watson and Dialogflow."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from intentbench.core.errors import MalformedError, warn_at
from intentbench.data.formats.json_tree import parse_json
from intentbench.data.formats.tree import Node
from intentbench.data.logs.message import Logged

# The keys under which a log keeps its records: a tracker's events, a page's logs, and so on.
_LISTS = ("events", "logs", "entries", "conversations", "interactions", "messages", "data")
# A button sends "/intent", and a reminder "EXTERNAL: intent". Neither reaches the classifier.
_RASA_PAYLOAD = re.compile(r"/[\w./-]+(?:@[\d.]+)?\s*(?:\{.*\})?|EXTERNAL: \S+", re.DOTALL)


@dataclass(frozen=True)
class Shape:
    """Where a kind of record keeps its text and time, as dotted paths.

    A record is a user's message only if it has the value "user" at the path `kind`, if given.
    """

    text: str
    time: str
    kind: str = ""


SHAPES = (
    # Rasa: an event of a tracker or a broker, and a row of the SQL store's `events` table.
    Shape("text", "timestamp", kind="event"),
    Shape("data.text", "timestamp", kind="type_name"),
    # Watson Assistant: what `list_logs` returns, in versions 1 and 2.
    Shape("request.input.text", "request_timestamp"),
    # Dialogflow CX: Cloud Logging's requests and replies, the history API, the BigQuery export.
    Shape("jsonPayload.queryInput.text.text", "timestamp"),
    Shape("jsonPayload.queryResult.text", "timestamp"),
    Shape("requestUtterances", "createTime"),
    Shape("request.queryInput.text.text", "createTime"),
    Shape("request.queryInput.text.text", "request_time"),
    # Dialogflow ES: Cloud Logging's "Dialogflow Request : {…}".
    Shape("textPayload.query_input.text.textInputs.text", "timestamp"),
)


def records_in(node: Node) -> Iterator[Node]:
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
        yield from records_in(item) if isinstance(item.value, dict) else [item]


def vendor_messages(records: Sequence[Node], file: str) -> list[Logged]:
    """The users' messages, or an empty list if the records are in no known vendor's format.

    A log may hold each message twice, in a request and in its reply, so only one shape is read.
    """
    readings = {shape: list(_messages(records, shape)) for shape in SHAPES}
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


def _messages(records: Sequence[Node], shape: Shape) -> Iterator[Logged]:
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
