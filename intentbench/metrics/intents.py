"""How each intent fares: its precision, recall and F1, and what it is taken for."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from intentbench.core.rows import Answer
from intentbench.metrics.statistics import Interval, wilson_interval

OUT_OF_SCOPE_NAME = "(out of scope)"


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


@dataclass(frozen=True)
class Confusion:
    """One kind of mistake: the `answers` that took `intent` for `predicted`.

    `rows` is how many rows that intent has in all.
    """

    intent: str
    predicted: str | None
    answers: Sequence[Answer]
    rows: int

    def __str__(self) -> str:
        return f"{self.intent} -> {shown(self.predicted)} ({len(self.answers)} of {self.rows})"


def shown(intent: str | None) -> str:
    """An intent's name as it is printed, where `None` is out of scope."""
    return OUT_OF_SCOPE_NAME if intent is None else intent


def confusions(answers: Sequence[Answer]) -> list[Confusion]:
    """Every wrong pair among the in-scope rows' raw guesses, the most frequent first."""
    rows = Counter(answer.row.intent for answer in answers)
    wrong: dict[tuple[str, str | None], list[Answer]] = defaultdict(list)
    for answer in answers:
        if answer.row.intent not in {None, answer.predicted}:
            wrong[str(answer.row.intent), answer.predicted].append(answer)
    pairs = [Confusion(*pair, mistakes, rows[pair[0]]) for pair, mistakes in wrong.items()]
    return sorted(pairs, key=lambda pair: (-len(pair.answers), pair.intent, pair.predicted or ""))
