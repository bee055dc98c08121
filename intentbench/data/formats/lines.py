"""Formats with an utterance on each line: fastText, seq.in, Botium, early Botpress and Alexa."""

import re
from collections.abc import Callable, Iterator
from itertools import islice

from intentbench.core.errors import InputError, quoted, warn_at
from intentbench.data.formats import limits
from intentbench.data.formats.source import Source
from intentbench.data.formats.utterances import (
    FASTTEXT_PREFIX,
    SEVERAL_LABELS,
    Utterance,
    fold,
    spells_out_of_scope,
)

LINES_SAMPLED = 200

# A label that runs into a comma or the like is a cell of a table.
_FASTTEXT_LABEL = re.compile(rf"(?<!\S){FASTTEXT_PREFIX}(\S++)")
_FASTTEXT_WORD = re.compile(rf'(?<!\S){FASTTEXT_PREFIX}[^\s,;|"]++(?!\S)')
_ALEXA_LINE = re.compile(r"([A-Za-z][\w.]*+)(?:\s++(.*))?")
_ALEXA_NAME = re.compile(r"[A-Za-z][a-z\d]*+[A-Z_.][\w.]*+\s")
_ALEXA_SLOT = re.compile(r"\{([^{}|]++)(?:\|[^{}]*+)?\}")
_BOTPRESS_SLOT = re.compile(r"\[([^\[\]]++)\]\([\w. :-]++\)")
_LABEL_FILES = ("label", "label.txt")
_LIST_SUFFIX = ".utterances.txt"


def is_fasttext(source: Source) -> bool:
    return _mostly(source, _FASTTEXT_WORD.search)


def read_fasttext(source: Source) -> list[Utterance]:
    utterances, several = [], []
    for number, line in _filled(source):
        labels = set(_FASTTEXT_LABEL.findall(line))
        # fastText's own scripts leave " , " between the label and the text.
        text = _FASTTEXT_LABEL.sub("", line).strip().removeprefix(", ")
        if len(labels) > 1:
            several.append(number)
        else:
            utterances.append(Utterance(text, _label(next(iter(labels), "")), number))
    warn_at(source.name, several, SEVERAL_LABELS)
    return _without_columns(source, utterances)


def is_seq_in(source: Source) -> bool:
    return source.path.name == "seq.in"


def read_seq_in(source: Source) -> Iterator[Utterance]:
    found = (source.neighbour(source.path.with_name(name)) for name in _LABEL_FILES)
    labels = next(filter(None, found), None)
    if labels is None:
        raise InputError(f'{source.name}: has no file "label" beside it. Add it, with the intents.')
    texts, intents = (each.text.rstrip().split("\n") for each in (source, labels))
    if len(texts) != len(intents):
        raise InputError(
            f"{source.name}: has {len(texts):,} lines, but {labels.name} has {len(intents):,}. "
            "Give each utterance its label on the same line."
        )
    for number, (text, intent) in enumerate(zip(texts, intents, strict=True), start=1):
        if text.strip() or intent.strip():
            yield Utterance(text, _label(intent), number)


def is_botium(source: Source) -> bool:
    return source.path.name.lower().endswith(_LIST_SUFFIX)


def is_botpress(source: Source) -> bool:
    """Whether a Botium-style list has a JSON file beside it, as Botpress before 12 wrote."""
    return is_botium(source) and _botpress_settings(source) is not None


def read_botpress(source: Source) -> Iterator[Utterance]:
    settings, name = _botpress_settings(source), _list_name(source)
    if source.listing and settings and settings.json.has("name", "contexts", "utterances"):
        return  # the same utterances are read from that file
    for number, line in _filled(source):
        text, slots = _BOTPRESS_SLOT.subn(r"\1", line)
        yield Utterance(text, None if name == "none" else name, number, annotations=slots)


def read_botium(source: Source) -> Iterator[Utterance]:
    """Read a Botium list: the intent on the first line, then an utterance on each line."""
    lines = _filled(source)
    first, name = next(lines, (0, ""))
    if " " in name and name.islower() and fold(name) != fold(_list_name(source)):
        problem = f"took {quoted(name)} for the intent. If it is an utterance, add a name above it."
        warn_at(source.name, [first], problem)
    return (Utterance(text, name, number) for number, text in lines)


def is_alexa(source: Source) -> bool:
    """Whether each line starts with what looks like an intent's name, and not an ordinary word."""
    if _mostly(source, re.compile(r"[A-Za-z][\w.]*Intent\s").match):
        return True
    if "utterances" not in source.path.name.lower() or source.suffix in (".csv", ".tsv"):
        return False
    schemas = (source.path.with_name(name) for name in ("IntentSchema.json", "intentSchema.json"))
    return _mostly(source, _ALEXA_NAME.match) or any(map(source.neighbour, schemas))


def read_alexa(source: Source) -> list[Utterance]:
    utterances, stray = [], []
    for number, line in _filled(source):
        if parts := _ALEXA_LINE.fullmatch(line):
            text, slots = _ALEXA_SLOT.subn(r"\1", parts[2] or "")
            intent = None if parts[1] == "AMAZON.FallbackIntent" else parts[1]
            utterances.append(Utterance(text, intent, number, annotations=slots))
        else:
            stray.append(number)
    warn_at(source.name, stray, "left out a line that does not start with an intent's name.")
    return _without_columns(source, utterances)


def _without_columns(source: Source, utterances: list[Utterance]) -> list[Utterance]:
    """The same `utterances`, unless their tabs show the file to be a wider table."""
    tabbed = [each.line for each in utterances if "\t" in each.text]
    if len(tabbed) > len(utterances) / 2:
        raise InputError(
            f"{source.name}:{tabbed[0]}: has more columns than an intent and a text. "
            "Give --format tsv, with --text-column and --intent-column."
        )
    warn_at(source.name, tabbed, "read a tab as part of the text. If a column follows, remove it.")
    return utterances


def _list_name(source: Source) -> str:
    return source.path.name.removesuffix(_LIST_SUFFIX)


def _botpress_settings(source: Source) -> Source | None:
    return source.neighbour(source.path.with_name(f"{_list_name(source)}.json"))


def _label(name: str) -> str | None:
    return None if spells_out_of_scope(name) else name


def _filled(source: Source) -> Iterator[tuple[int, str]]:
    return ((at, line) for at, line in enumerate(map(str.strip, source.lines), start=1) if line)


def _mostly(source: Source, test: Callable[[str], object]) -> bool:
    sample = [line[: limits.LENGTH.most] for _, line in islice(_filled(source), LINES_SAMPLED)]
    return sum(bool(test(line)) for line in sample) > len(sample) / 2
