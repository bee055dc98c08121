"""A log's distinct texts, each with how often it occurs and what the bot says to it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from intentbench.support.digest import digest

Bools = NDArray[np.bool_]
Ints = NDArray[np.intp]
Floats = NDArray[np.float64]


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
        said = [predictions[text] for text in texts]
        return cls(
            texts,
            counts,
            [guess for guess, _ in said],
            np.array([-1.0 if guess is None else confidence for guess, confidence in said]),
            np.bincount(numbers, np.arange(len(messages))) / counts,
            np.array([text in trained_on for text in texts]),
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
