"""Predicts each row's intent from all the other rows, to find labels that look wrong.

Two classifiers vote. Their leave-one-out scores have a closed form, so each is trained only once.
Rows are processed in blocks, so time is linear in their number, and the whole matrix of rows by
intents is never held in memory.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse, special

from intentbench.core.rows import Row, canonical_order
from intentbench.encoders.encoder import Encoder, load_encoder
from intentbench.models.kernel.ridge import Features, kernel
from intentbench.models.lexical import LexicalFeatures
from intentbench.models.protocol import Prediction
from intentbench.support.progress import track

Matrix = NDArray[np.float32]
Numbers = NDArray[np.int64]

BLOCK = 2048
LANDMARKS = 1500
RIDGE_PENALTY = 0.5
KERNEL_JITTER = 1e-3
WHITENING_SHRINKAGE = 10.0
NEIGHBOURS = 3
# The engine stores confidences, so a doubt is passed through a sigmoid. Dividing by this first
# keeps the result from being rounded to 0 or 1.
SQUASH = 10.0
# The weights of the two classifiers, and of a row's similarity to its neighbours in its intent.
RIDGE_WEIGHT, CENTROID_WEIGHT = 8.0, 12.0
MEANING_SUPPORT, WORDING_SUPPORT = 2.0, 6.0
# An out-of-scope row is in doubt if it fits an intent better than this share of the training rows
# fit their own. At a quarter, up to 18% of the rows of held-out intents were; at a half, 1 to 4%.
USUAL_FIT = 0.5


@dataclass(frozen=True)
class Opinion:
    """The intent that the other rows suggest for a row, and how doubtful its own label is.

    `doubt` is the label's negative log probability, reduced if its intent has similar rows. For an
    out-of-scope row, it is how much better the row fits `guess` than is usual for a training row.
    """

    row: Row
    guess: str
    doubt: float


def second_opinions(
    rows: Sequence[Row], others: Sequence[Row] = (), encoder: Encoder | None = None
) -> list[Opinion]:
    """An opinion on each of `rows` from the rest of them, and on each of `others` from them all.

    The rows must be in scope and of at least two intents, with no duplicates within an intent.
    The others are not learnt from. Each is of one of those intents, or out of scope.
    """
    ordered = canonical_order(rows)
    # After shuffling, the first rows are a random sample, and so can be the landmarks.
    rows = [ordered[each] for each in np.random.default_rng(0).permutation(len(rows))]
    texts = [row.text for row in rows]
    intents, labels = np.unique([str(row.intent) for row in rows], return_inverse=True)
    encoder, features = encoder or load_encoder(precision="int8"), LexicalFeatures()
    meaning, wording = encoder.embed(texts), features.fit_transform(texts)
    ridge, centroids = _KernelRidge(meaning, wording, labels), _Centroids(meaning, labels)
    support = _support(meaning, wording, labels)
    opinions: list[Opinion] = []
    fits: list[float] = []
    for block in _blocks(len(rows), "Checking labels"):
        votes = RIDGE_WEIGHT * ridge.left_out(block) + CENTROID_WEIGHT * centroids.left_out(block)
        fit = votes[_own(labels[block])] + support[block]
        doubt = special.logsumexp(votes, axis=1) - fit
        guesses = intents[votes.argmax(axis=1)]
        opinions += map(Opinion, rows[block], guesses.tolist(), doubt.tolist())
        fits += fit.tolist()

    numbers = {intent: number for number, intent in enumerate(intents.tolist())}
    for block in _blocks(len(others), "Checking test and out-of-scope rows"):
        texts = [row.text for row in others[block]]
        asked = encoder.embed(texts), features.transform(texts)
        votes = RIDGE_WEIGHT * ridge.scores(*asked) + CENTROID_WEIGHT * centroids.scores(asked[0])
        best = votes.argmax(axis=1)
        given = np.array([numbers.get(row.intent, -1) for row in others[block]])
        own = np.where(given < 0, best, given)
        fit = votes[_own(own)] + _support(meaning, wording, labels, (*asked, own))
        doubt = np.where(
            given < 0, fit - np.quantile(fits, USUAL_FIT), special.logsumexp(votes, axis=1) - fit
        )
        opinions += map(Opinion, others[block], intents[best].tolist(), doubt.tolist())
    return opinions


@dataclass
class LeaveOneOut:
    """`second_opinions` as a model, so that the engine can cache it and run it on a cluster.

    It is asked each row's `question`, which holds the label that is in doubt as well as the text.
    `encoder` has the arguments of `load_encoder`.
    """

    encoder: dict[str, Any]

    latencies = ()

    def fit(self, texts: Sequence[str], intents: Sequence[str], *, seed: int) -> None:
        self._rows = set(map(Row, texts, intents))

    def predict(self, texts: Sequence[str]) -> list[tuple[str, float]]:
        asked = [Row(*json.loads(text)) for text in texts]
        others = [row for row in asked if row not in self._rows]
        opinions = second_opinions(list(self._rows), others, load_encoder(**self.encoder))
        found = {each.row: each for each in opinions}
        return [(found[row].guess, special.expit(-found[row].doubt / SQUASH)) for row in asked]

    @staticmethod
    def question(row: Row) -> str:
        return json.dumps([row.text, row.intent])

    @staticmethod
    def opinion(row: Row, answer: Prediction) -> Opinion:
        return Opinion(row, str(answer.intent), -SQUASH * float(special.logit(answer.confidence)))


class _KernelRidge:
    """Ridge regression on each row's similarity to some landmark rows (Nyström's method)."""

    def __init__(self, meaning: Matrix, wording: sparse.csr_array, labels: Numbers) -> None:
        self._meaning, self._wording, self._labels = meaning, wording, labels
        self._landmarks = Features(meaning[:LANDMARKS], wording[:LANDMARKS])
        among_landmarks = self._kernel(meaning[:LANDMARKS], wording[:LANDMARKS])
        self._basis = _inverse_root(among_landmarks, KERNEL_JITTER)
        gram = np.zeros_like(among_landmarks)
        sums = np.zeros((labels.max() + 1, len(gram)), dtype=np.float32)
        for block in _blocks(len(labels), "Learning the intents"):
            features = self._kernel(meaning[block], wording[block]) @ self._basis
            gram += features.T @ features
            sums += _membership(labels[block], len(sums)) @ features
        root = _inverse_root(gram, RIDGE_PENALTY)
        self._basis = self._basis @ root
        self._weights = (sums @ root).T

    def scores(self, meaning: Matrix, wording: sparse.csr_array) -> Matrix:
        return self._kernel(meaning, wording) @ self._basis @ self._weights

    def left_out(self, block: slice) -> Matrix:
        features = self._kernel(self._meaning[block], self._wording[block]) @ self._basis
        leverage = (features**2).sum(axis=1)
        fitted = features @ self._weights
        fitted[_own(self._labels[block])] -= leverage
        left_out: Matrix = fitted / (1 - leverage)[:, None]
        return left_out

    def _kernel(self, meaning: Matrix, wording: sparse.csr_array) -> Matrix:
        return kernel(Features(meaning, wording), self._landmarks) / np.float32(2)


class _Centroids:
    """Cosine similarity to each intent's mean, after whitening by the within-intent covariance."""

    def __init__(self, meaning: Matrix, labels: Numbers) -> None:
        membership = _membership(labels, labels.max() + 1)
        sums = membership @ meaning
        means = sums / np.bincount(labels).astype(np.float32)[:, None]
        within = (meaning.T @ meaning - sums.T @ means) / len(labels)
        shrinkage = max(WHITENING_SHRINKAGE * float(within.diagonal().mean()), 1e-4)
        self._mean, self._whitening = meaning.mean(axis=0), _inverse_root(within, shrinkage)
        self._points = self._whitened(meaning)
        self._sums, self._labels = membership @ self._points, labels
        self._centroids = (self._sums / _lengths(self._sums)).T

    def _whitened(self, meaning: Matrix) -> Matrix:
        points = (meaning - self._mean) @ self._whitening
        return np.asarray(points / _lengths(points))

    def scores(self, meaning: Matrix) -> Matrix:
        cosines: Matrix = self._whitened(meaning) @ self._centroids
        return cosines

    def left_out(self, block: slice) -> Matrix:
        points, labels = self._points[block], self._labels[block]
        cosines: Matrix = points @ self._centroids
        fellows = self._sums[labels] - points
        cosines[_own(labels)] = (points * fellows / _lengths(fellows)).sum(axis=1)
        return cosines


def _support(
    meaning: Matrix,
    wording: sparse.csr_array,
    labels: Numbers,
    others: tuple[Matrix, sparse.csr_array, Numbers] | None = None,
) -> Matrix:
    """Each row's similarity to the nearest training rows of its intent, or that of the `others`.

    With such rows, it is seldom wrong.
    """
    own_meaning, own_wording, own_labels = others or (meaning, wording, labels)
    support = np.zeros(len(own_labels), dtype=np.float32)
    for label in np.unique(own_labels):
        members = np.flatnonzero(labels == label)
        for part in np.array_split(members, 1 + len(members) // BLOCK):
            asked = np.flatnonzero(own_labels == label) if others else part
            for weight, likeness in (
                (MEANING_SUPPORT, own_meaning[asked] @ meaning[part].T),
                (WORDING_SUPPORT, (own_wording[asked] @ wording[part].T).toarray()),
            ):
                if not others:
                    np.fill_diagonal(likeness, 0)
                support[asked] += weight * np.sort(likeness, axis=1)[:, -NEIGHBOURS:].mean(axis=1)
            if others:
                # The rows are shuffled, so one block of a large intent stands for it.
                break
    return support


def _blocks(rows: int, label: str) -> Iterator[slice]:
    starts = range(0, rows, BLOCK)
    return (slice(start, start + BLOCK) for start in track(starts, label, len(starts)))


def _own(labels: Numbers) -> tuple[Numbers, Numbers]:
    """The index of each row's score for its own label."""
    return np.arange(len(labels)), labels


def _membership(labels: Numbers, intents: int) -> sparse.csr_array:
    ones = np.ones(len(labels), dtype=np.float32)
    return sparse.csr_array((ones, _own(labels)[::-1]), shape=(intents, len(labels)))


def _inverse_root(matrix: Matrix, ridge: float) -> Matrix:
    """R such that R Rᵀ is the inverse of `matrix` plus `ridge` on its diagonal."""
    identity = np.eye(len(matrix))
    root: Matrix = linalg.solve_triangular(linalg.cholesky(matrix + ridge * identity), identity)
    return root.astype(np.float32)


def _lengths(vectors: Matrix) -> Matrix:
    lengths: Matrix = np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-2)
    return lengths
