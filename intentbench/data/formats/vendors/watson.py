"""Watson Assistant's dialog skills, actions skills, and exports of both together."""

import re
from collections import Counter
from collections.abc import Iterator

from intentbench.core.errors import warn_at
from intentbench.data.formats.source import Source
from intentbench.data.formats.tree import Node
from intentbench.data.formats.utterance import Utterance

_GENERATED_NAME = re.compile(r"action_\d+_intent_\d+.*")


def is_json(root: Node) -> bool:
    if root.has("assistant_skills") or root.has("counterexamples"):
        return True
    return _workspace(root).has("intents") and _workspace(root)["intents"].lists(
        "intent", "examples"
    )


def read_json(source: Source) -> Iterator[Utterance]:
    for skill in source.json["assistant_skills"].items or [source.json]:
        workspace, language = _workspace(skill), skill["language"].text
        titles = _action_titles(workspace)
        bare = [intent.line for intent in workspace["intents"].items if not intent.has("examples")]
        warn_at(source.name, bare, 'this intent has no "examples" key. Check its spelling.')
        for intent in workspace["intents"].items:
            name = intent["intent"].text
            for example in intent["examples"].items:
                yield _utterance(example, titles.get(name, name), language)
        for example in workspace["counterexamples"].items:
            yield _utterance(example, None, language)


def _workspace(skill: Node) -> Node:
    return skill["workspace"] if skill.has("workspace") else skill


def _utterance(example: Node, intent: str | None, language: str) -> Utterance:
    text = example["text"] if isinstance(example.value, dict) else example
    mentions = len(example["mentions"].items) if example.has("mentions") else 0
    return Utterance(text.text, intent, text.line, language, mentions)


def _action_titles(workspace: Node) -> dict[str, str]:
    """Readable names for generated intents. Actions that share a title stay apart."""
    titles = {
        action["condition"]["intent"].text: action["title"].text.strip()
        for action in workspace["actions"].items
        if action["condition"].has("intent")
    }
    uses = Counter(titles.values())
    uses.update(intent["intent"].text for intent in workspace["intents"].items)
    return {
        name: title if uses[title] == 1 else f"{title} ({name})"
        for name, title in titles.items()
        if title and _GENERATED_NAME.fullmatch(name)
    }
