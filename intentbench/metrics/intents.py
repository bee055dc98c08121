"""How each intent fares: its precision, recall and F1, and what it is taken for."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from intentbench.core.rows import Answer
from intentbench.metrics.statistics import Interval, wilson_interval

OUT_OF_SCOPE_NAME = "(out of scope)"


@dataclass(frozen=True)
class IntentScore:
    """One intent's scores. `recall` is a share of its `rows`, and `precision` of its `guesses`.

    Each is `None` where its count is 0. Both are on in-scope rows: `out_of_scope` counts the
    out-of-scope rows that it was also guessed for. `lost` is how many of its rows were guessed
    wrong, and `taken` how many other intents' rows it was guessed for.
    """

    intent: str
    rows: int
    precision: float | None
    recall: float | None
    f1: float
    recall_interval: Interval | None
    guesses: int = field(default=0, compare=False)
    lost: int = field(default=0, compare=False)
    taken: int = field(default=0, compare=False)
    out_of_scope: int = field(default=0, compare=False)


def intent_scores(answers: Sequence[Answer], also: Iterable[str] = ()) -> list[IntentScore]:
    """Each intent's scores with no threshold, the one that lost the most rows first.

    Intents with no tested row come last, and at the very end any that only `also` names.
    """
    in_scope = [answer for answer in answers if answer.row.intent is not None]
    rows = Counter(answer.row.intent for answer in in_scope)
    guesses = Counter(answer.predicted for answer in in_scope)
    hits = Counter(answer.predicted for answer in in_scope if answer.predicted == answer.row.intent)
    outside = Counter(answer.predicted for answer in answers if answer.row.intent is None)
    scores = [
        _score(intent, hits[intent], rows[intent], guesses[intent], outside[intent])
        for intent in {*rows, *guesses, *also}
        if intent is not None
    ]
    return sorted(scores, key=lambda s: (-s.lost, not s.rows, s.f1, -s.taken, s.intent))


def _score(intent: str, hits: int, rows: int, guesses: int, out_of_scope: int) -> IntentScore:
    return IntentScore(
        intent,
        rows,
        precision=hits / guesses if guesses else None,
        recall=hits / rows if rows else None,
        f1=2 * hits / (rows + guesses) if hits else 0.0,
        recall_interval=wilson_interval(hits / rows, rows) if rows else None,
        guesses=guesses,
        lost=rows - hits,
        taken=guesses - hits,
        out_of_scope=out_of_scope,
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
