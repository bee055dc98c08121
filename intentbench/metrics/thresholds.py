"""What a threshold trades: fewer wrong answers for more unanswered questions."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from intentbench.core.rows import Answer
from intentbench.core.threshold import clears

DEFAULT_MAX_WRONG = 0.05
THRESHOLDS = tuple(hundredths / 100 for hundredths in range(101))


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
