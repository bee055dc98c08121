"""TF-IDF over word and character n-grams.

scikit-learn's vectoriser cuts every occurrence of a word into character n-grams again, splits
words at combining marks, and takes a second to import. Here each distinct word is cut once.
"""

import json
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

CHARACTER_GRAM_SIZES = range(2, 6)


class _SpacedPunctuation(dict[int, str]):
    """A table for `str.translate` that makes each symbol a word and drops punctuation."""

    def __missing__(self, code: int) -> str:
        char = chr(code)
        kind = unicodedata.category(char)[0]
        self[code] = "" if char in "'’" else {"P": " ", "S": f" {char} "}.get(kind, char)
        return self[code]


_SPACED_PUNCTUATION = _SpacedPunctuation()


def words_of(text: str) -> list[str]:
    return unicodedata.normalize("NFKC", text).casefold().translate(_SPACED_PUNCTUATION).split()


class _Block:
    """One vocabulary, and the inverse document frequency of each of its terms."""

    def __init__(self, terms: Iterable[str] = ()) -> None:
        self.columns = {term: column for column, term in enumerate(terms)}
        self.idf: NDArray[np.float32] = np.zeros(0, dtype=np.float32)

    def count(self, documents: Iterable[Iterable[str]], *, learn: bool) -> sparse.csr_array:
        """Terms outside the vocabulary get columns past its end."""
        columns, unknown = self.columns, dict[str, int]()
        indices: list[int] = []
        ends = [0]
        for terms in documents:
            if learn:
                indices += [columns.setdefault(term, len(columns)) for term in terms]
            else:
                indices += [
                    columns[term]
                    if term in columns
                    else unknown.setdefault(term, len(columns) + len(unknown))
                    for term in terms
                ]
            ends.append(len(indices))
        counts = sparse.csr_array(
            (
                np.ones(len(indices), np.float32),
                np.array(indices, np.int32),
                np.array(ends, np.int32),
            ),
            shape=(len(ends) - 1, len(columns) + len(unknown)),
        )
        counts.sum_duplicates()
        return counts

    def weigh(self, counts: sparse.csr_array, *, learn: bool) -> sparse.csr_array:
        """Unknown terms count towards a row's length, so unfamiliar wording scores low."""
        known = len(self.columns)
        if learn:
            # The extra, last entry is for terms that no document had.
            frequency = np.bincount(counts.indices, minlength=known + 1)
            self.idf = (1 + np.log((1 + counts.shape[0]) / (1 + frequency))).astype(np.float32)
        counts.data = (1 + np.log(counts.data)) * self.idf[np.minimum(counts.indices, known)]
        rows = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
        counts.data /= np.sqrt(np.bincount(rows, counts.data**2))[rows]
        return counts if counts.shape[1] == known else counts[:, :known]


class LexicalFeatures:
    """Words and word pairs in one block, character 2- to 5-grams in another; rows of length ≤ 1."""

    def __init__(self) -> None:
        self._words = _Block()
        self._characters = _Block()

    def fit_transform(self, texts: Sequence[str]) -> sparse.csr_array:
        return self._vectors(texts, learn=True)

    def transform(self, texts: Sequence[str]) -> sparse.csr_array:
        return self._vectors(texts, learn=False)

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
        phrases = ([*words, *map(" ".join, pairwise(words))] for words in documents)
        distinct = _Block()
        occurrences = distinct.count(documents, learn=True)
        grams = self._characters.count(map(_character_grams, distinct.columns), learn=learn)
        blocks = [
            self._words.weigh(self._words.count(phrases, learn=learn), learn=learn),
            self._characters.weigh(occurrences @ grams, learn=learn),
        ]
        return sparse.hstack(blocks, format="csr") * np.float32(np.sqrt(0.5))


def _character_grams(word: str) -> list[str]:
    padded = f" {word} "
    return [
        padded[start : start + size]
        for size in CHARACTER_GRAM_SIZES
        for start in range(len(padded) - size + 1)
    ]
