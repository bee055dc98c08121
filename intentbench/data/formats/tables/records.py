"""JSON Lines, and JSON that is a table: a list of records, or a mapping of columns."""

from collections.abc import Iterable, Iterator, Sequence

from intentbench.data.formats import limits
from intentbench.data.formats.json_tree import parse_json
from intentbench.data.formats.source import Source
from intentbench.data.formats.tables import headers
from intentbench.data.formats.tables.grid import Cell, Grid, Nested, Record
from intentbench.data.formats.tables.layout import check_widths
from intentbench.data.formats.tree import Node

# Where an object such as {"name": "greet", "confidence": 0.9} keeps its value.
_VALUE_KEYS = ("name", "text")
_EXAMPLE_KEYS = ("patterns", "examples", "utterances", "samples", "phrases", "questions")
_SPLIT_NAMES = frozenset({"train", "training", "dev", "val", "valid", "validation", "test"})


def read_jsonl(source: Source) -> list[Grid]:
    return [_grid(source.name, _lines(source))]


def json_lines(source: Source) -> Node:
    """A JSON Lines file as one list."""
    return Node(list(_lines(source)), source.name, 1)


def is_json(root: Node) -> bool:
    return (
        isinstance(root.value, list)
        and bool(root.value)
        and all(isinstance(item.value, list | dict) for item in root.value)
    )


def holds_table(root: Node) -> bool:
    return bool(_wrapped_list(root)) or _is_columns(root) or _is_numbered(root)


def is_mapping_of_intents(root: Node) -> bool:
    """Whether it is like `{"greet": ["hi", "hello"]}`, perhaps with a key before each list."""
    groups = (root["intents"] if root.has("intents") else root).value
    if not isinstance(groups, dict) or len(groups) < 2:
        return False
    if all(any(map(group.has, _EXAMPLE_KEYS)) for group in groups.values()):
        return True
    names = list(groups)
    is_table = headers.TEXT.columns(names) and headers.OTHER.columns(names) and len(names) < 5
    if is_table or not all(group.is_list_of_texts for group in groups.values()):
        return False
    # `{"X": [...], "y": [...]}` is a table too: its lists are of one length, and one repeats.
    lists = [[item.text for item in group.items] for group in groups.values()]
    has_labels = len(set(map(len, lists))) == 1 and any(
        len(set(each)) <= len(each) / 2 for each in lists
    )
    return not has_labels and not _SPLIT_NAMES.issuperset(map(str.lower, names))


def read_json(source: Source) -> list[Grid]:
    root = source.json
    if _is_numbered(root):
        return [_grid(source.name, root.fields.values())]
    items = _transposed(root) if _is_columns(root) else (_wrapped_list(root) or root).items
    return [_grid(source.name, items)]


def as_tree(grid: Grid, columns: Sequence[str]) -> Node:
    """A table as a list of records, starting below the header row that has `columns`."""
    records = iter(grid.records)
    header = next((each for each in records if headers.includes(each.cells, columns)), None)
    if header is None:
        return Node(None, grid.file, 1)
    check_widths(grid, body := list(records), len(header.cells), header.width)
    rows = [
        {
            header.text(at): Node(record.text(at), grid.file, record.line)
            for at in range(header.width)
        }
        for record in body
    ]
    items = [Node(row, grid.file, record.line) for row, record in zip(rows, body, strict=True)]
    return Node(items, grid.file, header.line)


def _lines(source: Source) -> Iterator[Node]:
    source.check_value_count(",[{")
    for number, line in enumerate(source.lines, start=1):
        if line.strip():
            yield parse_json(line.removeprefix("\ufeff"), source.name, number)


def _wrapped_list(root: Node) -> Node | None:
    """The one list of labelled records in an object such as `{"data": [...]}`."""
    children = root.value.values() if isinstance(root.value, dict) else ()
    firsts = ((child, child.items[0].value) for child in children if is_json(child))
    lists = [
        child
        for child, first in firsts
        if isinstance(first, dict) and headers.names_text_and_intent(first)
    ]
    return lists[0] if len(lists) == 1 else None


def _is_numbered(root: Node) -> bool:
    """Whether it is records by number: `{"0": {"text": ..., "label": ...}, "1": ...}`."""
    records = root.value if isinstance(root.value, dict) else {}
    return bool(records) and all(
        key.isdecimal()
        and isinstance(each.value, dict)
        and headers.names_text_and_intent(each.value)
        for key, each in records.items()
    )


def _is_columns(root: Node) -> bool:
    """Whether it is columns by name, `{"text": [...], "label": [...]}`, or pandas's form of it."""
    if not (isinstance(root.value, dict) and headers.names_text_and_intent(root.value)):
        return False
    columns = [child.value for child in root.value.values()]
    if all(isinstance(each, dict) and all(map(str.isdecimal, each)) for each in columns):
        return len({tuple(child.fields) for child in root.value.values()}) == 1
    sizes = {len(each) if isinstance(each, list) else 0 for each in columns}
    return len(sizes) == 1 and 0 not in sizes and not _wrapped_list(root)


def _transposed(root: Node) -> Iterator[Node]:
    names = list(root.fields)
    columns = [
        child.items if isinstance(child.value, list) else child.fields.values()
        for child in root.fields.values()
    ]
    for cells in zip(*columns, strict=True):
        yield Node(dict(zip(names, cells, strict=True)), root.file, cells[0].line)


def _grid(file: str, items: Iterable[Node]) -> Grid:
    columns: dict[str, int] = {}
    records = []
    size = 0
    for item in items:
        if isinstance(item.value, list):
            nodes = item.value
        else:
            fields = item.fields
            for name, child in list(fields.items()):
                if child.has("name", "confidence"):
                    fields.setdefault(f"{name}_confidence", child["confidence"])
            for name in fields:
                columns.setdefault(name, len(columns))
            absent = Node("", file, item.line)
            nodes = [fields.get(name, absent) for name in columns]
        size += len(nodes)
        limits.COLUMNS.check(len(nodes), item.place)
        limits.VALUES.check(size, file)
        lines = [
            (node.items[0] if node.value and node.is_list_of_texts else node).line for node in nodes
        ]
        records.append(Record(item.line, list(map(_cell, nodes)), lines))
    return Grid(file, records, list(columns) or None)


def _cell(node: Node) -> Cell:
    if isinstance(node.value, list):
        items = [_named_value(item) for item in node.value]
        if any(isinstance(item.value, list | dict) for item in items):
            return Nested(None)
        if len(items) != 1 or isinstance(node.value[0].value, dict):
            return Nested([(item.text, item.line) for item in items])
        node = items[0]
    elif isinstance(node.value, dict):
        value = _named_value(node)
        plain = not isinstance(value.value, list | dict)
        return Nested([(value.text, value.line)] if plain else None)
    return None if node.value is None else node.text


def _named_value(node: Node) -> Node:
    values = node.value if isinstance(node.value, dict) else {}
    return next((values[key] for key in _VALUE_KEYS if key in values), node)
