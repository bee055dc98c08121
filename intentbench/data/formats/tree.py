"""JSON and YAML as one kind of tree, in which every value knows its line."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

from intentbench.core.errors import InputError, MalformedError, quoted
from intentbench.data.formats import limits
from intentbench.data.formats.utterances import fold


class _Bare(str):
    """A number, or in YAML also true, false or null, which was written without quotes."""


_BARE = re.compile(r"true|false|null|-?(?:0|[1-9]\d{0,99})(?:\.\d+)?")
# In valid JSON, these are the line ends and the start of every key and value, in order.
_TOKEN = re.compile(r'(\n)|"(?:[^"\\]++|\\.)*+"|[\[{]|[\w.+-]++')
_ONE_LINE = re.compile(r".++\s*+")
# Objects become tuples of pairs, which keep a repeated key and so stay in step with the tokens.
_DECODER = json.JSONDecoder(
    object_pairs_hook=tuple,
    parse_int=_Bare,
    parse_float=_Bare,
    parse_constant=lambda word: "" if word == "NaN" else word,  # how pandas writes an empty cell
)
# Copilot Studio writes keys such as @odata.type without the quotes that YAML asks for. While its
# files are parsed, a character from Unicode's private area stands in.
_COPILOT_TOPIC = re.compile(r"^\s{0,99}(?:- )?beginDialog:", re.MULTILINE)
_AT_SIGN = "\U0010fffd"
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89abAB]")


class _OnlyLine(int):
    """Line 1 of a file that has no other. It prints as `1:COLUMN`, so a place still finds a row."""

    column = 1

    def __str__(self) -> str:
        return f"1:{self.column}"


@dataclass(slots=True)
class Node:
    """A value and its place. Numbers are kept as the text that was written.

    Asking for the wrong shape raises an `InputError`, so readers need no checks of their own.
    """

    value: "str | bool | list[Node] | dict[str, Node] | None"
    file: str
    line: int
    style: str = ""  # how YAML wrote a string: "|", ">", a quote, or nothing
    repeats_key: bool = False

    def __getitem__(self, key: str) -> "Node":
        """The value under `key`, however the key is cased. A missing one is null."""
        if self.value is not None and not isinstance(self.value, dict):
            raise self.unexpected(f'an entry with "{key}"')
        child = self._find(key)
        return Node(None, self.file, self.line) if child is None else child._unrepeated(key)

    def has(self, *keys: str) -> bool:
        """Whether this is a mapping with all of `keys`."""
        return all(self._find(key) is not None for key in keys)

    def lists(self, *keys: str) -> bool:
        """Whether this is a list in which some entry has all of `keys`."""
        return isinstance(self.value, list) and any(item.has(*keys) for item in self.value)

    @property
    def items(self) -> "list[Node]":
        if isinstance(self.value, list):
            return self.value
        if self.value is None:
            return []
        raise self.unexpected("a list")

    @property
    def fields(self) -> "dict[str, Node]":
        if not isinstance(self.value, dict):
            raise self.unexpected("an entry with named fields")
        return {key: child._unrepeated(key) for key, child in self.value.items()}

    @property
    def text(self) -> str:
        if isinstance(self.value, str):
            return self.value
        if isinstance(self.value, bool):
            return str(self.value).lower()
        if self.value is None:
            return ""
        raise self.unexpected("text")

    @property
    def as_json(self) -> Any:
        """The whole value, with its numbers as numbers."""
        if isinstance(self.value, dict):
            return {key: child.as_json for key, child in self.fields.items()}
        if isinstance(self.value, list):
            return [item.as_json for item in self.value]
        if isinstance(self.value, _Bare) and len(self.value) < limits.LENGTH.most // 10:
            return json.loads(self.value)
        return self.value

    @property
    def is_list_of_texts(self) -> bool:
        items = self.value
        return isinstance(items, list) and all(isinstance(item.value, str) for item in items)

    @property
    def is_true(self) -> bool:
        return self.text.lower() == "true"

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}"

    def unexpected(self, expected: str) -> InputError:
        if isinstance(self.value, list | dict):
            found = "a list" if isinstance(self.value, list) else "an entry with named fields"
        else:
            found = quoted(self.text)
        return InputError(
            f"{self.place}: expected {expected}, but found {found}. "
            "Correct it, or name the right format with --format."
        )

    def _find(self, key: str) -> "Node | None":
        if not isinstance(self.value, dict):
            return None
        if key in self.value:
            return self.value[key]
        wanted = fold(key)
        return next((child for name, child in self.value.items() if fold(name) == wanted), None)

    def _unrepeated(self, key: str) -> "Node":
        # Raised on use, so that a repeat in a part that nobody reads does no harm.
        if self.repeats_key:
            raise InputError(
                f"{self.place}: the key {quoted(key)} appears twice in one entry, which hides "
                "its first value. Merge the two."
            )
        return self


def _put(mapping: dict[str, Node], key: str, child: Node) -> None:
    child.repeats_key = key in mapping
    mapping[key] = child


def parse_json(text: str, file: str, first_line: int = 1, *, is_whole_file: bool = False) -> Node:
    try:
        parsed = _DECODER.decode(text)
    except RecursionError:
        raise limits.NESTING.exceeded(f"{file}:{first_line}") from None
    except json.JSONDecodeError as error:
        raise MalformedError(
            f"{file}:{first_line + error.lineno - 1}: not valid JSON at column {error.colno} "
            f"({error.msg.removesuffix(' at')}). Look for a comment, a stray or missing comma "
            "or quote, or a file that was cut short."
        ) from error
    if len(text) > limits.LIST_ENTRIES.most:
        _check_entry_count(parsed, file)
    is_one_line = is_whole_file and _ONE_LINE.fullmatch(text)
    lines = _token_columns(text) if is_one_line else _token_lines(text, first_line)
    return _locate(parsed, file, lines, depth=0)


def _check_entry_count(parsed: object, file: str) -> None:
    """Raise if the lists have too many entries, before the slower work of finding their lines."""
    level, entries = [parsed], 0
    while level:
        lists = [value for value in level if isinstance(value, list)]
        entries += sum(map(len, lists))
        limits.LIST_ENTRIES.check(entries, file)
        level = [pair[1] for value in level if isinstance(value, tuple) for pair in value]
        level += chain.from_iterable(lists)


def _token_lines(text: str, line: int) -> Iterator[int]:
    for token in _TOKEN.finditer(text):
        if token.lastindex:
            line += 1
        else:
            yield line


def _token_columns(text: str) -> Iterator[int]:
    for token in _TOKEN.finditer(text):
        line = _OnlyLine(1)
        line.column = token.start() + 1
        yield line


def _locate(parsed: object, file: str, lines: Iterator[int], depth: int) -> Node:
    line = next(lines)
    if parsed is None or isinstance(parsed, str | bool):
        return Node(parsed, file, line)
    if depth >= limits.NESTING.most:
        raise limits.NESTING.exceeded(f"{file}:{line}")
    if isinstance(parsed, list):
        return Node([_locate(item, file, lines, depth + 1) for item in parsed], file, line)
    assert isinstance(parsed, tuple)
    mapping: dict[str, Node] = {}
    for key, value in parsed:
        next(lines)
        _put(mapping, key, _locate(value, file, lines, depth + 1))
    return Node(mapping, file, line)


def with_pairs_joined(text: str) -> str:
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def parse_yaml(text: str, file: str) -> list[Node]:
    """The documents of a YAML file, in which `no`, `007` and `null` stay the text they are."""
    import yaml

    # libyaml is far quicker, but refuses an emoji that is escaped as a pair, as Rasa writes it.
    quick = yaml.__with_libyaml__ and not _ESCAPED_SURROGATE.search(text)
    loader: Any = yaml.CBaseLoader if quick else yaml.BaseLoader
    if "@" in text and _COPILOT_TOPIC.search(text):
        text = text.replace("@", _AT_SIGN)

    class Redefining(yaml.BaseLoader):
        """YAML lets an anchor be defined again, and Rasa does, but PyYAML does not."""

        def compose_node(self, parent: Any, index: Any) -> Any:
            if not isinstance(event := self.peek_event(), yaml.AliasEvent):  # type: ignore[no-untyped-call]
                self.anchors.pop(event.anchor, None)
            return super().compose_node(parent, index)

    try:
        # Checked first, since libyaml's composer crashes the process on very deep nesting.
        events: Iterator[Any] = yaml.parse(text, loader)
        depth, has_anchors = 0, False
        for event in events:
            has_anchors |= bool(getattr(event, "anchor", None))
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > limits.NESTING.most:
                raise limits.NESTING.exceeded(f"{file}:{event.start_mark.line + 1}")
        documents = yaml.compose_all(text, Redefining if has_anchors else loader)
        return list(map(_YamlNodes(file).convert, documents))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        if "nesting depth" in str(error.problem):  # libyaml looks ahead, and may see it first
            raise limits.NESTING.exceeded(f"{file}:{line}") from error
        problem = ", ".join(filter(None, (error.context, error.problem)))
        raise MalformedError(
            f"{file}:{line}: not valid YAML ({problem}). Check the indentation (spaces, not tabs), "
            "and put quotes around text that holds a colon or starts with a bracket or a star."
        ) from error
    except (ValueError, OverflowError) as error:
        raise MalformedError(
            f"{file}: has an escape that is not a valid character. Remove it."
        ) from error
    except yaml.YAMLError as error:
        stray = yaml.reader.Reader.NON_PRINTABLE.search(text)
        line = text.count("\n", 0, stray.start() if stray else 0) + 1
        raise MalformedError(
            f"{file}:{line}: holds a control character, which YAML does not allow. Remove it."
        ) from error


class _YamlNodes:
    """Turns PyYAML's nodes into ours. An alias is the same node again, and counts as a copy."""

    def __init__(self, file: str) -> None:
        self._file = file
        # Each finished node, with the size and height that it would have if it were written out.
        self._done: dict[Any, tuple[Node, int, int]] = {}
        self._repeated = 0

    def convert(self, node: Any, depth: int = 0) -> Node:
        line = node.start_mark.line + 1
        if known := self._done.get(node):
            self._repeated += known[1]
            limits.ALIASES.check(self._repeated, f"{self._file}:{line}")
            limits.NESTING.check(depth + known[2], f"{self._file}:{line}")
            return known[0]
        inner: list[Any] = []
        if node.id != "scalar":
            # An alias within its own anchor never ends.
            limits.NESTING.check(depth, f"{self._file}:{line}")
            inner = node.value if node.id == "sequence" else [n for p in node.value for n in p]
        made = self._made(node, line, depth)
        size = 1 + len(node.value) + sum(self._done[each][1] for each in inner)
        self._done[node] = made, size, max((1 + self._done[each][2] for each in inner), default=0)
        return made

    def _made(self, node: Any, line: int, depth: int) -> Node:
        if node.id == "scalar":
            style = node.style or ""
            value = with_pairs_joined(node.value) if style == '"' else node.value
            value = value.replace(_AT_SIGN, "@")
            value = _Bare(value) if not style and _BARE.fullmatch(value) else value
            # A block's text starts on the line below its `|` or `>`.
            return Node(value or None, self._file, line + (style in ("|", ">")), style)
        if node.id == "sequence":
            return Node([self.convert(item, depth + 1) for item in node.value], self._file, line)
        own: dict[str, Node] = {}
        merged: dict[str, Node] = {}
        for pair in node.value:
            key, child = (self.convert(each, depth + 1) for each in pair)
            if key.value == "<<":
                for base in child.items if isinstance(child.value, list) else [child]:
                    merged = base.fields | merged
            else:
                _put(own, key.value if isinstance(key.value, str) else "", child)
        return Node(merged | own, self._file, line)
