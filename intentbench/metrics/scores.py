"""The metrics. Each is a fraction, or `None` where the data cannot give it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from intentbench.core.rows import Answer
from intentbench.core.threshold import clears

Scores = dict[str, float | None]

SWEEP = tuple(tenths / 10 for tenths in range(1, 10))
CALIBRATION_BINS = 15
OUT_OF_SCOPE = 0


def score(answers: Sequence[Answer], threshold: float = 0.0) -> Scores:
    """Every metric of the answers. A guess with less confidence than `threshold` is refused."""
    sheet = _Sheet(answers)
    return {
        "accuracy": sheet.in_scope_accuracy(-np.inf),
        "macro_f1": sheet.macro_f1(),
        "in_scope_accuracy": sheet.in_scope_accuracy(threshold),
        "oos_recall": sheet.oos_recall(threshold),
        "mcc": sheet.mcc(threshold),
        "max_mcc": _best([sheet.mcc(each) for each in SWEEP]),
        "max_in_scope_accuracy": _best([sheet.in_scope_accuracy(each) for each in SWEEP]),
        "auroc": sheet.auroc(),
        "calibration_error": sheet.calibration_error(),
    }


def _best(scores: list[float | None]) -> float | None:
    return max((each for each in scores if each is not None), default=None)


class _Sheet:
    """Answers as arrays of label numbers."""

    def __init__(self, answers: Sequence[Answer]) -> None:
        numbers: dict[str | None, int] = {None: OUT_OF_SCOPE}
        self.gold, self.guess = (
            np.array([numbers.setdefault(label, len(numbers)) for label in labels], dtype=int)
            for labels in ([a.row.intent for a in answers], [a.predicted for a in answers])
        )
        self.labels = len(numbers)
        self.confidence = np.array([answer.confidence for answer in answers], dtype=float)
        self.in_scope = self.gold != OUT_OF_SCOPE

    def in_scope_accuracy(self, threshold: float) -> float | None:
        right = (self._answered(threshold) == self.gold)[self.in_scope]
        return float(right.mean()) if right.size else None

    def oos_recall(self, threshold: float) -> float | None:
        refused = self._answered(threshold)[~self.in_scope] == OUT_OF_SCOPE
        return float(refused.mean()) if refused.size else None

    def macro_f1(self) -> float | None:
        """The mean F1 of the intents among the labels or guesses. A refusal is only a miss."""
        gold, guess = self.gold[self.in_scope], self.guess[self.in_scope]
        mentions = (self._counts(gold) + self._counts(guess))[1:]
        hits = self._counts(gold[gold == guess])[1:]
        present = mentions > 0
        return float((2 * hits[present] / mentions[present]).mean()) if gold.size else None

    def mcc(self, threshold: float) -> float | None:
        """Matthews' correlation coefficient, with out of scope as one more class."""
        answered = self._answered(threshold)
        gold, given, rows = self._counts(self.gold), self._counts(answered), len(self.gold)
        if np.count_nonzero(gold) < 2:
            return None
        covariance = np.count_nonzero(answered == self.gold) * rows - gold @ given
        spread = (rows**2 - gold @ gold) * (rows**2 - given @ given)
        return float(np.clip(covariance / np.sqrt(spread), -1, 1)) if spread else 0.0

    def auroc(self) -> float | None:
        """The chance that an in-scope row has more confidence than an out-of-scope one.

        A guess of "out of scope" ranks last, since every threshold leaves it refused. Its own
        confidence is no guide: some systems mean by it how sure they are of refusing, and others
        how sure they are of the intent that lost.
        """
        rank = np.where(self.guess == OUT_OF_SCOPE, -np.inf, self.confidence)
        inside, outside = rank[self.in_scope], np.sort(rank[~self.in_scope])
        if not inside.size or not outside.size:
            return None
        # Counting from both sides gives a tie half a win.
        beaten = np.searchsorted(outside, inside, "left") + np.searchsorted(
            outside, inside, "right"
        )
        return float(beaten.mean() / (2 * outside.size))

    def calibration_error(self) -> float | None:
        """The expected gap between confidence and accuracy, on in-scope rows.

        A refusal is a wrong answer there, and costs as much as the confidence that came with it.
        """
        confidence = self.confidence[self.in_scope]
        if not confidence.size or confidence.min() < 0 or confidence.max() > 1:
            return None
        bins = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
        gaps = np.bincount(bins, (self.guess == self.gold)[self.in_scope] - confidence)
        return float(np.abs(gaps).sum() / confidence.size)

    def _answered(self, threshold: float) -> NDArray[np.int64]:
        return np.where(clears(self.confidence, threshold), self.guess, OUT_OF_SCOPE)

    def _counts(self, labels: NDArray[np.int64]) -> NDArray[np.float64]:
        return np.bincount(labels, minlength=self.labels).astype(float)
