"""The `tfidf` model: a linear SVM on word and character TF-IDF. It needs no download."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from intentbench.models.choosing import most_probable, ranked
from intentbench.models.lexical import LexicalFeatures
from intentbench.models.protocol import Prediction, Ranking
from intentbench.models.rival_svm import fit_against_rivals

TOLERANCE = 1e-2
# The exact SVM takes time in proportion to intents times rows. Past both of these limits, each
# intent is trained against a share of the rows.
EXACT_UP_TO_INTENTS = 200
EXACT_UP_TO_INTENTS_TIMES_ROWS = 2_000_000


@dataclass
class Tfidf:
    """A linear SVM on TF-IDF features.

    `c` is the SVM's C. `sharpness` scales its margins before the softmax that gives confidences.
    """

    c: float = 1.0
    sharpness: float = 5.0

    def fit(self, texts: Sequence[str], intents: Sequence[str], *, seed: int) -> None:
        self._features = LexicalFeatures()
        vectors = self._features.fit_transform(texts)
        names, labels = np.unique(intents, return_inverse=True)
        self._intents = [str(name) for name in names]
        if (
            len(names) > EXACT_UP_TO_INTENTS
            and len(names) * len(texts) > EXACT_UP_TO_INTENTS_TIMES_ROWS
        ):
            self._weights, self._bias = fit_against_rivals(
                vectors, labels, c=self.c, tolerance=TOLERANCE, seed=seed
            )
        else:
            self._fit_exactly(vectors, intents, seed)

    def _fit_exactly(self, vectors: sparse.csr_array, intents: Sequence[str], seed: int) -> None:
        from sklearn.svm import LinearSVC

        svm = LinearSVC(C=self.c, dual=True, tol=TOLERANCE, random_state=seed)
        svm.fit(vectors, intents)
        weights, bias = svm.coef_, svm.intercept_
        # With two intents, scikit-learn gives one margin, for the second.
        if len(self._intents) == 2:
            weights, bias = np.vstack([-weights, weights]), np.hstack([-bias, bias])
        self._weights = np.ascontiguousarray(weights.T, dtype=np.float32)
        self._bias = bias

    def predict(
        self, texts: Sequence[str], candidates: Sequence[str] | None = None
    ) -> list[Prediction]:
        return most_probable(self._logits(texts), self._intents, candidates)

    def rank_intents(self, texts: Sequence[str], top: int | None) -> list[Ranking]:
        logits = self._logits(texts)
        return ranked(most_probable(logits, self._intents), logits, self._intents, top)

    def _logits(self, texts: Sequence[str]) -> NDArray[np.float64]:
        margins = self._features.transform(texts) @ self._weights + self._bias
        return np.asarray(self.sharpness * margins)

    def save(self, folder: Path) -> None:
        self._features.save(folder / "lexical.npz")
        arrays: dict[str, Any] = {"intents": self._intents, "bias": self._bias}
        if sparse.issparse(self._weights):
            sparse.save_npz(folder / "weights.npz", self._weights, compressed=False)
        else:
            arrays["weights"] = self._weights
        np.savez(folder / "svm.npz", **arrays)

    def load(self, folder: Path) -> None:
        self._features = LexicalFeatures.load(folder / "lexical.npz")
        with np.load(folder / "svm.npz") as arrays:
            self._intents = arrays["intents"].tolist()
            self._bias = arrays["bias"]
            dense = "weights" in arrays
            self._weights = arrays["weights"] if dense else sparse.load_npz(folder / "weights.npz")
