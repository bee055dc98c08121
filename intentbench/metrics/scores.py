"""The metrics, their intervals, and what a threshold trades.

Each metric is a fraction, or `None` where the data cannot give it.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from intentbench.core.rows import Answer
from intentbench.core.threshold import clears
from intentbench.metrics.statistics import CONFIDENCE_LEVEL, Interval, wilson_interval

Scores = dict[str, float | None]

SWEEP = tuple(tenths / 10 for tenths in range(1, 10))
CALIBRATION_BINS = 15
OUT_OF_SCOPE = 0
RESAMPLES = 1000
DEFAULT_MAX_WRONG = 0.05
THRESHOLDS = tuple(hundredths / 100 for hundredths in range(101))


def score(answers: Sequence[Answer], threshold: float = 0.0) -> Scores:
    """Every metric of the answers. A guess with less confidence than `threshold` is refused."""
    arrays = _Arrays(answers)
    return {
        "accuracy": arrays.in_scope_accuracy(-np.inf),
        "macro_f1": arrays.macro_f1(),
        "in_scope_accuracy": arrays.in_scope_accuracy(threshold),
        "oos_recall": arrays.oos_recall(threshold),
        "mcc": arrays.mcc(threshold),
        "max_mcc": _best([arrays.mcc(each) for each in SWEEP]),
        "max_in_scope_accuracy": _best([arrays.in_scope_accuracy(each) for each in SWEEP]),
        "auroc": arrays.auroc(),
        "calibration_error": arrays.calibration_error(),
    }


def _best(scores: list[float | None]) -> float | None:
    return max((each for each in scores if each is not None), default=None)


class _Arrays:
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


def intervals(answers: Sequence[Answer], scores: Scores) -> dict[str, Interval]:
    """Wilson intervals around the shares in `scores`, and a bootstrap one around `macro_f1`."""
    in_scope = [answer for answer in answers if answer.row.intent is not None]
    rows = dict.fromkeys(("accuracy", "in_scope_accuracy"), len(in_scope))
    rows["oos_recall"] = len(answers) - len(in_scope)
    found = {
        metric: wilson_interval(share, count)
        for metric, count in rows.items()
        if (share := scores[metric]) is not None
    }
    if (macro_f1 := scores["macro_f1"]) is not None:
        resampled = _resampled_macro_f1(in_scope)
        # Resampling drops small intents, which shifts the mean, so only the spread is used.
        tails = np.quantile(resampled, [(1 - CONFIDENCE_LEVEL) / 2, (1 + CONFIDENCE_LEVEL) / 2])
        low, high = np.clip(macro_f1 + tails - np.median(resampled), 0, 1).tolist()
        found["macro_f1"] = low, high
    return found


def _resampled_macro_f1(answers: Sequence[Answer]) -> list[float]:
    """Macro F1 on each of many resamples. Drawing from the confusion matrix keeps this quick."""
    counted = Counter((answer.row.intent or "", answer.predicted or "") for answer in answers)
    cells, counts = zip(*sorted(counted.items()), strict=True)
    labels, numbers = np.unique(cells, return_inverse=True)
    gold, guess = numbers.reshape(-1, 2).T
    shares = np.array(counts) / len(answers)
    random = np.random.default_rng(0)
    figures = []
    for _ in range(RESAMPLES):
        drawn = random.multinomial(len(answers), shares)
        hits = np.bincount(gold, drawn * (gold == guess), len(labels))
        mentions = np.bincount(gold, drawn, len(labels)) + np.bincount(guess, drawn, len(labels))
        present = (mentions > 0) & (labels != "")
        figures.append(float(np.mean(2 * hits[present] / mentions[present])))
    return figures


@dataclass(frozen=True)
class TradeOff:
    """What one threshold does.

    `wrong` is a share of the `answers` given, and `unanswered` a share of the `in_scope` rows.
    Any answer to an out-of-scope row is wrong. `wrong` is `None` if nothing is answered.
    """

    threshold: float
    wrong: float | None
    unanswered: float
    answers: int = field(default=0, compare=False)
    in_scope: int = field(default=0, compare=False)


@dataclass(frozen=True)
class Advice:
    """The lowest threshold at which at most `max_wrong` of the answers are wrong, and its cost.

    `recommended` is `None` if no threshold achieves that. `curve` has every threshold tried.
    """

    max_wrong: float
    # "out-of-fold" or "validation" rows, which `recommended` and `curve` describe.
    chosen_on: str
    recommended: TradeOff | None
    curve: Sequence[TradeOff]
    # What the recommended threshold does to the test rows, which were not used to choose it.
    on_test: TradeOff | None = None
    # How many rows it was chosen on.
    rows: int = field(default=0, compare=False)
    # How many of those were asked of a model that lacked their intent, to stand for unknown ones.
    unknown: int = field(default=0, compare=False)


def trade_offs(
    answers: Sequence[Answer], thresholds: Sequence[float] = THRESHOLDS
) -> list[TradeOff]:
    """What each of the thresholds would do to these answers."""
    confidence = np.array([-1 if each.predicted is None else each.confidence for each in answers])
    mistaken = np.array([each.predicted != each.row.intent for each in answers], dtype=bool)
    in_scope = np.array([each.row.intent is not None for each in answers], dtype=bool)
    curve = []
    for threshold in thresholds:
        answered = clears(confidence, threshold)
        wrong = float(mistaken[answered].mean()) if answered.any() else None
        unanswered = float((~answered[in_scope]).mean()) if in_scope.any() else 0.0
        curve.append(
            TradeOff(threshold, wrong, unanswered, int(answered.sum()), int(in_scope.sum()))
        )
    return curve


def advise(
    answers: Sequence[Answer], max_wrong: float, chosen_on: str, test: Sequence[Answer] = ()
) -> Advice:
    """The lowest threshold at which at most `max_wrong` of the answers given are wrong."""
    curve = trade_offs(answers)
    within = (each for each in curve if each.wrong is not None and each.wrong <= max_wrong)
    recommended = next(within, None)
    on_test = trade_offs(test, [recommended.threshold])[0] if test and recommended else None
    return Advice(max_wrong, chosen_on, recommended, curve, on_test, len(answers))
