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


def read_json(source: Source) -> Iterator[Utterance]:
    bare = []
    for intent in _intents(source.json).items:
        name, examples = intent.first_of(*_NAME_KEYS).text, intent.first_of(*_EXAMPLE_KEYS)
        if not any(map(intent.has, _EXAMPLE_KEYS)):
            bare.append(intent.line)
        for example in [examples] if isinstance(examples.value, str) else examples.items:
            text = example["text"] if example.has("text") else example
            yield Utterance(text.text, None if spells_out_of_scope(name) else name, text.line)
    warn_at(source.name, bare, 'this intent has no "patterns" key. Check its spelling.')


def _intents(root: Node) -> Node:
    return root["intents"] if root.has("intents") else root
