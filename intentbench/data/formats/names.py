"""Compares names loosely, and lists the labels that mean out of scope."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

LONGEST_NAME = 200

# What `convert` calls out of scope, and what Watson takes for an ordinary intent.
OUT_OF_SCOPE = "out_of_scope"
RASA_FALLBACK = "nlu_fallback"
LUIS_NONE = "None"
FASTTEXT_PREFIX = "__label__"

_OUT_OF_SCOPE_SPELLINGS = frozenset(
    {"outofscope", "oos", "outofdomain", "ood", "nonodesdetected", "nlufallback"}
)
_WHOLE_NUMBER = re.compile(r"(-?)0*(\d{1,20})(?:[.,]0+)?")


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """A name without its case, spaces and punctuation: `Intent Name` is `intent_name`."""
    folded = unicodedata.normalize("NFKC", name[:LONGEST_NAME]).casefold()
    return "".join(char for char in folded if unicodedata.category(char)[0] in "LMN")


def spells_out_of_scope(label: str) -> bool:
    """Whether a table's label is one of the usual ways to write out of scope."""
    return fold(label) in _OUT_OF_SCOPE_SPELLINGS


def is_among(name: str, patterns: Iterable[str]) -> bool:
    """Whether `name` matches one of `patterns`. A pattern that ends in `*` matches any ending."""
    name = name.strip()
    return any(
        name.startswith(each[:-1]) if each.endswith("*") else name == each for each in patterns
    )


def plain_number(name: str) -> str:
    """A whole number in its shortest spelling, so `4.0` and `04` give `4`. Other names stay."""
    number = _WHOLE_NUMBER.fullmatch(name)
    return number[1] + number[2] if number else name
