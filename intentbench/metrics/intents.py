"""Each intent's precision, recall and F1."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from intentbench.core.rows import Answer
from intentbench.metrics.statistics import Interval, wilson_interval


@dataclass(frozen=True)
class IntentScore:
    """One intent's scores. `recall` is a share of its `rows`, and `precision` of its `guesses`.

    Each is `None` where its count is 0.
    """

    intent: str
    rows: int
    precision: float | None
    recall: float | None
    f1: float
    recall_interval: Interval | None
    guesses: int = field(default=0, compare=False)


def intent_scores(answers: Sequence[Answer]) -> list[IntentScore]:
    """Each intent's scores, the weakest first. They use in-scope rows, and no threshold."""
    in_scope = [answer for answer in answers if answer.row.intent is not None]
    rows = Counter(answer.row.intent for answer in in_scope)
    guesses = Counter(answer.predicted for answer in in_scope)
    hits = Counter(answer.predicted for answer in in_scope if answer.predicted == answer.row.intent)
    scores = [
        _score(intent, hits[intent], rows[intent], guesses[intent])
        for intent in rows.keys() | guesses.keys()
        if intent is not None
    ]
    return sorted(scores, key=lambda each: (each.f1, each.intent))


def _score(intent: str, hits: int, rows: int, guesses: int) -> IntentScore:
    return IntentScore(
        intent,
        rows,
        precision=hits / guesses if guesses else None,
        recall=hits / rows if rows else None,
        f1=2 * hits / (rows + guesses),
        recall_interval=wilson_interval(hits / rows, rows) if rows else None,
        guesses=guesses,
    )
