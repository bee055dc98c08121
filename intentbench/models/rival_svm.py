"""A one-against-the-rest linear SVM for very many intents.

Training each intent against every row takes time in proportion to intents times rows. But only
the rows near an intent shape its margin. So each is trained against its rivals, the rows most like
it, and a sample that stands for all the others.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from intentbench.support.progress import track

Numbers = NDArray[np.intp]
Weights = NDArray[np.float32]

# An intent has this many rivals for each of its own rows, and at least `FEWEST_RIVALS`.
RIVALS_PER_ROW = 5
FEWEST_RIVALS = 400
SAMPLED = 100
# Rivals are found with this many of the features that best distinguish the intent.
TELLING_FEATURES = 300


def fit_against_rivals(
    vectors: sparse.csr_array, labels: Numbers, *, c: float, tolerance: float, seed: int
) -> tuple[Weights, NDArray[np.float64]]:
    """The weights, with a column for each label from 0 up, and the biases."""
    from sklearn import config_context
    from sklearn.svm import LinearSVC

    intents = int(labels.max()) + 1
    weights, bias = np.zeros((vectors.shape[1], intents), dtype=np.float32), np.zeros(intents)
    svm = LinearSVC(C=c, dual=True, tol=tolerance, random_state=seed)
    contests = track(_contests(vectors, labels, seed), "Training each intent", intents)
    for intent, (rows, importance) in enumerate(contests):
        with config_context(assume_finite=True):
            svm.fit(vectors[rows], labels[rows] == intent, sample_weight=importance)
        used = np.flatnonzero(svm.coef_[0])
        weights[used, intent], bias[intent] = svm.coef_[0, used], svm.intercept_[0]
    return weights, bias


def _contests(
    vectors: sparse.csr_array, labels: Numbers, seed: int
) -> Iterator[tuple[Numbers, NDArray[np.float64]]]:
    """For each intent, the rows to train it on, and how many rows each of them stands for."""
    random = np.random.default_rng(seed)
    by_feature = vectors.tocsc()
    overall = vectors.mean(axis=0)
    for intent in range(labels.max() + 1):
        own, others = np.flatnonzero(labels == intent), np.flatnonzero(labels != intent)
        wanted = max(FEWEST_RIVALS, RIVALS_PER_ROW * len(own))
        if wanted + SAMPLED >= len(others):
            yield np.arange(len(labels)), np.ones(len(labels))
            continue
        own_vectors = vectors[own]
        features, positions = np.unique(own_vectors.indices, return_inverse=True)
        excess = np.bincount(positions, own_vectors.data) / len(own) - overall[features]
        telling = np.argsort(-excess, kind="stable")[:TELLING_FEATURES]
        likeness = by_feature[:, features[telling]] @ excess[telling]
        rivals, rest = np.split(others[np.argpartition(-likeness[others], wanted)], [wanted])
        rows = np.concatenate([own, rivals, random.choice(rest, SAMPLED, replace=False)])
        importance = np.ones(len(rows))
        importance[-SAMPLED:] = len(rest) / SAMPLED
        yield rows, importance
