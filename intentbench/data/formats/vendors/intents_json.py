"""The `intents.json` of chatbot tutorials, under the key names that its copies use."""

from collections.abc import Iterator

from intentbench.data.formats.names import spells_out_of_scope
from intentbench.data.formats.problems import warn_at
from intentbench.data.formats.source import Source
from intentbench.data.formats.tree import Node
from intentbench.data.formats.utterance import Utterance

_NAME_KEYS = ("tag", "intent", "name", "label")
_EXAMPLE_KEYS = ("patterns", "examples", "utterances", "samples", "phrases", "questions", "text")


def is_json(root: Node) -> bool:
    intents = _intents(root)
    return isinstance(intents.value, list) and any(
        any(map(intent.has, _NAME_KEYS)) and isinstance(intent.first_of(*_EXAMPLE_KEYS).value, list)
        for intent in intents.value
    )


def is_mapping(root: Node) -> bool:
    """The shortest form: `{"greet": ["hi", "hello"], "bye": ["bye"]}`."""
    groups = _intents(root).value
    return (
        isinstance(groups, dict)
        and len(groups) > 1
        and all(
            isinstance(group.value, list) and all(isinstance(one.value, str) for one in group.items)
            for group in groups.values()
        )
    )


def read_json(source: Source) -> Iterator[Utterance]:
    for name, examples in _groups(source):
        for example in [examples] if isinstance(examples.value, str) else examples.items:
            text = example["text"] if example.has("text") else example
            yield Utterance(text.text, None if spells_out_of_scope(name) else name, text.line)


def _groups(source: Source) -> Iterator[tuple[str, Node]]:
    intents = _intents(source.json)
    if is_mapping(source.json):
        yield from intents.fields.items()
        return
    bare = [intent.line for intent in intents.items if not any(map(intent.has, _EXAMPLE_KEYS))]
    warn_at(source.name, bare, 'this intent has no "patterns" key. Check its spelling.')
    for intent in intents.items:
        yield intent.first_of(*_NAME_KEYS).text, intent.first_of(*_EXAMPLE_KEYS)


def _intents(root: Node) -> Node:
    return root["intents"] if root.has("intents") else root
