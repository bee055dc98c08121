"""The `.lu` files of LUIS and the Bot Framework."""

import re
from collections.abc import Callable, Iterator

from intentbench.data.formats import limits
from intentbench.data.formats.problems import warn_at
from intentbench.data.formats.source import Source
from intentbench.data.formats.utterance import Utterance, locale_among
from intentbench.data.formats.vendors.azure import label

_CULTURE = re.compile(r">\s*!#\s*@app\.culture\s*=\s*([\w-]+)")
_REFERENCE = re.compile(r"(?:[-*+]\s*+)?\[[^\[\]]*+\]\([^()|./#*]*+[./#*][^()|]*+\)")
_SECTION = re.compile(r"^[ \t]*+#.*+\n(?:[ \t]*+(?:>.*+)?\n){0,9}[ \t]*+[-*+] ", re.MULTILINE)

_INNERMOST_ENTITY = re.compile(r"\{([^{}]*+)\}")
_INNERMOST_OPTIONAL = re.compile(r"\[([^\[\]]*+)\]")
_INNERMOST_GROUP = re.compile(r"\(([^()]*+)\)")
_PATTERN_SYNTAX = re.compile(r"\[[^\[\]]*+\]|\([^()|]*+\||\{[^{}=]*+\}")

# An escaped character hides behind a code point that Unicode reserves for internal use.
_ESCAPABLE = "{}[]()|\\^="
_ESCAPE = re.compile(rf"\\([{re.escape(_ESCAPABLE)}])")
_STAND_INS = {char: chr(0xFDD0 + index) for index, char in enumerate(_ESCAPABLE)}
_RESTORE = str.maketrans({stand_in: char for char, stand_in in _STAND_INS.items()})


def is_lu(source: Source) -> bool:
    return bool(_SECTION.search(source.text))


def read_lu(source: Source) -> Iterator[Utterance]:
    language = locale_among(*source.path.name.split(".")[1:], source.path.parent.name)
    intent: str | None = ""
    in_intent = fenced = False
    references, stray = [], []
    for number, line in enumerate(map(str.strip, source.lines), start=1):
        if line.startswith("```"):
            fenced ^= line.count("```") == 1
        elif culture := _CULTURE.match(line):
            language = culture[1]
        elif fenced or not line or line.startswith(">"):
            continue
        elif line.startswith("#"):
            name = line.lstrip("#").strip()
            intent, in_intent = label(name), not name.startswith("?")  # "# ?" is a QnA pair
        elif line[0] in "@$":  # an entity, whose synonyms and children are bullets too
            in_intent = False
        elif _REFERENCE.fullmatch(line[: limits.LENGTH.most]):
            references.append(number)
        elif in_intent and line[0] in "-*+":
            yield Utterance(_plain(line[1:], f"{source.name}:{number}"), intent, number, language)
        elif in_intent:
            stray.append(number)
    warn_at(source.name, stray, 'left out a line that does not start with "- ". Add the dash.')
    if not source.listing:
        warn_at(
            source.name,
            references,
            "this reference to another file is not followed. Name the folder that holds both.",
        )


def _plain(text: str, place: str) -> str:
    """A labelled utterance without its labels, or the shortest reading of a pattern."""
    limits.LENGTH.check(len(text), place)
    text = _ESCAPE.sub(lambda escape: _STAND_INS[escape[1]], text.strip())
    if is_pattern := _PATTERN_SYNTAX.search(text):
        text = re.sub(r"(?<=\w)(?=\{)|(?<=\})(?=\w)", " ", text)  # `{ListType}list` is two words
    text = _inside_out(_INNERMOST_ENTITY, _entity_words, text, place)
    if is_pattern:
        text = _inside_out(_INNERMOST_GROUP, _first_choice, text.removeprefix("^"), place)
        required = _inside_out(_INNERMOST_OPTIONAL, lambda _: " ", text, place)
        text = " ".join((required.strip() or re.sub(r"[\[\]]", " ", text)).split())
    return text.translate(_RESTORE)


def _inside_out(innermost: re.Pattern[str], swap: Callable[[str], str], text: str, at: str) -> str:
    for _ in range(limits.NESTING.most + 1):
        text, swapped = innermost.subn(lambda match: swap(match[1]), text)
        if not swapped:
            return text
    raise limits.NESTING.exceeded(at)


def _entity_words(entity: str) -> str:
    """`@city=Oslo` gives its value, and a placeholder such as `city:origin` gives its name."""
    name, labelled, value = entity.partition("=")
    return value.strip() if labelled else re.split("[.:]", name.strip("@ "))[0]


def _first_choice(group: str) -> str:
    return f" {group.partition('|')[0]} "
