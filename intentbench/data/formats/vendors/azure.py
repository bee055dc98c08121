"""The JSON of LUIS and of its successor, Azure's conversational language understanding."""

from collections.abc import Iterator

from intentbench.data.formats.names import LUIS_NONE
from intentbench.data.formats.source import Source
from intentbench.data.formats.tree import Node
from intentbench.data.formats.utterance import Utterance


def is_luis(root: Node) -> bool:
    if root.has("luis_schema_version") or root.has("intents", "utterances", "entities"):
        return True
    # A batch test is a bare list, which differs from a plain table only in its None.
    return root.lists("text", "intent", "entities") and any(
        item.has("intent") and item["intent"].value == LUIS_NONE for item in root.items
    )


def read_luis(source: Source) -> Iterator[Utterance]:
    root = source.json
    if isinstance(root.value, list):
        return _utterances(root, "")
    return _utterances(root["utterances"], root["culture"].text)


def is_clu(root: Node) -> bool:
    return root.has("assets") and root["assets"].has("utterances")


def read_clu(source: Source) -> Iterator[Utterance]:
    root = source.json
    return _utterances(root["assets"]["utterances"], root["metadata"]["language"].text)


def label(name: str) -> str | None:
    return None if name == LUIS_NONE else name


def _utterances(listed: Node, language: str) -> Iterator[Utterance]:
    for item in listed.items:
        text, intent = item["text"], label(item["intent"].text)
        yield Utterance(text.text, intent, text.line, item["language"].text or language)
