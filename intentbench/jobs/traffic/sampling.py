"""A log with the bot's answers, and which of its texts to label: to measure, or to train on.

To measure, a text's chance is in proportion to how often it occurs, so every drawn text stands for
equally many messages. No weight needs to be stored, and none depends on the bot. The exception is a
text so frequent that it is sure to be drawn: it stands for its own messages alone.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from intentbench.core.rows import normalise
from intentbench.encoders.encoder import Vectors, unit
from intentbench.models.similarity import nearest
from intentbench.support.digest import digest

Bools = NDArray[np.bool_]
Ints = NDArray[np.intp]
Floats = NDArray[np.float64]

CONFIDENCE_BANDS = 20

# The choice is made within a sample of this many texts, which bounds its time and memory.
POOL = 3000


@dataclass(frozen=True)
class AnsweredLog:
    """A log with the bot's guesses. Each field has one entry for each distinct text, sorted."""

    texts: Sequence[str]
    counts: Ints
    # The best guess before any threshold, or None for out of scope.
    guesses: Sequence[str | None]
    # -1 where the guess is None, so that it is under every threshold.
    confidence: Floats
    # The mean position of the text's messages in the log.
    positions: Floats
    is_trained_on: Bools

    @classmethod
    def of(
        cls,
        messages: Sequence[str],
        predictions: Mapping[str, tuple[str | None, float]],
        trained_on: Collection[str] = frozenset(),
    ) -> Self:
        texts = sorted(set(messages))
        number = {text: index for index, text in enumerate(texts)}
        numbers = np.array([number[message] for message in messages])
        counts = np.bincount(numbers)
        said, known = [predictions[text] for text in texts], set(map(normalise, trained_on))
        return cls(
            texts,
            counts,
            [guess for guess, _ in said],
            np.array([-1.0 if guess is None else confidence for guess, confidence in said]),
            np.bincount(numbers, np.arange(len(messages))) / counts,
            np.array([normalise(text) in known for text in texts]),
        )

    @cached_property
    def number(self) -> dict[str, int]:
        return {text: index for index, text in enumerate(self.texts)}

    @cached_property
    def digest(self) -> str:
        """A digest of the messages, which does not depend on their order or the file's format."""
        return digest(list(self.texts), self.counts.tolist())

    @property
    def messages(self) -> int:
        return int(self.counts.sum())


def quantiles(values: NDArray[np.generic], weights: Ints) -> Floats:
    """Each value's weighted mid-rank: the share of the weight below it, plus half of its own."""
    _, level = np.unique(values, return_inverse=True)
    mass = np.bincount(level, weights)
    return np.asarray(((np.cumsum(mass) - mass / 2) / mass.sum())[level])


def sure_to_be_drawn(counts: Ints, size: int) -> Bools:
    """The texts so frequent that every draw of `size` has them. The rarest never count as such."""
    order = np.argsort(-counts, kind="stable")
    descending = counts[order]
    from_here_on = np.cumsum(descending[::-1])[::-1]
    fills_a_row = descending * (size - np.arange(len(counts))) >= from_here_on
    sure = np.zeros(len(counts), dtype=bool)
    sure[order] = np.logical_and.accumulate(fills_a_row & (descending > descending[-1]))
    return sure


def draw(log: AnsweredLog, size: int, seed: int) -> Ints:
    """Up to `size` texts in the order of the sheet: the most frequent, then the rest at random.

    This is sequential Poisson sampling (Ohlsson 1998), so the top of a sheet is a sample too,
    and a larger draw with the same seed holds a smaller one. Its random numbers are spread evenly
    within each band of confidence, which gives every band its due share of the rows.
    """
    random = np.random.default_rng(seed)
    lots = np.empty(len(log.texts))
    for band in np.array_split(np.argsort(log.confidence, kind="stable"), CONFIDENCE_BANDS):
        lots[band] = (random.permutation(len(band)) + random.random(len(band))) / max(len(band), 1)
    keys = np.where(sure_to_be_drawn(log.counts, size), -log.counts, lots / log.counts)
    return np.argsort(keys, kind="stable")[:size]


def choose_for_training(
    log: AnsweredLog,
    vectors: Vectors,
    examples: Vectors,
    intents: Sequence[str | None],
    size: int,
) -> list[int]:
    """The indices of up to `size` texts of the log, the most useful first.

    `vectors` are the log's, and `examples` the training rows'. Each step picks the text that brings
    the most messages closer to an example, counting earlier picks as examples. That gain is scaled
    by how near the text is to an intent, so that few labels are spent on out-of-scope messages.
    """
    pool_size = max(POOL, size)
    pool = np.sort(draw(log, pool_size, seed=0))
    counts, sure = log.counts[pool], sure_to_be_drawn(log.counts, pool_size)
    stands_for = log.counts[~sure].sum() / max((~sure[pool]).sum(), 1)
    weights = np.where(sure[pool], counts, stands_for).astype(np.float32)

    points = vectors[pool]
    similarity = points @ points.T
    covered = np.maximum(nearest(points, examples)[1][:, 0], 0)
    gains = np.maximum(similarity - covered, 0) @ weights
    to_an_intent = nearest(points, _intent_centres(examples, intents))[1][:, 0]
    relevance = quantiles(to_an_intent, np.ones_like(counts))

    chosen: list[int] = []
    free = ~log.is_trained_on[pool]
    while free.any() and len(chosen) < size:
        best = int(np.where(free, gains * relevance, -np.inf).argmax())
        chosen.append(int(pool[best]))
        free[best] = False
        closer = np.flatnonzero(similarity[best] > covered)
        before, covered[closer] = covered[closer], similarity[best, closer]
        gains -= (np.clip(similarity[:, closer], before, covered[closer]) - before) @ weights[
            closer
        ]
    return chosen


def _intent_centres(examples: Vectors, intents: Sequence[str | None]) -> Vectors:
    names = np.array([intent or "" for intent in intents])
    return unit(
        np.stack([examples[names == name].sum(axis=0) for name in np.unique(names) if name])
    )
