"""The labelled utterance, which every later stage works on."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Self

from intentbench.core.errors import counted


@dataclass(frozen=True, slots=True)
class Row:
    """An utterance and its intent, which is `None` when it is out of scope.

    Rows are equal when their text and intent are; `file` and `line` say where one was read.
    """

    text: str
    intent: str | None
    file: str = field(default="", compare=False)
    line: int = field(default=0, compare=False)
    # The text as it was written, if a robustness test has changed it.
    original: str | None = field(default=None, compare=False, repr=False)

    @property
    def unperturbed(self) -> "Row":
        """The row as it was written."""
        if self.original is None:
            return self
        return Row(self.original, self.intent, self.file, self.line)

    @property
    def place(self) -> str:
        """Where the row was read, as `file:line`."""
        return f"{self.file}:{self.line}"


@dataclass(frozen=True, slots=True)
class Description:
    """What an intent is for, in words, as an agent's tool, skill or flow has it. It may be empty.

    `tool` is a tool's whole definition, as the JSON of a function in OpenAI's chat API.
    """

    intent: str
    text: str
    tool: str = field(default="", repr=False)
    file: str = field(default="", compare=False)
    line: int = field(default=0, compare=False)

    @property
    def row(self) -> Row:
        """The name and the description together, as an example of the intent."""
        return Row(named_description(self.intent, self.text), self.intent, self.file, self.line)

    @property
    def as_written(self) -> Row:
        """The description alone, to show to a user."""
        return Row(self.text, self.intent, self.file, self.line)

    @property
    def content(self) -> tuple[str, str, str]:
        """All but its place, to store or to digest."""
        return self.intent, self.text, self.tool

    @property
    def place(self) -> str:
        return self.row.place


@dataclass(frozen=True, slots=True)
class Answer:
    """A row, with a model's guess at it and the confidence of that guess.

    `predicted` is the guess before any threshold is applied.
    """

    row: Row
    predicted: str | None
    confidence: float


@dataclass(frozen=True)
class RowCounts:
    """The size of some labelled data. A repeated row counts each time."""

    intents: int
    in_scope: int
    out_of_scope: int

    @classmethod
    def of(cls, rows: Sequence[Row]) -> Self:
        intents = [row.intent for row in rows if row.intent is not None]
        return cls(len(set(intents)), len(intents), len(rows) - len(intents))

    def __str__(self) -> str:
        return (
            f"{counted(self.in_scope + self.out_of_scope, 'row')} ({self.in_scope:,} in "
            f"{counted(self.intents, 'intent')}, {self.out_of_scope:,} out of scope)"
        )


def by_intent(rows: Iterable[Row]) -> dict[str, list[Row]]:
    """The in-scope rows, grouped in their given order under sorted intents."""
    groups: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        if row.intent is not None:
            groups[row.intent].append(row)
    return dict(sorted(groups.items()))


def canonical_order(rows: Iterable[Row]) -> list[Row]:
    """The rows sorted by intent and text, so that their order in a file changes no result."""
    return sorted(rows, key=lambda row: (row.intent is None, row.intent or "", row.text))


# Cached, since folds, edits and comparisons each normalise every row.
@lru_cache(maxsize=2**16)
def normalise(text: str) -> str:
    """The form under which texts count as duplicates.

    It has no case, extra spaces or sentence punctuation. A mark that is part of a name or a
    number stays, so `C#` is not `C`, `1.50` is not `150`, and `-5` is not `5`.
    """
    folded = _folded(text)
    pieces = _MEANINGFUL_MARK.split(folded)
    pieces[::2] = [piece.translate(_NO_PUNCTUATION) for piece in pieces[::2]]
    return " ".join("".join(pieces).split()) or folded


def unpunctuated(text: str) -> str:
    """A looser form than `normalise`'s, with no punctuation at all."""
    folded = _folded(text)
    return " ".join(folded.translate(_NO_PUNCTUATION).split()) or folded


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


class _NoPunctuation(dict[int, str]):
    """A table for `str.translate` that drops what Unicode calls punctuation."""

    def __missing__(self, code: int) -> str:
        self[code] = "" if unicodedata.category(chr(code))[0] == "P" else chr(code)
        return self[code]


_NO_PUNCTUATION = _NoPunctuation()
_MEANINGFUL_MARK = re.compile(
    r"""(
        (?<=\w)\#                            # C#
      | (?<=\d)[%‰٪] | (?<=\d[ ])[%‰٪]       # 5% and 5 %
      | (?<=\d)[-‐–.,:/*٫](?=\d)             # 1.50, 1,50, 3:30, 1/2 and 2-3
      | (?<=\d[ ])[-–/*](?=[ ]\d)            # 6 / 2
      | (?<![\w.,!?–-])[-‐–](?=[$€£¥.]?\d)   # -5 and -$5
      | (?<![\w.,!?)])\.(?=\d)               # .5
    )""",
    re.VERBOSE,
)


def intent_words(intent: str) -> str:
    """An intent's name as words: `card_arrival` and `CardArrival` both give `card arrival`."""
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", intent)
    return " ".join(re.sub(r"[_./:#+?-]", " ", spaced).lower().split()) or intent


def named_description(intent: str, description: str) -> str:
    """An intent's name as words, followed by its description if it has one."""
    return f"{intent_words(intent)}: {description}" if description else intent_words(intent)
