"""The `tfidf` model: a linear SVM on word and character TF-IDF. It needs no download."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from intentbench.models.lexical import LexicalFeatures
from intentbench.models.protocol import Prediction, Ranking, most_probable, ranked
from intentbench.support.progress import track

Numbers = NDArray[np.intp]
Floats = NDArray[np.float64]

TOLERANCE = 1e-2
# The exact SVM takes time in proportion to intents times rows. Past this limit, each intent is
# trained against a share of the rows.
EXACT_UP_TO_INTENTS_TIMES_ROWS = 500_000
# An intent has this many rivals for each of its own rows, and at least `FEWEST_RIVALS`.
RIVALS_PER_ROW, FEWEST_RIVALS = 10, 400
# A sample of the other rows stands for them all. It has one row for this many rivals.
RIVALS_PER_SAMPLED = 4
# Within either limit, each intent is trained again on all the rows inside its margin, or near it.
RETRAINED_UP_TO_INTENTS, RETRAINED_UP_TO_ROWS = 400, 5000
NEAR_THE_MARGIN = 0.02
# Rivals are found with this many of the features that best distinguish the intent.
TELLING_FEATURES = 300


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
        if len(names) * len(texts) > EXACT_UP_TO_INTENTS_TIMES_ROWS:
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

    def _logits(self, texts: Sequence[str]) -> Floats:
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


def fit_against_rivals(
    vectors: sparse.csr_array, labels: Numbers, *, c: float, tolerance: float, seed: int
) -> tuple[sparse.csr_array, Floats]:
    """An SVM for large data: its weights, with a column for each label, and its biases.

    Only the rows near an intent shape its margin. So each intent is trained against its rivals,
    the rows most like it, and a sample that stands for all the others. That shows which rows lie
    inside the margin, and training on those alone gives the exact SVM all but exactly.

    The weights are sparse, since an intent has none for a feature that it was not trained on.
    """
    from sklearn import config_context
    from sklearn.svm import LinearSVC

    intents = int(labels.max()) + 1
    weights, bias = [], np.zeros(intents)
    svm = LinearSVC(C=c, dual=True, tol=tolerance, random_state=seed)

    def fit(intent: int, rows: Numbers, importance: Floats | None = None) -> sparse.csr_array:
        features, narrowed = _without_empty_columns(vectors[rows])
        with config_context(assume_finite=True, skip_parameter_validation=True):
            svm.fit(narrowed, labels[rows] == intent, sample_weight=importance)
        bias[intent], used = svm.intercept_[0], svm.coef_[0] != 0
        ends = np.array([0, used.sum()], dtype=np.int32)
        parts = svm.coef_[0, used].astype(np.float32), features[used], ends
        return sparse.csr_array(parts, shape=(1, vectors.shape[1]))

    retrains = intents <= RETRAINED_UP_TO_INTENTS or len(labels) <= RETRAINED_UP_TO_ROWS
    contests = track(_contests(vectors, labels, seed), "Training each intent", intents)
    for intent, (rows, importance) in enumerate(contests):
        line = fit(intent, rows, importance)
        if retrains and len(rows) < len(labels):
            margins = vectors @ line.toarray()[0] + bias[intent]
            line = fit(
                intent, np.flatnonzero((labels == intent) | (margins > -1 - NEAR_THE_MARGIN))
            )
        weights.append(line)
    return sparse.vstack(weights, format="csr").T.tocsr(), bias


def _without_empty_columns(vectors: sparse.csr_array) -> tuple[NDArray[np.int32], sparse.csr_array]:
    """The columns in use, and those alone, so that a fit does not slow as the vocabulary grows."""
    in_use = np.zeros(vectors.shape[1], dtype=bool)
    in_use[vectors.indices] = True
    features = np.flatnonzero(in_use).astype(np.int32)
    renumbered = np.empty(vectors.shape[1], dtype=np.int32)
    renumbered[features] = np.arange(len(features))
    parts = vectors.data.astype(np.float64), renumbered[vectors.indices], vectors.indptr
    return features, sparse.csr_array(parts, shape=(vectors.shape[0], len(features)))


def _contests(
    vectors: sparse.csr_array, labels: Numbers, seed: int
) -> Iterator[tuple[Numbers, Floats]]:
    """For each intent, the rows to train it on, and how many rows each of them stands for."""
    random = np.random.default_rng(seed)
    by_feature = vectors.tocsc()
    overall = vectors.mean(axis=0)
    for intent in range(labels.max() + 1):
        own, others = np.flatnonzero(labels == intent), np.flatnonzero(labels != intent)
        wanted = max(FEWEST_RIVALS, RIVALS_PER_ROW * len(own))
        sampled = wanted // RIVALS_PER_SAMPLED
        if wanted + sampled >= len(others):
            yield np.arange(len(labels)), np.ones(len(labels))
            continue
        own_vectors = vectors[own]
        features, positions = np.unique(own_vectors.indices, return_inverse=True)
        excess = np.bincount(positions, own_vectors.data) / len(own) - overall[features]
        telling = np.argsort(-excess, kind="stable")[:TELLING_FEATURES]
        likeness = by_feature[:, features[telling]] @ excess[telling]
        rivals, rest = np.split(others[np.argpartition(-likeness[others], wanted)], [wanted])
        rows = np.concatenate([own, rivals, random.choice(rest, sampled, replace=False)])
        importance = np.ones(len(rows))
        importance[-sampled:] = len(rest) / sampled
        yield rows, importance
