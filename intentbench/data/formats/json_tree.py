"""Parse JSON with the standard library, then give each value its line."""

import json
import re
from collections.abc import Iterator
from itertools import chain

from intentbench.core.errors import MalformedError
from intentbench.data.formats import limits
from intentbench.data.formats.tree import Node, put

# In valid JSON, these are the line ends and the start of every key and value, in order.
_TOKEN = re.compile(r'(\n)|"(?:[^"\\]++|\\.)*+"|[\[{]|[\w.+-]++')

# Objects become tuples of pairs, which keep a repeated key and so stay in step with the tokens.
_DECODER = json.JSONDecoder(
    object_pairs_hook=tuple,
    parse_int=str,
    parse_float=str,
    parse_constant=lambda word: "" if word == "NaN" else word,  # how pandas writes an empty cell
)


def parse_json(text: str, file: str, first_line: int = 1) -> Node:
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
    return _locate(parsed, file, _token_lines(text, first_line), depth=0)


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
        put(mapping, key, _locate(value, file, lines, depth + 1))
    return Node(mapping, file, line)
