"""Build a tree from YAML's events, so that `no`, `007` and `null` stay the text they are."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from intentbench.core.errors import MalformedError, quoted
from intentbench.data.formats import limits
from intentbench.data.formats.tree import Node, put

_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89abAB]")


def with_pairs_joined(text: str) -> str:
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def parse_yaml(text: str, file: str) -> list[Node]:
    """The documents of a YAML file."""
    import yaml

    # libyaml is far quicker, but refuses an emoji that is escaped as a pair, as Rasa writes it.
    quick = yaml.__with_libyaml__ and not _ESCAPED_SURROGATE.search(text)
    loader = yaml.CBaseLoader if quick else yaml.BaseLoader
    try:
        return _Builder(yaml.parse(text, Loader=loader), file).documents()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        if "nesting depth" in str(error.problem):  # libyaml looks ahead, and may see it first
            raise limits.NESTING.exceeded(f"{file}:{line}") from error
        raise MalformedError(
            f"{file}:{line}: not valid YAML ({error.problem}). Check the indentation (spaces, "
            "not tabs), and put quotes around text that holds a colon or starts with a bracket."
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


class _Builder:
    def __init__(self, events: Iterator[Any], file: str) -> None:
        self.events = events
        self.file = file
        self.anchors: dict[str, tuple[Node, int]] = {}
        self.size = 0  # characters and values so far, with aliases written out
        self.repeated = 0

    def documents(self) -> list[Node]:
        return [
            self.node(next(self.events), depth=0)
            for event in self.events
            if _kind(event) == "DocumentStartEvent"
        ]

    def node(self, event: Any, depth: int) -> Node:
        kind, line, size_before = _kind(event), event.start_mark.line + 1, self.size
        if kind == "AliasEvent":
            return self.alias(event.anchor, line)
        self.size += 1
        if kind == "ScalarEvent":
            self.size += len(event.value)
            style = event.style or ""
            # A block's text starts on the line below its `|` or `>`.
            value = with_pairs_joined(event.value) if style == '"' else event.value
            node = Node(value or None, self.file, line + (style in ("|", ">")), style)
        elif depth >= limits.NESTING.most:
            raise limits.NESTING.exceeded(f"{self.file}:{line}")
        elif kind == "SequenceStartEvent":
            node = Node(list(self.children(depth + 1)), self.file, line)
        else:
            node = Node(self.mapping(depth + 1), self.file, line)
        if event.anchor:
            self.anchors[event.anchor] = (node, self.size - size_before)
        return node

    def children(self, depth: int) -> Iterator[Node]:
        for event in self.events:
            if _kind(event) in ("SequenceEndEvent", "MappingEndEvent"):
                return
            yield self.node(event, depth)

    def mapping(self, depth: int) -> dict[str, Node]:
        own: dict[str, Node] = {}
        merged: dict[str, Node] = {}
        children = self.children(depth)
        for key, value in zip(children, children, strict=True):
            if key.value == "<<":
                for base in value.items if isinstance(value.value, list) else [value]:
                    merged = base.fields | merged
            else:
                put(own, key.value if isinstance(key.value, str) else "", value)
        return merged | own

    def alias(self, anchor: str, line: int) -> Node:
        if anchor not in self.anchors:
            raise MalformedError(
                f"{self.file}:{line}: the YAML alias {quoted('*' + anchor)} refers to nothing "
                "complete above it. If it is text, put it in quotes."
            )
        node, size = self.anchors[anchor]
        self.size += size
        self.repeated += size
        limits.ALIASES.check(self.repeated, f"{self.file}:{line}")
        return replace(node)


def _kind(event: object) -> str:
    return type(event).__name__
