"""Follow the paths of a format's entry through a tree."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from intentbench.data.formats.tree import Node
from intentbench.registry.formats import Step, Test

# Recognising a format by the start of each list keeps that quick on a large file.
ITEMS_SAMPLED = 200


class Trail(NamedTuple):
    """The node that each step led to, and the keys that `{intent}` and `{language}` stood for."""

    nodes: tuple[Node, ...]
    captured: dict[str, str]

    @property
    def end(self) -> Node:
        return self.nodes[-1]


# Told of each node from which a step could not be taken, and of that step's position.
DeadEnd = Callable[[Node, int], None]


def walk(start: Node, path: Sequence[Step], dead_end: DeadEnd) -> Iterator[Trail]:
    """Every way down `path`, in the order of the file."""

    def onward(trails: Iterable[Trail], position: int) -> Iterator[Trail]:
        step = path[position]
        for nodes, captured in trails:
            moves = _moves(nodes[-1], step)
            if moves is None and step.optional:
                moves = [("", nodes[-1])]
            if moves is None:
                dead_end(nodes[-1], position)
            for key, child in moves or ():
                keys = captured | {step.capture: key} if step.capture and key else captured
                yield Trail((*nodes, child), keys)

    trails = iter([Trail((start,), {})])
    for position in range(len(path)):
        trails = onward(trails, position)
    return trails


def find(start: Node, path: Sequence[Step], most: int | None = None) -> Iterator[Node]:
    """The values at `path` that are not null, by way of at most `most` items of each list."""
    if start.value is None:
        return
    if not path:
        yield start
        return
    moves = _moves(start, path[0])
    if moves is None and path[0].optional:
        moves = [("", start)]
    for _, child in islice(moves or (), most):
        yield from find(child, path[1:], most)


def passes(start: Node, test: Test) -> bool:
    if test.value is None:
        return any(find(start, test.path, ITEMS_SAMPLED)) != test.negated
    values = (node for node in find(start, test.path) if isinstance(node.value, str | bool))
    if test.value in ("true", "false"):  # a spreadsheet saves these in capitals
        return any(node.text.lower() == test.value for node in values) != test.negated
    return any(node.text == test.value for node in values) != test.negated


def _moves(node: Node, step: Step) -> Iterable[tuple[str, Node]] | None:
    """Where `step` leads from `node`, or None if the node has no such part."""
    value = node.value
    if step.capture:
        return node.fields.items() if isinstance(value, dict) else None
    if step.keys:
        if not isinstance(value, list | dict):
            return None
        for key in step.keys:
            if node.has(key):
                return [(key, node[key])]
            if isinstance(value, list) and key.isdecimal() and int(key[:9]) < len(value):
                return [(key, value[int(key[:9])])]
        return None
    if not isinstance(value, list):
        return None
    if step.having:
        field, wanted = step.having
        value = [item for item in value if item.has(field) and item[field].value == wanted]
    return (("", item) for item in value)
