"""Tells English from other languages, by a list of its words."""

from collections.abc import Iterable
from functools import cache
from importlib.resources import files

from intentbench.models.lexical import words_of

SAMPLED_TEXTS = 2000
# The share of the text, in bytes, that may be in messages of another language.
MOST_FOREIGN = 0.2
# A few names or misspelt words say nothing about the language, unless their script does.
FOREIGN_WORDS_TO_JUDGE = 10
LAST_LATIN_LETTER = "\u024f"


def is_english(texts: Iterable[str]) -> bool:
    """Whether nearly all of the text is in messages that consist mostly of English words."""
    distinct = sorted(set(texts))
    foreign: list[str] = []
    foreign_size = size = 0
    for text in distinct[:: 1 + len(distinct) // SAMPLED_TEXTS]:
        words = [word for word in words_of(text) if _is_word(word)]
        unknown = [word for word in words if word not in english_words()]
        size += _size(words)
        if 2 * _size(unknown) > _size(words):
            foreign += unknown
            foreign_size += _size(words)
    can_tell = len(foreign) >= FOREIGN_WORDS_TO_JUDGE or any(
        char > LAST_LATIN_LETTER for word in foreign for char in word
    )
    return not can_tell or foreign_size <= MOST_FOREIGN * size


def _is_word(word: str) -> bool:
    """Numbers, codes and symbols belong to no language. Some scripts put no space around them."""
    return word.isalpha() if word.isascii() else any(map(str.isalpha, word))


def _size(words: Iterable[str]) -> int:
    """In bytes, so that a Chinese character counts for about as much as a syllable."""
    return len("".join(words).encode())


@cache
def english_words() -> dict[str, float]:
    """83,000 words, commonest first, each with its share of running text."""
    listing = files("symspellpy") / "frequency_dictionary_en_82_765.txt"
    fields = listing.read_text(encoding="utf-8-sig").replace("'", "").split()
    counts = list(map(int, fields[1::2]))
    total = sum(counts)
    shares: dict[str, float] = {}
    for word, count in zip(fields[::2], counts, strict=True):
        shares.setdefault(word, count / total)
    return shares
