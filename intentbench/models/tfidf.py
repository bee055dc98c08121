"""The classic baseline: word and character TF-IDF under a linear SVM. It needs no download."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from intentbench.models.choosing import most_probable
from intentbench.models.lexical import LexicalFeatures
from intentbench.models.protocol import Prediction


@dataclass
class Tfidf:
    """`sharpness` scales the SVM's margins into the logits of its confidence."""

    c: float = 1.0
    sharpness: float = 5.0

    def fit(self, texts: Sequence[str], intents: Sequence[str], *, seed: int) -> None:
        from sklearn.svm import LinearSVC

        self._features = LexicalFeatures()
        svm = LinearSVC(C=self.c, dual=True, tol=1e-2, random_state=seed)
        svm.fit(self._features.fit_transform(texts), intents)
        self._intents = [str(intent) for intent in svm.classes_]
        weights, bias = svm.coef_, svm.intercept_
        # With two intents, scikit-learn gives one margin, for the second.
        if len(self._intents) == 2:
            weights, bias = np.vstack([-weights, weights]), np.hstack([-bias, bias])
        self._weights = np.ascontiguousarray(weights.T, dtype=np.float32)
        self._bias = bias

    def predict(
        self, texts: Sequence[str], candidates: Sequence[str] | None = None
    ) -> list[Prediction]:
        margins = self._features.transform(texts) @ self._weights + self._bias
        return most_probable(self.sharpness * margins, self._intents, candidates)

    def save(self, folder: Path) -> None:
        self._features.save(folder / "lexical.npz")
        np.savez(folder / "svm.npz", intents=self._intents, weights=self._weights, bias=self._bias)

    def load(self, folder: Path) -> None:
        self._features = LexicalFeatures.load(folder / "lexical.npz")
        with np.load(folder / "svm.npz") as arrays:
            self._intents = arrays["intents"].tolist()
            self._weights, self._bias = arrays["weights"], arrays["bias"]
