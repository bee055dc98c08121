"""Amazon Lex bots and Alexa skills."""

import re
from collections.abc import Iterator

from intentbench.data.formats.source import Source
from intentbench.data.formats.tree import Node
from intentbench.data.formats.utterance import Utterance, locale_among

_FALLBACK = "AMAZON.FallbackIntent"

# `{Time}` has no value, so its name stands in. Alexa's older `{noon|Time}` has one.
_SLOT = re.compile(r"\{([^{}|]++)(?:\|[^{}]*+)?\}")


def is_lex_v2(root: Node) -> bool:
    return root.has("sampleUtterances")


def read_lex_v2(source: Source) -> Iterator[Utterance]:
    # The layout is BotLocales/LOCALE/Intents/NAME/Intent.json.
    language = source.json["localeId"].text or locale_among(*source.path.parts[-4:-3])
    return _lex_intent(source.json, language)


def is_lex_v1(root: Node) -> bool:
    return root.has("metadata", "resource") and root["metadata"].has("importType")


def read_lex_v1(source: Source) -> Iterator[Utterance]:
    resource = source.json["resource"]
    for intent in resource["intents"].items or [resource]:
        yield from _lex_intent(intent, resource["locale"].text)


def is_alexa(root: Node) -> bool:
    return _interaction_model(root).has("languageModel")


def read_alexa(source: Source) -> Iterator[Utterance]:
    language = locale_among(source.path.stem)
    for intent in _interaction_model(source.json)["languageModel"]["intents"].items:
        name = intent["name"].text
        for sample in intent["samples"].items:
            yield _utterance(sample, None if name == _FALLBACK else name, language)


def _interaction_model(root: Node) -> Node:
    return root["interactionModel"] if root.has("interactionModel") else root


def _lex_intent(intent: Node, language: str) -> Iterator[Utterance]:
    is_fallback = intent["parentIntentSignature"].text == _FALLBACK
    name = None if is_fallback else intent.first_of("name", "intentName").text
    for sample in intent["sampleUtterances"].items:
        yield _utterance(sample["utterance"] if sample.has("utterance") else sample, name, language)


def _utterance(sample: Node, intent: str | None, language: str) -> Utterance:
    return Utterance(_SLOT.sub(r"\1", sample.text), intent, sample.line, language)
