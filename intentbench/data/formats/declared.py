"""Reads a file as a format's entry in the registry describes it."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice, pairwise, takewhile
from pathlib import Path
from typing import NamedTuple, TypeVar

from intentbench.core.errors import InputError, listing, quoted, warn, warn_at
from intentbench.core.rows import Description
from intentbench.data.formats import limits
from intentbench.data.formats.described import tool_definition
from intentbench.data.formats.source import Source
from intentbench.data.formats.tables import files, headers
from intentbench.data.formats.tree import Node
from intentbench.data.formats.utterances import (
    SEVERAL_LABELS,
    Utterance,
    fold,
    is_among,
    spells_out_of_scope,
)
from intentbench.registry.formats import Format, FormatPart, Step, Test, parse_condition, parse_path

# Recognising a format by the start of each list keeps that quick on a large file.
ITEMS_SAMPLED = 200
_EXAMPLE_KEYS = frozenset(
    {"patterns", "examples", "utterances", "samples", "phrases", "questions", "sentences"}
    | {"queries", "trainingphrases", "triggerphrases", "triggerqueries", "expressions", "utterance"}
)
Value = TypeVar("Value")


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


def recognises(entry: Format, root: Node) -> bool:
    if entry.front_matter:
        return False
    if not entry.when:
        return any(_applies(place, root) for place in entry.places)
    return any(all(passes(root, test) for test in parse_condition(each)) for each in entry.when)


def read_declared(
    entry: Format, source: Source, roots: Sequence[Node]
) -> Iterator[Utterance | Description]:
    """The utterances and descriptions under `roots`, which are the documents of `source`."""
    if entry.copied_to:
        copy = source.path.parent / entry.copied_to.replace("{stem}", source.path.stem)
        if source.listing and source.neighbour(Path(os.path.normpath(copy))):
            return
    reader = _DeclaredReader(entry, source)
    for root in roots:
        if _condition((), entry.incomplete_when)(Trail((root,), {})):
            raise InputError(
                f"{source.name}: is one page of a longer list, so some entries are missing. Fetch "
                "the other pages, join their lists, and remove the cursor."
            )
        places = [place for place in entry.places if entry.describes or _applies(place, root)]
        if not places and (len(roots) > 1 or recognises(entry, root)) and has_examples(root):
            problem = "left out what look like utterances, in a place where this format has none."
            reader.left_out[f"{problem} Check the spelling of its keys."].append(root.line)
        for place in places:
            yield from (reader.descriptions if place.describes else reader.utterances)(root, place)
        if entry.stray_lists:
            reader.note_stray_lists(root)
    for problem, lines in reader.left_out.items():
        warn_at(source.name, lines, problem)
    counts = {
        path: sum(1 for root in roots for _ in find(root, parse_path(path)))
        for path in entry.unread
    }
    if unread := [f'{n:,} under "{_last_key(path)}"' for path, n in counts.items() if n]:
        warn(
            f"{source.name}: left out utterances that are not this format's training data: "
            f"{listing(unread)}."
        )


def _last_key(path: str) -> str:
    return next((step.keys[0] for step in reversed(parse_path(path)) if step.keys), path)


def _applies(place: FormatPart, root: Node) -> bool:
    path = parse_path(place.texts) + (parse_path(place.pieces) if place.pieces else ())
    return any(find(root, path, ITEMS_SAMPLED)) or any(find(root, path))


class _DeclaredReader:
    def __init__(self, entry: Format, source: Source) -> None:
        self._entry = entry
        self._from_name: dict[str, str] = {}
        for pattern in reversed(entry.file_name):
            if match := re.search(pattern, source.path.absolute().as_posix()):
                self._from_name |= {key: text for key, text in match.groupdict().items() if text}
        self._is_disabled = any(
            (other := source.neighbour(source.path.parent / name))
            and re.search(pattern, other.data.decode(errors="replace").replace("\0", ""))
            for name, pattern in entry.disabled_by.items()
        )
        self.left_out: dict[str, list[int]] = defaultdict(list)
        # The identities of the nodes that were read, or that a warning already names.
        self._seen: set[int] = set()

    def note_stray_lists(self, root: Node) -> None:
        for key, node in _lists_named(root, self._entry.stray_lists, self._seen):
            problem = f"left out {quoted(key)}, which may hold utterances. If so, move them."
            self.left_out[problem].append(node.line)

    def utterances(self, root: Node, place: FormatPart) -> Iterator[Utterance]:
        path = parse_path(place.texts)
        intents, languages = _values(path, place.intent), _values(path, place.language)
        entities = [_beside(path, parse_path(each), _count) for each in place.entities]
        is_disabled = _condition(path, place.disabled_when)
        is_out_of_scope = _condition(path, place.out_of_scope_when)
        self._note_second_lists(root, path)
        for trail in walk(root, path, partial(self._dead_end, path)):
            text, line, marks = self._text(trail.end, place)
            if self._entry.stray_lists:
                self._seen.add(id(trail.end))
            known = self._from_name | trail.captured
            unmarked = (
                _unmarked(name, self._entry.intent_markup, trail.end) for name in intents(trail)
            )
            names = [name for name, _ in unmarked if name] or [known.get("intent", "")]
            if self._is_disabled or (place.disabled_when and is_disabled(trail)):
                self.left_out["left out an utterance of an intent that is disabled."].append(line)
            elif self._entry.holds == "test-cases" and not names[0]:
                self.left_out["left out a message that starts nothing, such as a reply."].append(
                    line
                )
            elif len(names) > 1:
                self.left_out[SEVERAL_LABELS].append(line)
            else:
                yield Utterance(
                    text,
                    None
                    if place.out_of_scope_when and is_out_of_scope(trail)
                    else self._label(names[0]),
                    line,
                    next(iter(languages(trail)), known.get("language", "")),
                    marks + sum(count(trail) for count in entities),
                )

    def descriptions(self, root: Node, place: FormatPart) -> Iterator[Description]:
        """The intents on offer. Beside utterances, only those that have a description."""
        path = parse_path(place.texts)
        intents, is_disabled = _values(path, place.intent), _condition(path, place.disabled_when)
        for trail in walk(root, path, partial(self._dead_end, path)):
            entry = trail.end
            if place.pieces and not isinstance(entry.value, dict | None):
                raise entry.unexpected("an entry with a description")
            name = next(iter(intents(trail)), (self._from_name | trail.captured).get("intent", ""))
            if self._is_disabled or is_disabled(trail) or is_among(name, self._entry.never_chosen):
                continue
            text, line, _ = self._text(entry, place)
            tool = tool_definition(entry) if place.holds == "tools" else ""
            if tool is not None and (text or self._entry.describes):
                yield Description(name, text, tool, entry.file, line)

    def _note_second_lists(self, root: Node, path: Sequence[Step]) -> None:
        """Warn if an entry has both keys of `patterns|examples`, since only one is read."""
        for position, (step, following) in enumerate(pairwise(path)):
            if len(step.keys) < 2 or following.keys:
                continue
            for node in find(root, path[:position]):
                first, *others = [key for key in step.keys if node.has(key)] or [""]
                for key in others:
                    if node[key].value and isinstance(node[key].value, list):
                        problem = f'read "{first}" and left out "{key}". Merge the two lists.'
                        self.left_out[problem].append(node[key].line)
                        self._seen.add(id(node[key]))

    def _text(self, node: Node, place: FormatPart) -> tuple[str, int, int]:
        """An utterance without its markup, its line, and how many marks it had."""
        pieces = list(find(node, parse_path(place.pieces))) if place.pieces else [node]
        text, marks = _unmarked("".join(each.text for each in pieces), self._entry.markup, node)
        if node.style == "|" and text.startswith("- ") and not place.describes:
            raise node.unexpected('a list, with no "|" above its items')
        return text, (pieces[0] if pieces else node).line, marks

    def _label(self, name: str) -> str | None:
        entry = self._entry
        usual = entry.usual_out_of_scope and spells_out_of_scope(name)
        return None if usual or is_among(name, entry.out_of_scope) else name

    def _dead_end(self, path: Sequence[Step], node: Node, position: int) -> None:
        step = path[position]
        if node.value is None:
            return
        if self._entry.holds == "test-cases" and step.keys and position == len(path) - 1:
            return  # a step of the bot's
        if not step.keys:
            raise node.unexpected("an entry with named fields" if step.capture else "a list")
        above_a_list = any(not later.keys for later in path[position:])
        may_be_empty = self._entry.empty_intents or any(
            node.has(_last_key(each)) for each in self._entry.unread
        )
        if not (above_a_list and may_be_empty and isinstance(node.value, dict)):
            self._seen.add(id(node))
            problem = f"left out an entry with no {quoted(step.keys[0])} key. Check its spelling."
            self.left_out[problem].append(node.line)


def _unmarked(text: str, markup: Sequence[str], node: Node) -> tuple[str, int]:
    marks = 0
    for pattern in markup:
        limits.LENGTH.check(len(text), node.place)
        text, count = re.subn(pattern, lambda match: next(filter(None, match.groups()), ""), text)
        marks += count
    return text, marks


def _beside(
    texts: Sequence[Step], path: Sequence[Step], look: Callable[[Node, Sequence[Step]], Value]
) -> Callable[[Trail], Value]:
    """A function that applies `look` to `path`, relative to one utterance.

    It starts from the last node that `path` shares with the utterance's own path, `texts`.
    """
    shared = sum(1 for _ in takewhile(bool, map(Step.__eq__, texts, path)))
    # Utterances of one intent share the answer, and finding it again for each would be quadratic.
    latest: tuple[Node, Value] | None = None

    def at(trail: Trail) -> Value:
        nonlocal latest
        fork = trail.nodes[shared]
        if latest is None or latest[0] is not fork:
            latest = fork, look(fork, path[shared:])
        return latest[1]

    return at


def _count(start: Node, path: Sequence[Step]) -> int:
    return sum(1 for _ in find(start, path))


def _values(texts: Sequence[Step], paths: Sequence[str]) -> Callable[[Trail], list[str]]:
    def distinct(start: Node, path: Sequence[Step]) -> list[str]:
        return list(dict.fromkeys(node.text for node in find(start, path) if node.text))

    lookups = [_beside(texts, parse_path(path), distinct) for path in paths]
    return lambda trail: next(filter(None, (lookup(trail) for lookup in lookups)), [])


def _condition(texts: Sequence[Step], conditions: Sequence[str]) -> Callable[[Trail], bool]:
    def holds(test: Test, start: Node, path: Sequence[Step]) -> bool:
        return passes(start, test._replace(path=tuple(path)))

    choices = [
        [_beside(texts, test.path, partial(holds, test)) for test in parse_condition(condition)]
        for condition in conditions
    ]
    return lambda trail: any(all(test(trail) for test in tests) for tests in choices)


def has_examples(root: Node) -> bool:
    """Whether a tree seems to hold utterances, in whatever layout."""
    if files.is_mapping_of_intents(root) and any(" " in text for text in _texts(root)):
        return True
    if files.holds_table(root) or (files.is_json(root) and root.items[0].is_list_of_texts):
        return True
    for node in _descendants(root):
        if isinstance(node.value, dict):
            if headers.names_text_and_intent(node.value):
                return True
            lists = (child for key, child in node.value.items() if fold(key) in _EXAMPLE_KEYS)
            if any(" " in text for child in lists for text in _texts(child)):
                return True
    return False


def _lists_named(
    node: Node, words: Sequence[str], seen: Container[int]
) -> Iterator[tuple[str, Node]]:
    """The lists of texts whose key holds one of `words`, skipping nodes whose id is in `seen`."""
    if id(node) in seen:
        return
    if isinstance(node.value, list):
        for item in node.value:
            yield from _lists_named(item, words, seen)
    elif isinstance(node.value, dict):
        for key, child in node.value.items():
            if not (child.value and child.is_list_of_texts):
                yield from _lists_named(child, words, seen)
                continue
            is_seen = id(child) in seen or id(child.items[0]) in seen
            if not is_seen and any(fold(word) in fold(key) for word in words):
                yield key, child


def _texts(node: Node) -> Iterator[str]:
    return (each.value for each in _descendants(node) if isinstance(each.value, str))


def _descendants(node: Node) -> Iterator[Node]:
    yield node
    if isinstance(node.value, list | dict):
        children = node.value if isinstance(node.value, list) else list(node.value.values())
        for child in children[:ITEMS_SAMPLED]:
            yield from _descendants(child)
