"""Turns scores into probabilities that can be taken at their word."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from intentbench.encoders.vectors import Vectors
from intentbench.models.kernel.prototypes import Labels

Floats = NDArray[np.float64]

SHARPNESS = 16.0
# "None of these" competes with the intents, at this share of a typical winning score.
DOUBT_SHARE = 0.5
# The slope and intercept that most data wants, and how firmly they hold against few rows.
USUAL_LINE = np.array([0.8, 1.0])
FIRMNESS = np.diag([50.0, 6.0])


@dataclass(frozen=True)
class Calibration:
    """Platt scaling of the best intent's softmax odds. The last score is for out of scope."""

    doubt: float
    slope: float
    intercept: float

    @classmethod
    def fit(cls, scores: Vectors, labels: Labels) -> Self:
        """Fits it to in-scope training rows, each scored as if it had been left out."""
        from scipy.optimize import minimize

        doubt = DOUBT_SHARE * float(np.median(scores[:, :-1].max(axis=1)))
        odds = _log_odds(scores, doubt)
        signs = np.where(scores[:, :-1].argmax(axis=1) == labels, 1, -1)

        def loss(line: Floats) -> float:
            misfit = np.logaddexp(0, -signs * (line[0] * odds + line[1])).sum()
            return float(misfit + (line - USUAL_LINE) @ FIRMNESS @ (line - USUAL_LINE) / 2)

        # A slope above zero keeps the ranking, even on data that cannot be learnt.
        slope, intercept = minimize(loss, USUAL_LINE, bounds=[(0.1, None), (None, None)]).x
        return cls(doubt, float(slope), float(intercept))

    def confidence(self, scores: Vectors) -> Floats:
        """The probability that each row's best intent is right."""
        odds = self.slope * _log_odds(scores, self.doubt) + self.intercept
        return np.asarray(np.exp(-np.logaddexp(0, -odds)))


def _log_odds(scores: Vectors, doubt: float) -> Floats:
    rows, best = np.arange(len(scores)), scores[:, :-1].argmax(axis=1)
    gaps = (scores - scores[rows, best][:, None]).astype(np.float64)
    gaps[rows, best] = -np.inf
    gaps[:, -1] += doubt
    return np.asarray(-np.logaddexp.reduce(SHARPNESS * gaps, axis=1))
