"""Rasa's training data: YAML (2.0 onwards), and the older Markdown and JSON."""

import re
from collections.abc import Iterable, Iterator

from intentbench.data.formats.names import OUT_OF_SCOPE, RASA_FALLBACK
from intentbench.data.formats.problems import warn_at
from intentbench.data.formats.source import Source
from intentbench.data.formats.tree import Node
from intentbench.data.formats.utterance import Utterance
from intentbench.errors import InputError

OUT_OF_SCOPE_INTENTS = (OUT_OF_SCOPE, RASA_FALLBACK)

# Metadata that `convert` writes where Rasa's own rules would change a row.
IN_SCOPE_KEY = "in_scope"
VERBATIM_KEY = "verbatim"

_ENTITY_SECTIONS = ("synonym", "regex", "lookup", "gazette")  # the last is Botfront's
_ENTITY = re.compile(
    r"""\[ ([^\[\]]++) \]
    (?: \( (?: [^()] | \([^()]*+\) )++ \)  # [Oslo](city), [NYC](city:New York)
      | \{ [^{}]++ \}                      # [Oslo]{"entity": "city"}
      | \[ \s*+ \{ [^\[\]]++ \]            # [Oslo][{"entity": "city"}, {"entity": "port"}]
    )""",
    re.VERBOSE,
)
_ENTITY_REMAINS = re.compile(r"\]\s?[({]")
_MARKDOWN_INTENT = re.compile(r"#++\s*+intent\s*+:(.*)", re.IGNORECASE)
_MARKDOWN_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_NOT_AN_EXAMPLE = 'left out a line that does not start with "- ". Add the dash if it is an example.'


def read_yaml(source: Source) -> Iterator[Utterance]:
    broken: list[int] = []
    unknown = []
    for document in source.yaml:
        for entry in document["nlu"].items:
            if entry.has("intent"):
                yield from _yaml_intent(entry, broken)
            elif not any(map(entry.has, _ENTITY_SECTIONS)):
                unknown.append(entry.line)
    warn_at(source.name, unknown, 'left out an entry with no "intent" key. Check its spelling.')
    _warn_of_markup(source, broken)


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
            yield Utterance(_plain(line[1:], number, broken), intent, number)
        elif in_intent and line[0] != "#":
            stray.append(number)
    warn_at(source.name, stray, _NOT_AN_EXAMPLE)
    _warn_of_markup(source, broken)


def read_json(source: Source) -> Iterator[Utterance]:
    for section in ("common_examples", "intent_examples"):
        for example in source.json["rasa_nlu_data"][section].items:
            text = example["text"]
            yield Utterance(text.text, _label(example["intent"].text), text.line)


def is_yaml(document: Node) -> bool:
    """In `endpoints.yml`, the same key holds a server's address."""
    return document.has("nlu") and not document["nlu"].has("url")


def is_json(root: Node) -> bool:
    return root.has("rasa_nlu_data")


def is_markdown(source: Source) -> bool:
    return any(_MARKDOWN_INTENT.match(line) for _, line in _markdown_lines(source))


def looks_like_markup(text: str) -> bool:
    return bool(_ENTITY.search(text)) or _is_broken(text)


def _label(name: str) -> str | None:
    return None if name.strip() in OUT_OF_SCOPE_INTENTS else name


def _yaml_intent(entry: Node, broken: list[int]) -> Iterator[Utterance]:
    name, metadata = entry["intent"].text, entry["metadata"]
    intent = name if _setting(metadata, IN_SCOPE_KEY) == "true" else _label(name)
    language = _setting(metadata, "language")
    examples = entry["examples"]
    if not entry.has("examples"):
        warn_at(entry.file, [entry.line], 'this intent has no "examples" key. Check its spelling.')
    if isinstance(examples.value, str):
        for text, line in _block_examples(examples):
            yield Utterance(_plain(text, line, broken), intent, line, language)
        return
    for example in examples.items:
        if isinstance(example.value, dict) and not example.has("text"):
            raise InputError(
                f'{example.place}: this example has no "text" key. '
                'If it is text with a colon in it, write "examples: |" above it.'
            )
        node = example["text"] if example.has("text") else example
        verbatim = example.has("metadata") and _setting(example["metadata"], VERBATIM_KEY) == "true"
        text = node.text if verbatim else _plain(node.text, node.line, broken)
        yield Utterance(text, intent, node.line, language)


def _setting(metadata: Node, key: str) -> str:
    """Metadata may have any shape, and only plain values concern us."""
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


def _plain(text: str, line: int, broken: list[int]) -> str:
    plain = _ENTITY.sub(r"\1", text)
    if _is_broken(plain):
        broken.append(line)
    return plain


def _is_broken(text: str) -> bool:
    return text.count("[") != text.count("]") or bool(_ENTITY_REMAINS.search(text))


def _warn_of_markup(source: Source, lines: list[int]) -> None:
    warn_at(
        source.name,
        lines,
        "this looks like broken entity markup, and is kept as written. "
        'Write [text](entity) or [text]{"entity": "name"}.',
    )
