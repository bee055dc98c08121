"""Rasa's training data: YAML (2.0 onwards), its test stories, and the older Markdown."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from intentbench.core.errors import InputError, warn, warn_at
from intentbench.data.formats.declared import find
from intentbench.data.formats.source import Source
from intentbench.data.formats.tree import Node, with_pairs_joined
from intentbench.data.formats.utterances import OUT_OF_SCOPE, RASA_FALLBACK, Utterance, is_among
from intentbench.registry.formats import parse_path

OUT_OF_SCOPE_INTENTS = (OUT_OF_SCOPE, f"{OUT_OF_SCOPE}/*", RASA_FALLBACK)

# Metadata that `convert` writes where Rasa's own rules would change a row.
IN_SCOPE_KEY = "in_scope"
NAME_KEY = "original_name"
VERBATIM_KEY = "verbatim"
# The text has one space too many after each "]" that Rasa would take for the start of markup.
SPACED = "spaced"

_ENTITY_SECTIONS = ("synonym", "regex", "lookup", "gazette")  # the last is Botfront's
_ENTITY = re.compile(
    r"""\[ ([^\[\]]++) \]
    (?: \( (?: [^()] | \([^()]*+\) )++ \)  # [Oslo](city), [NYC](city:New York)
      | \{ [^{}]++ \}                      # [Oslo]{"entity": "city"}
      | \[ [^\[\]]*+ \]                    # [Oslo][{"entity": "city"}, {"entity": "port"}]
    )""",
    re.VERBOSE,
)
_ENTITY_REMAINS = re.compile(r"\]\s?[({]")
_BEFORE_MARKUP = re.compile(r"\](?= *+[({\[])")
_SPACE_BEFORE_MARKUP = re.compile(r"\] (?= *+[({\[])")
_ESCAPE = re.compile(r"\\\\|\\u([\da-fA-F]{4})|\\U(000[\da-fA-F]{5})")
# A message that starts with a slash is a button's payload, which no model sees.
_USER_TURN = re.compile(r"\*\s*+([^\s:{]++):\s*+([^/].*)")
_BOT_TURN = re.compile(r"-\s*+(?:utter|action|respond)_")
_MARKDOWN_INTENT = re.compile(r"#++\s*+intent\s*+:(.*)", re.IGNORECASE)
_MARKDOWN_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_NOT_AN_EXAMPLE = 'left out a line that does not start with "- ". Add the dash if it is an example.'


def read_yaml(source: Source) -> Iterator[Utterance]:
    reader = _YamlReader(source)
    unknown = []
    for document in source.yaml:
        entries = _entries(document)
        if entries and not document.has("nlu"):
            warn(
                f'{entries[0].place}: read these intents, although they are not under "nlu:". '
                "Rasa itself skips them, so move them there."
            )
        for entry in entries:
            if entry.has("intent"):
                yield from reader.examples(entry)
            elif not any(map(entry.has, _ENTITY_SECTIONS)):
                unknown.append(entry.line)
    warn_at(source.name, unknown, 'left out an entry with no "intent" key. Check its spelling.')
    _warn_of_markup(source, reader.broken)


def read_stories(source: Source) -> Iterator[Utterance]:
    """What the user says in test stories, with the intent that each message should get."""
    if source.suffix == ".md":
        yield from _markdown_stories(source)
        return
    reader = _YamlReader(source)
    for document in source.yaml:
        for step in _user_steps(document):
            user, intent = step["user"], _label(reader.text(step["intent"]))
            yield _example(reader.text(user), intent, user.line, reader.broken)
    _warn_of_markup(source, reader.broken)


def read_markdown(source: Source) -> Iterator[Utterance]:
    intent: str | None = ""
    in_intent = False
    broken: list[int] = []
    stray = []
    for number, line in _markdown_lines(source):
        if heading := _MARKDOWN_INTENT.match(line):
            intent, in_intent = _label(heading[1]), True
        elif line.startswith("##"):
            in_intent = False
        elif in_intent and line[0] in "-*+":
            yield _example(line[1:], intent, number, broken)
        elif in_intent and line[0] != "#":
            stray.append(number)
    warn_at(source.name, stray, _NOT_AN_EXAMPLE)
    _warn_of_markup(source, broken)


def is_yaml(document: Node) -> bool:
    """Whether this is Rasa training data. In `endpoints.yml`, `nlu` holds a URL instead."""
    return not document["nlu"].has("url") if document.has("nlu") else bool(_entries(document))


def is_stories(document: Node) -> bool:
    return document.has("stories") and any(step.has("intent") for step in _user_steps(document))


def is_markdown_stories(source: Source) -> bool:
    """Whether a user's turn is followed by a bot's. Ordinary notes may have `* todo: more` too."""
    lines = (line for _, line in _markdown_lines(source))
    return any(_USER_TURN.match(turn) and _BOT_TURN.match(then) for turn, then in pairwise(lines))


def is_markdown(source: Source) -> bool:
    return any(_MARKDOWN_INTENT.match(line) for _, line in _markdown_lines(source))


def looks_like_markup(text: str) -> bool:
    return bool(_ENTITY.search(text)) or _is_broken(text)


def spaced(text: str) -> str:
    """The text in a form that Rasa reads as plain words."""
    return _BEFORE_MARKUP.sub("] ", text)


def _label(name: str) -> str | None:
    return None if is_among(name, OUT_OF_SCOPE_INTENTS) else name


def _entries(document: Node) -> list[Node]:
    """The list under `nlu`, or a list of intents in Rasa's style that lacks that key."""
    if document.has("nlu"):
        return document["nlu"].items
    lists = document.value.values() if isinstance(document.value, dict) else [document]
    for each in lists:
        intents = each.items if each.lists("intent", "examples") else []
        if any(one.has("examples") and isinstance(one["examples"].value, str) for one in intents):
            return intents
    return []


def _markdown_stories(source: Source) -> Iterator[Utterance]:
    broken: list[int] = []
    for number, line in _markdown_lines(source):
        if turn := _USER_TURN.match(line):
            yield _example(turn[2], _label(turn[1]), number, broken)
    _warn_of_markup(source, broken)


def _user_steps(document: Node) -> Iterator[Node]:
    for path in ("stories.*.steps.*", "stories.*.steps.*.or.*"):
        yield from (step for step in find(document, parse_path(path)) if step.has("user"))


class _YamlReader:
    """Reads one YAML file's values as Rasa does, and notes the lines with broken markup."""

    def __init__(self, source: Source) -> None:
        # Rasa decodes \u00e9 wherever it stands, but only in a file that is all ASCII.
        self._decodes = source.data.isascii()
        self.broken: list[int] = []

    def text(self, node: Node) -> str:
        return node.text if node.style == '"' else self._decoded(node.text)

    def examples(self, entry: Node) -> Iterator[Utterance]:
        name, metadata = self.text(entry["intent"]), entry["metadata"]
        original = _setting(metadata, NAME_KEY)
        if original and name.rstrip("_") == with_one_slash(original).rstrip("_"):
            name = original
        intent = name if _setting(metadata, IN_SCOPE_KEY) == "true" else _label(name)
        language = _setting(metadata, "language")
        examples = entry["examples"]
        if not entry.has("examples"):
            problem = 'this intent has no "examples" key. Check its spelling.'
            warn_at(entry.file, [entry.line], problem)
        if isinstance(examples.value, str):
            for text, line in _block_examples(examples):
                text = text if examples.style == '"' else self._decoded(text)
                yield _example(text, intent, line, self.broken, language)
            return
        for example in examples.items:
            if isinstance(example.value, dict) and not example.has("text"):
                raise InputError(
                    f'{example.place}: this example has no "text" key. '
                    'If it is text with a colon in it, write "examples: |" above it.'
                )
            node = example["text"] if example.has("text") else example
            verbatim = example.has("metadata") and _setting(example["metadata"], VERBATIM_KEY)
            text = self.text(node)
            if verbatim in ("true", SPACED):
                text = _SPACE_BEFORE_MARKUP.sub("]", text) if verbatim == SPACED else text
                yield Utterance(text, intent, node.line, language)
            else:
                yield _example(text, intent, node.line, self.broken, language)

    def _decoded(self, text: str) -> str:
        def character(escape: re.Match[str]) -> str:
            return chr(int(escape[escape.lastindex], 16)) if escape.lastindex else escape[0]

        if self._decodes and "\\" in text:
            return with_pairs_joined(_ESCAPE.sub(character, text))
        return text


def with_one_slash(name: str) -> str:
    """The name with any slash but the first replaced, since Rasa allows only one."""
    intent, slash, key = name.partition("/")
    return intent + slash + key.replace("/", "_")


def _setting(metadata: Node, key: str) -> str:
    """The text under `key` in an example's metadata, or `""` for any other kind of value."""
    value = metadata[key].value if metadata.has(key) else None
    return value if isinstance(value, str) else ""


def _block_examples(block: Node) -> Iterator[tuple[str, int]]:
    if block.style == ">":
        raise InputError(
            f'{block.file}:{block.line - 1}: "examples: >" joins all the examples into one. '
            'Write "examples: |".'
        )
    stray = []
    for offset, line in enumerate(map(str.strip, block.text.split("\n"))):
        number = block.line + (offset if block.style == "|" else 0)
        if line.startswith("-"):
            yield line[1:], number
        elif line and not line.startswith("#"):
            stray.append(number)
    warn_at(block.file, stray, _NOT_AN_EXAMPLE)


def _markdown_lines(source: Source) -> Iterable[tuple[int, str]]:
    """The numbered lines that are not blank, comments or fenced code."""
    lines = source.lines
    if "<!--" in source.text:
        bare = _MARKDOWN_COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), source.text)
        lines = bare.split("\n")
    fenced = False
    for number, line in enumerate(map(str.strip, lines), start=1):
        if line.startswith("```"):
            fenced = not fenced
        elif line and not fenced:
            yield number, line


def _example(
    text: str, intent: str | None, line: int, broken: list[int], language: str = ""
) -> Utterance:
    plain, entities = _ENTITY.subn(r"\1", text)
    if _is_broken(plain):
        broken.append(line)
    return Utterance(plain, intent, line, language, entities)


def _is_broken(text: str) -> bool:
    return text.count("[") != text.count("]") or bool(_ENTITY_REMAINS.search(text))


def _warn_of_markup(source: Source, lines: list[int]) -> None:
    warn_at(
        source.name,
        lines,
        "this looks like broken entity markup, and is kept as written. "
        'Write [text](entity) or [text]{"entity": "name"}.',
    )
