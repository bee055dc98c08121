"""TF-IDF over word and character n-grams.

scikit-learn's vectoriser cuts every occurrence of a word into character n-grams again, splits
words at combining marks, and takes a second to import. Here each distinct word is cut once.
"""

import json
import re
import unicodedata
from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Indices = NDArray[np.int32]
Weights = NDArray[np.float32]
# The row, column and weight of each entry of a matrix.
Cells = tuple[Indices, Indices, Weights]

CHARACTER_GRAM_SIZES = range(2, 6)
FIRST_PICTURE, FIRST_WIDE_FORM = "\u2300", "\uff00"
_DECORATION = re.compile(
    "[\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7"  # Hebrew's optional points
    "\u0640\u064b-\u0652\u0670"  # Arabic's optional vowels, and its stretching
    "\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff"  # invisible marks
    "\ufe0e\ufe0f\U0001f3fb-\U0001f3ff]"  # an emoji's style and skin tone
)


class _SpacedPunctuation(dict[int, str]):
    """A table for `str.translate` that makes each symbol a word and drops punctuation."""

    def __missing__(self, code: int) -> str:
        char = chr(code)
        kind = unicodedata.category(char)[0]
        self[code] = "" if char in "'’" else {"P": " ", "S": f" {char} "}.get(kind, char)
        return self[code]


_SPACED_PUNCTUATION = _SpacedPunctuation()


class _Plain(dict[int, str]):
    """A table for `str.translate` that gives each character its ordinary form."""

    def __missing__(self, code: int) -> str:
        char = chr(code)
        kind = unicodedata.category(char)
        if _DECORATION.match(char):
            self[code] = ""
        elif kind == "So" and char >= FIRST_PICTURE:
            # Joined to a word, an emoji would make all of it unknown to an encoder.
            self[code] = f" {unicodedata.normalize('NFKC', char)} "
        elif kind[0] in "PS" and char < FIRST_WIDE_FORM:
            self[code] = char
        else:
            self[code] = _DECORATION.sub("", unicodedata.normalize("NFKC", char))
        return self[code]


_PLAIN = _Plain()


def plain(text: str) -> str:
    """The text without what changes only its look, such as full-width letters or vowel marks."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", text.translate(_PLAIN)).strip() or text


def words_of(text: str) -> list[str]:
    folded = unicodedata.normalize("NFKC", plain(text)).casefold()
    return folded.translate(_SPACED_PUNCTUATION).split()


class _Vocabulary(dict[str, int]):
    """Gives a term that it lacks the next column."""

    def __missing__(self, term: str) -> int:
        self[term] = len(self)
        return self[term]


class _Block:
    """One vocabulary, and the inverse document frequency of each of its terms."""

    def __init__(self, terms: Iterable[str] = ()) -> None:
        self.columns = _Vocabulary((term, column) for column, term in enumerate(terms))
        self.idf: Weights = np.zeros(0, dtype=np.float32)

    def numbered(self, groups: Iterable[list[str]], *, learn: bool) -> Iterator[bytes]:
        """The columns of each group's terms. Unless it learns, unknown terms go past the last.

        They come as bytes, which hold and join them without a Python int for each.
        """
        known, unknown = self.columns, _Vocabulary()
        for terms in groups:
            columns = [
                known[term] if learn or term in known else len(known) + unknown[term]
                for term in terms
            ]
            yield array("i", columns).tobytes()

    def weigh(self, documents: list[bytes], *, learn: bool) -> Cells:
        """The weights of the known terms in these numbered documents.

        Unknown terms count towards a row's length, so unfamiliar wording scores low.
        """
        known = len(self.columns)
        terms = np.frombuffer(b"".join(documents), np.intc)
        lengths = [len(each) // terms.itemsize for each in documents]
        cells = np.repeat(np.arange(len(lengths)) << 32, lengths) | terms
        cells, counts = np.unique(cells, return_counts=True)
        rows, columns = (cells >> 32).astype(np.int32), cells.astype(np.int32)
        if learn:
            # The extra, last entry is for terms that no document had.
            frequency = np.bincount(columns, minlength=known + 1)
            self.idf = (1 + np.log((1 + len(lengths)) / (1 + frequency))).astype(np.float32)
        weights = (1 + np.log(counts, dtype=np.float32)) * self.idf[np.minimum(columns, known)]
        # Each of the two blocks has half of the squared length.
        weights /= np.sqrt(2 * np.bincount(rows, weights**2)).astype(np.float32)[rows]
        is_known = columns < known
        return rows[is_known], columns[is_known], weights[is_known]


class LexicalFeatures:
    """Words and word pairs in one block, character 2- to 5-grams in another; rows of length ≤ 1."""

    def __init__(self) -> None:
        self._words = _Block()
        self._characters = _Block()

    def fit_transform(self, texts: Sequence[str]) -> sparse.csr_array:
        return self._vectors(texts, learn=True)

    def transform(self, texts: Sequence[str]) -> sparse.csr_array:
        return self._vectors(texts, learn=False)

    def phrases_in(self, rows: sparse.csr_array) -> Iterator[list[str]]:
        """The distinct words and word pairs of each of these vectors."""
        terms = list(self._words.columns)
        for columns in np.split(rows.indices, rows.indptr[1:-1]):
            yield [terms[column] for column in columns[columns < len(terms)].tolist()]

    def save(self, path: Path) -> None:
        terms = json.dumps([list(self._words.columns), list(self._characters.columns)])
        np.savez_compressed(path, terms=terms, words=self._words.idf, grams=self._characters.idf)

    @classmethod
    def load(cls, path: Path) -> Self:
        features = cls()
        with np.load(path) as arrays:
            features._words, features._characters = map(_Block, json.loads(arrays["terms"].item()))
            features._words.idf, features._characters.idf = arrays["words"], arrays["grams"]
        return features

    def _vectors(self, texts: Sequence[str], *, learn: bool) -> sparse.csr_array:
        documents = [words_of(text) or [text.strip()] for text in texts]
        blocks = self._phrases(documents, learn=learn), self._grams(documents, learn=learn)
        rows, columns, weights = map(np.concatenate, zip(*blocks, strict=True))
        columns[len(blocks[0][0]) :] += len(self._words.columns)
        # One array is built directly, since scipy's conversions would outlast a lone query.
        order = np.argsort(rows, kind="stable")
        starts = np.searchsorted(rows[order], np.arange(len(texts) + 1)).astype(np.int32)
        width = len(self._words.columns) + len(self._characters.columns)
        return sparse.csr_array((weights[order], columns[order], starts), shape=(len(texts), width))

    def _phrases(self, documents: list[list[str]], *, learn: bool) -> Cells:
        phrases = ([*words, *map(" ".join, pairwise(words))] for words in documents)
        return self._words.weigh([*self._words.numbered(phrases, learn=learn)], learn=learn)

    def _grams(self, documents: list[list[str]], *, learn: bool) -> Cells:
        distinct = dict.fromkeys(chain(*documents))
        # Each word's n-grams are let go in turn: in text without spaces, every word is distinct.
        columns = self._characters.numbered(map(_character_grams, distinct), learn=learn)
        of_word = dict(zip(distinct, columns, strict=True))
        joined = [b"".join(map(of_word.__getitem__, words)) for words in documents]
        return self._characters.weigh(joined, learn=learn)


def _character_grams(word: str) -> list[str]:
    padded = f" {word} "
    return [
        padded[start : start + size]
        for size in CHARACTER_GRAM_SIZES
        for start in range(len(padded) - size + 1)
    ]
