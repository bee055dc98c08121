"""A cheap retriever, which picks the few hypotheses that are worth cross-encoding."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from intentbench.encoders.loading import load_encoder
from intentbench.encoders.vectors import Vectors


@dataclass(frozen=True)
class Shortlist:
    """Picks the hypotheses nearest to a text. `centres` has a unit vector for each."""

    retriever: str
    centres: Vectors

    @classmethod
    def of(cls, retriever: str, groups: Sequence[Sequence[str]]) -> "Shortlist":
        """Build one from `groups`, each of which holds the texts of one hypothesis."""
        vectors = load_encoder(retriever).embed([text for group in groups for text in group])
        starts = np.cumsum([0, *map(len, groups[:-1])])
        sums = np.add.reduceat(vectors, starts)
        return cls(retriever, sums / np.linalg.norm(sums, axis=1, keepdims=True))

    def nearest(self, texts: Sequence[str], among: list[int], count: int) -> NDArray[np.int64]:
        """For each text, the `count` hypotheses `among` these with the highest cosine."""
        cosines = load_encoder(self.retriever).embed(texts) @ self.centres[among].T
        return np.array(among)[np.argsort(-cosines, axis=1, kind="stable")[:, :count]]
