"""JSON Lines, and JSON that is a list of records."""

from collections.abc import Iterable

from intentbench.data.formats import limits
from intentbench.data.formats.json_tree import parse_json
from intentbench.data.formats.source import Source
from intentbench.data.formats.tables.grid import Cell, Grid, Record
from intentbench.data.formats.tables.headers import names_text_and_intent
from intentbench.data.formats.tree import Node


def read_jsonl(source: Source) -> list[Grid]:
    source.check_value_count(",[{")
    numbered = enumerate(source.lines, start=1)
    items = (parse_json(line, source.name, number) for number, line in numbered if line.strip())
    return [_grid(source.name, items)]


def is_json(root: Node) -> bool:
    return (
        isinstance(root.value, list)
        and bool(root.value)
        and all(isinstance(item.value, list | dict) for item in root.value)
    )


def wrapped_list(root: Node) -> Node | None:
    """The one list of labelled records in an object such as `{"data": [...]}`."""
    children = root.value.values() if isinstance(root.value, dict) else ()
    firsts = ((child, child.items[0].value) for child in children if is_json(child))
    lists = [
        child for child, first in firsts if isinstance(first, dict) and names_text_and_intent(first)
    ]
    return lists[0] if len(lists) == 1 else None


def read_json(source: Source) -> list[Grid]:
    return [_grid(source.name, (wrapped_list(source.json) or source.json).items)]


def _grid(file: str, items: Iterable[Node]) -> Grid:
    columns: dict[str, int] = {}
    records = []
    size = 0
    for item in items:
        if isinstance(item.value, list):
            nodes = item.value
        else:
            fields = item.fields
            for name in fields:
                columns.setdefault(name, len(columns))
            absent = Node("", file, item.line)
            nodes = [fields.get(name, absent) for name in columns]
        size += len(nodes)
        limits.COLUMNS.check(len(nodes), item.place)
        limits.VALUES.check(size, file)
        records.append(Record(item.line, list(map(_cell, nodes)), [node.line for node in nodes]))
    return Grid(file, records, list(columns) or None)


def _cell(node: Node) -> Cell:
    """Nested values, such as tokens and entities, are no cells. A list of one label is."""
    if isinstance(node.value, list) and len(node.value) == 1:
        node = node.value[0]
    if isinstance(node.value, list | dict):
        return ""
    return None if node.value is None else node.text
