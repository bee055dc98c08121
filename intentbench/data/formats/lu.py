"""The `.lu` files of LUIS and the Bot Framework."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from intentbench.core.errors import warn_at
from intentbench.data.formats import limits
from intentbench.data.formats.source import Source
from intentbench.data.formats.utterances import LUIS_NONE, Utterance, locale_among

_CULTURE = re.compile(r">\s*!#\s*@app\.culture\s*=\s*([\w-]+)")
_SWITCH = re.compile(r">\s*!#\s*@(enableSections|enableMergeIntents)\s*=\s*(\w+)")
_REFERENCE = re.compile(r"(?:[-*+]\s*+)?\[[^\[\]]*+\]\(([^()|./#*]*+[./#*][^()|]*+)\)")
# What follows the "#" of a reference: an intent, a kind of line, or both.
_PART = re.compile(r"([^*?]*+)(?:\*(utterances|patterns|utterancesAndPatterns)\*)?", re.IGNORECASE)
_SECTION = re.compile(r"^[ \t]*+#.*+\n(?:[ \t]*+(?:>.*+)?\n){0,9}[ \t]*+[-*+] ", re.MULTILINE)

_INNERMOST_ENTITY = re.compile(r"\{([^{}]*+)\}")
_INNERMOST_OPTIONAL = re.compile(r"\[([^\[\]]*+)\]")
_INNERMOST_GROUP = re.compile(r"\(([^()]*+)\)")
_PATTERN_SYNTAX = re.compile(r"\[[^\[\]]*+\]|\([^()|]*+\||\{[^{}=]*+\}")

# During parsing, an escaped character is swapped for a code point reserved for internal use.
_ESCAPABLE = "{}[]()|\\^="
_ESCAPE = re.compile(rf"\\([{re.escape(_ESCAPABLE)}])")
_STAND_INS = {char: chr(0xFDD0 + index) for index, char in enumerate(_ESCAPABLE)}
_RESTORE = str.maketrans({stand_in: char for char, stand_in in _STAND_INS.items()})


def is_lu(source: Source) -> bool:
    return bool(_SECTION.search(source.text))


class _Line(NamedTuple):
    intent: str
    text: str
    number: int
    target: str = ""  # set when the line refers to another file's lines


@dataclass
class _File:
    source: Source
    language: str
    lines: list[_Line] = field(default_factory=list)
    imports: list[_Line] = field(default_factory=list)
    stray: list[int] = field(default_factory=list)


def read_lu(source: Source) -> Iterator[Utterance]:
    own = _parse(source)
    references = _References(own)
    for line in own.lines:
        intent = None if line.intent == LUIS_NONE else line.intent
        for name, each in references.expand(own, line, set(), depth=0):
            marks = _ESCAPE.sub("", each.text).count("{")
            text = _plain(each.text, f"{name}:{each.number}")
            yield Utterance(text, intent, each.number, own.language, marks, name)
    warn_at(source.name, own.stray, 'left out a line that does not start with "- ". Add the dash.')
    unread = [line.number for line in own.imports if not _is_read_anyway(source, line.target)]
    warn_at(
        source.name,
        unread,
        "this reference to another file is not followed. Name the folder that holds both.",
    )
    for name, numbers in references.broken.items():
        warn_at(
            name,
            sorted(numbers),
            "this reference leads to no intent's utterances, so it adds none. Write it as "
            "[name](file.lu#Intent), and check the file and the intent.",
        )


def _parse(source: Source) -> _File:
    file = _File(source, locale_among(*source.path.name.split(".")[1:], source.path.parent.name))
    switches: dict[str, str] = {}
    intent = section = ""
    in_intent = fenced = False
    for number, line in enumerate(map(str.strip, source.lines), start=1):
        if line.startswith("```"):
            fenced ^= line.count("```") == 1
        elif culture := _CULTURE.match(line):
            file.language = culture[1]
        elif switch := _SWITCH.match(line):
            switches[switch[1]] = switch[2]
        elif fenced or not line or line.startswith(">"):
            continue
        elif line.startswith("#"):
            intent = line.lstrip("#").strip()
            in_intent = not intent.startswith("?")  # "# ?" is a QnA pair
            if not line.startswith("##"):
                section = intent if in_intent else ""
            elif section and switches.get("enableSections") == "true":
                apart = switches.get("enableMergeIntents") == "false"
                intent = f"{section}.{intent}" if apart else section
        elif line[0] in "@$":  # an entity, whose synonyms and children are bullets too
            in_intent = False
        elif reference := _REFERENCE.fullmatch(line[: limits.LENGTH.most]):
            is_example = in_intent and line[0] != "["
            (file.lines if is_example else file.imports).append(
                _Line(intent, "", number, reference[1])
            )
        elif in_intent and line[0] in "-*+":
            file.lines.append(_Line(intent, line[1:], number))
        elif in_intent:
            file.stray.append(number)
    return file


def _beside(source: Source, name: str) -> Path:
    return Path(os.path.normpath(source.path.parent / name.replace("\\", "/")))


def _is_read_anyway(source: Source, target: str) -> bool:
    path = _beside(source, target.partition("#")[0])
    in_folder = path.name in source.listing.get(path.parent, ())
    return in_folder or (bool(source.listing) and "*" in path.name)


class _References:
    """Follows a line such as `- [greetings](common.lu#Greeting)` to the lines that it names."""

    def __init__(self, start: _File) -> None:
        self._files: dict[Path, _File | None] = {start.source.path: start}
        self._intents: dict[Path, dict[str, list[_Line]]] = {}
        self.broken: dict[str, set[int]] = {}

    def expand(
        self, file: _File, line: _Line, seen: set[tuple[Path, int]], depth: int
    ) -> Iterator[tuple[str, _Line]]:
        """The lines that `line` stands for, with their file's name.

        Each comes once, so loops end.
        """
        source = file.source
        if (source.path, line.number) in seen:
            return
        seen.add((source.path, line.number))
        if not line.target:
            yield source.name, line
            return
        limits.NESTING.check(depth, f"{source.name}:{line.number}")
        name, marked, fragment = line.target.partition("#")
        part = _PART.fullmatch(fragment) if marked else None
        other = self._open(source, name) if part else None
        lines = self._lines(other, part[1].strip()) if other and part else []
        if not (other and part and lines):
            self.broken.setdefault(source.name, set()).add(line.number)
            return
        kind = (part[2] or "").lower()
        for each in lines:
            if each.target or kind != ("utterances" if _is_pattern(each.text) else "patterns"):
                yield from self.expand(other, each, seen, depth + 1)

    def _lines(self, file: _File, intent: str) -> list[_Line]:
        if file.source.path not in self._intents:
            groups = self._intents[file.source.path] = {}
            for line in file.lines:
                groups.setdefault(line.intent, []).append(line)
        return self._intents[file.source.path].get(intent, []) if intent else file.lines

    def _open(self, source: Source, name: str) -> _File | None:
        path = _beside(source, name) if name else source.path
        if path not in self._files:
            other = source.neighbour(path) if path.suffix.lower() == ".lu" else None
            self._files[path] = _parse(other) if other else None
        return self._files[path]


def _is_pattern(text: str) -> bool:
    return bool(_PATTERN_SYNTAX.search(_ESCAPE.sub("", text)))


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
    """An entity's words: the value of `@city=Oslo`, or the name in `city:origin`."""
    name, labelled, value = entity.partition("=")
    return value.strip() if labelled else re.split("[.:]", name.strip("@ "))[0]


def _first_choice(group: str) -> str:
    return f" {group.partition('|')[0]} "
