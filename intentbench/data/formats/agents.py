"""The exports of Dialogflow ES and CX, and of Watson Assistant's dialog and actions skills."""

import re
from collections import Counter
from collections.abc import Iterator
from urllib.parse import unquote

from intentbench.core.errors import warn_at
from intentbench.data.formats.source import Source
from intentbench.data.formats.tree import Node
from intentbench.data.formats.utterances import Utterance

_ES_PHRASE_FILE = re.compile(r"(.*)_usersays_([\w-]+)", re.IGNORECASE)
_ES_TEMPLATE_ENTITY = re.compile(r"(?<!\S)@(?:[\w.-]++:)?([\w.-]++)")
_CX_CSV_ENTITY = re.compile(r"\(([^()]++)\)\[@[^\[\]]++\]")

# The names that every new agent starts with, for when the intent's own file is not at hand.
_DEFAULT_FALLBACKS = ("Default Fallback Intent", "Default Negative Intent")
_GENERATED_NAME = re.compile(r"action_\d+_intent_\d+.*")


def is_es(root: Node) -> bool:
    phrase_file = root.lists("data", "isTemplate") or (
        root.lists("data") and "_usersays_" in root.file.lower()
    )
    return phrase_file or root.has("userSays")


def read_es(source: Source) -> Iterator[Utterance]:
    root = source.json
    if root.has("userSays"):  # the oldest agents keep the phrases in the intent's file
        phrases, intent, language = root["userSays"], _es_intent(root, source.path.stem), ""
    else:
        named = _ES_PHRASE_FILE.fullmatch(source.path.stem)
        stem, language = named.groups() if named else (source.path.stem, "")
        own_file = source.neighbour(source.path.parent / f"{stem}.json") if named else None
        phrases, intent = root, _es_intent(own_file.json, stem) if own_file else by_name(stem)
    for phrase in phrases.items:
        text, line = _joined(phrase["data"])
        if phrase["isTemplate"].is_true:
            text = _ES_TEMPLATE_ENTITY.sub(r"\1", text)
        yield Utterance(text, intent, line, language, _marked(phrase["data"], "meta"))


def is_cx(root: Node) -> bool:
    intents = root["intents"] if root.has("intents") else root
    return intents.has("trainingPhrases") or intents.lists("trainingPhrases")


def read_cx(source: Source) -> Iterator[Utterance]:
    root = source.json["intents"] if source.json.has("intents") else source.json
    for holder in root.items if isinstance(root.value, list) else [root]:
        if holder.has("displayName"):
            intent, language = _cx_intent(holder), ""
        else:
            intent, language = _cx_intent_of_folder(source), source.path.stem
        for phrase in holder["trainingPhrases"].items:
            text, line = _joined(phrase["parts"])
            own, marks = phrase["languageCode"].text, _marked(phrase["parts"], "parameterId")
            yield Utterance(text, intent, line, own or language, marks)


def without_csv_markup(text: str) -> str:
    """Remove entity markup, which CX's CSV export writes as `(green)[@sys.color, color]`."""
    return _CX_CSV_ENTITY.sub(r"\1", text)


def by_name(name: str) -> str | None:
    return None if name in _DEFAULT_FALLBACKS else name


def _es_intent(intent: Node, stem: str) -> str | None:
    return None if intent["fallbackIntent"].is_true else intent["name"].text or stem


def _cx_intent(intent: Node) -> str | None:
    return None if intent["isFallback"].is_true else intent["displayName"].text


def _cx_intent_of_folder(phrase_file: Source) -> str | None:
    """The intent of a file in `NAME/trainingPhrases/`, as a JSON file in `NAME/` gives it."""
    folder = phrase_file.path.parent.parent
    for file in phrase_file.neighbours(folder):
        if file.suffix == ".json" and file.json.has("displayName"):
            return _cx_intent(file.json)
    return by_name(unquote(phrase_file.path.absolute().parent.parent.name))


def _marked(parts: Node, key: str) -> int:
    return sum(part[key].value not in (None, "", "@sys.ignore") for part in parts.items)


def _joined(parts: Node) -> tuple[str, int]:
    """A phrase's text and line. Dialogflow stores it in parts, split at its entities."""
    texts = [part["text"] for part in parts.items]
    return "".join(text.text for text in texts), (texts[0] if texts else parts).line


def is_watson(root: Node) -> bool:
    if root.has("assistant_skills") or root.has("counterexamples"):
        return True
    return _workspace(root).has("intents") and _workspace(root)["intents"].lists(
        "intent", "examples"
    )


def read_watson(source: Source) -> Iterator[Utterance]:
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
