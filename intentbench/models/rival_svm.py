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

# An intent has this many rivals for each of its own rows, and at least `FEWEST_RIVALS`.
RIVALS_PER_ROW = 5
FEWEST_RIVALS = 400
SAMPLED = 100
# Rivals are found with this many of the features that best distinguish the intent.
TELLING_FEATURES = 300


def fit_against_rivals(
    vectors: sparse.csr_array, labels: Numbers, *, c: float, tolerance: float, seed: int
) -> tuple[sparse.csr_array, NDArray[np.float64]]:
    """The weights, with a column for each label from 0 up, and the biases.

    The weights are sparse, since an intent has none for a feature that it was not trained on.
    """
    from sklearn import config_context
    from sklearn.svm import LinearSVC

    intents = int(labels.max()) + 1
    weights, bias = [], np.zeros(intents)
    svm = LinearSVC(C=c, dual=True, tol=tolerance, random_state=seed)
    contests = track(_contests(vectors, labels, seed), "Training each intent", intents)
    for intent, (rows, importance) in enumerate(contests):
        features, narrowed = _without_empty_columns(vectors[rows])
        with config_context(assume_finite=True, skip_parameter_validation=True):
            svm.fit(narrowed, labels[rows] == intent, sample_weight=importance)
        used = svm.coef_[0] != 0
        ends = np.array([0, used.sum()], dtype=np.int32)
        parts = svm.coef_[0, used].astype(np.float32), features[used], ends
        weights.append(sparse.csr_array(parts, shape=(1, vectors.shape[1])))
        bias[intent] = svm.intercept_[0]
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
