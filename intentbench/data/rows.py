"""The labelled utterance, which every later stage works on."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Row:
    """An utterance and its intent, which is `None` when it is out of scope.

    Rows are equal when their text and intent are; `file` and `line` say where one was read.
    """

    text: str
    intent: str | None
    file: str = field(default="", compare=False)
    line: int = field(default=0, compare=False)

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True, slots=True)
class Answer:
    """What a system said about a row. `predicted` is its raw guess, before any threshold."""

    row: Row
    predicted: str | None
    confidence: float


def by_intent(rows: Iterable[Row]) -> dict[str, list[Row]]:
    """The in-scope rows, grouped in their given order under sorted intents."""
    groups: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        if row.intent is not None:
            groups[row.intent].append(row)
    return dict(sorted(groups.items()))


def canonical_order(rows: Iterable[Row]) -> list[Row]:
    """The one order that any permutation of `rows` sorts to."""
    return sorted(rows, key=lambda row: (row.intent is None, row.intent or "", row.text))


def normalise(text: str) -> str:
    """The form under which texts count as duplicates: no case, punctuation or extra spaces."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    unpunctuated = "".join(char for char in folded if unicodedata.category(char)[0] != "P")
    return " ".join(unpunctuated.split()) or " ".join(folded.split())


def intent_words(intent: str) -> str:
    """An intent's name as words: `card_arrival` and `CardArrival` both give `card arrival`."""
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", intent)
    return " ".join(re.sub(r"[_./:#+?-]", " ", spaced).lower().split()) or intent
