"""Turns a model's confidence into *sureness*, a rank that means the same for every model."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from statistics import median

# An answer is sure unless its confidence is in this lowest share of the right answers'.
UNSURE_SHARE = 0.1
# A bot that is seldom wrong may give all its right answers nearly the same confidence, so their
# rank says little. An answer with this share of their median confidence, and more confidence than
# any mistake had, ranks at least in the middle.
NEARLY_USUAL = 0.8


class Scale:
    """The confidences of a bot's right and wrong answers to rows that it did not train on."""

    def __init__(self, answers: Iterable[tuple[float, bool]]) -> None:
        answers = sorted(answers)
        self._right = [confidence for confidence, is_right in answers if is_right]
        worst = max((confidence for confidence, is_right in answers if not is_right), default=0)
        self._beyond_doubt = max(worst, NEARLY_USUAL * median(self._right or [1]))

    def sureness(self, confidence: float) -> float:
        """The share of the right answers that were given with less confidence."""
        right = self._right
        below = (bisect_left(right, confidence) + bisect_right(right, confidence)) / 2
        return max(below / len(right) if right else 0, 0.5 * (confidence > self._beyond_doubt))

    def is_sure(self, confidence: float) -> bool:
        return self.sureness(confidence) >= UNSURE_SHARE
