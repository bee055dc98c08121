"""Turns scores into probabilities that can be taken at their word."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from intentbench.encoders.vectors import Vectors
from intentbench.models.kernel.prototypes import Labels

# What most data wants. It holds where there are too few rows to say otherwise.
USUAL_SHARPNESS = 16.0
PRIOR_STRENGTH = 25.0
SHARPNESSES = np.geomspace(USUAL_SHARPNESS / 2, USUAL_SHARPNESS * 2, 29)
# "None of these" competes with the intents, at this share of a typical winning score.
DOUBT_SHARE = 0.3
USUAL_WINNING_SCORE = 0.5


@dataclass(frozen=True)
class Calibration:
    """In `scores`, the last column is the evidence for out of scope."""

    sharpness: float
    doubt: float

    @classmethod
    def fit(cls, scores: Vectors, labels: Labels) -> Self:
        """From the scores of in-scope training rows, each taken as if it had been left out."""
        winning = scores[:, :-1].max(axis=1)
        doubt = DOUBT_SHARE * (float(np.median(winning)) if len(labels) else USUAL_WINNING_SCORE)
        right = scores[:, :-1].argmax(axis=1) == labels

        def loss(sharpness: float) -> float:
            confidence = cls(sharpness, doubt).confidence(scores)
            likelihood = np.where(right, confidence, 1 - confidence).clip(1e-3)
            prior = PRIOR_STRENGTH * np.log(sharpness / USUAL_SHARPNESS) ** 2
            return float(prior - np.log(likelihood).sum())

        return cls(min(SHARPNESSES.tolist(), key=loss), doubt)

    def confidence(self, scores: Vectors) -> Vectors:
        """The probability of each row's best intent."""
        gaps = scores - scores[:, :-1].max(axis=1, keepdims=True)
        gaps[:, -1] += self.doubt
        odds: Vectors = np.exp(np.minimum(self.sharpness * gaps, 50))
        return 1 / odds.sum(axis=1)
