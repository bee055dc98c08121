"""Draws N examples of each intent, for few-shot training."""

from collections.abc import Iterable

from intentbench.core.rows import Row, by_intent
from intentbench.support.digest import digest


def draw(rows: Iterable[Row], shots: int, seed: int) -> list[Row]:
    """Up to `shots` rows of each intent, and none that are out of scope.

    Rows are ranked by a hash, so the draw is the same on any machine and in any row order, and a
    smaller draw is part of a larger one.
    """
    ranked = sorted(rows, key=lambda row: digest(seed, row.intent, row.text))
    return [row for group in by_intent(ranked).values() for row in group[:shots]]
