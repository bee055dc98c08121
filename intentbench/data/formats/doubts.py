"""Decides whether an unread file in a folder may be training data, and so deserves a warning."""

import re
from collections.abc import Container, Iterator, Sequence

from intentbench.core.errors import InputError
from intentbench.data.formats.folders import DOCUMENT_SUFFIXES, TABLE_SUFFIXES, TEXT_SUFFIXES
from intentbench.data.formats.names import fold
from intentbench.data.formats.source import Source
from intentbench.data.formats.tables import delimited, headers, records
from intentbench.data.formats.tree import Node
from intentbench.data.formats.walking import ITEMS_SAMPLED

_TRAINING_WORDS = re.compile(rb"intent|nlu|utterance|usersays|trainingphrases", re.IGNORECASE)
_EXAMPLE_KEYS = frozenset(
    {"patterns", "examples", "utterances", "samples", "phrases", "questions", "sentences"}
    | {"queries", "trainingphrases", "triggerphrases", "triggerqueries", "expressions", "utterance"}
)


def is_ours(root: Node) -> bool:
    """Whether intentbench wrote the file: a saved run, a baseline, a shard or a model."""
    return root.has("format") and str(root["format"].value).startswith("intentbench ")


def is_text(source: Source) -> bool:
    """Whether a `.txt` or similar file decodes and is not empty."""
    try:
        return bool(source.text.strip())
    except InputError:
        if is_damaged_training_data(source):
            raise
        return False


def is_labelled_list(source: Source) -> bool:
    """Whether a text file's lines are pairs of a phrase and a label that repeats."""
    try:
        rows = delimited.read_delimited(source)[0].records[:ITEMS_SAMPLED]
    except InputError:
        return False
    pairs = [(row.text(0), row.text(1)) for row in rows if row.width == 2]
    if len(pairs) <= len(rows) / 2:
        return False
    labels, texts = sorted(map(set, zip(*pairs, strict=True)), key=len)
    return len(labels) <= len(texts) / 2 and any(" " in text for text in texts)


def is_damaged_training_data(source: Source) -> bool:
    """Whether an unreadable file looks like training data, which makes its damage an error."""
    if source.suffix in TEXT_SUFFIXES:
        return "utterances" in source.path.name.lower() or b"__label__" in _start(source)
    near_path = "/".join(source.path.parts[-3:]).encode(errors="replace")
    content = source.data.replace(b"\0", b"")
    return source.suffix == ".lu" or any(map(_TRAINING_WORDS.search, (near_path, content)))


def may_hold_utterances(source: Source) -> bool:
    if source.suffix not in DOCUMENT_SUFFIXES or source.suffix in TABLE_SUFFIXES:
        return True
    try:
        if source.suffix in (".md", ".lu") or not source.text.strip():
            return False
        roots = [source.json] if source.suffix == ".json" else source.yaml
        return any(not is_ours(root) and has_examples(root) for root in roots)
    except InputError:
        return True


def _start(source: Source) -> bytes:
    try:
        return source.data[:1000].replace(b"\0", b"")
    except InputError:
        return b""


def has_examples(root: Node) -> bool:
    if records.is_mapping_of_intents(root) and any(" " in text for text in _texts(root)):
        return True
    if records.holds_table(root) or (records.is_json(root) and root.items[0].is_list_of_texts):
        return True
    for node in _descendants(root):
        if isinstance(node.value, dict):
            if headers.names_text_and_intent(node.value):
                return True
            lists = (child for key, child in node.value.items() if fold(key) in _EXAMPLE_KEYS)
            if any(" " in text for child in lists for text in _texts(child)):
                return True
    return False


def lists_named(
    node: Node, words: Sequence[str], seen: Container[int]
) -> Iterator[tuple[str, Node]]:
    """The lists of texts whose key holds one of `words`, skipping nodes whose id is in `seen`."""
    if id(node) in seen:
        return
    if isinstance(node.value, list):
        for item in node.value:
            yield from lists_named(item, words, seen)
    elif isinstance(node.value, dict):
        for key, child in node.value.items():
            if not (child.value and child.is_list_of_texts):
                yield from lists_named(child, words, seen)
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
