"""Seeded N-shot draws."""

from collections.abc import Iterable

from intentbench.core.rows import Row, by_intent
from intentbench.support.digest import digest


def draw(rows: Iterable[Row], shots: int, seed: int) -> list[Row]:
    """Up to `shots` rows of each intent, and none that are out of scope.

    Ranking by hash gives one draw on any machine and in any row order, and nests the draws.
    """
    ranked = sorted(rows, key=lambda row: digest(seed, row.intent, row.text))
    return [row for group in by_intent(ranked).values() for row in group[:shots]]
