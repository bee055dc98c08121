"""Which intents are taken for which."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from intentbench.core.rows import Answer

OUT_OF_SCOPE_NAME = "(out of scope)"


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
