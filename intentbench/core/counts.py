"""Counts rows and puts counts into words, so that every command reports a size the same way."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from intentbench.core.rows import Row


@dataclass(frozen=True)
class RowCounts:
    """The size of some labelled data. A repeated row counts each time."""

    intents: int
    in_scope: int
    out_of_scope: int

    @classmethod
    def of(cls, rows: Sequence[Row]) -> Self:
        intents = [row.intent for row in rows if row.intent is not None]
        return cls(len(set(intents)), len(intents), len(rows) - len(intents))

    def __str__(self) -> str:
        return (
            f"{counted(self.in_scope + self.out_of_scope, 'row')} ({self.in_scope:,} in "
            f"{counted(self.intents, 'intent')}, {self.out_of_scope:,} out of scope)"
        )


def counted(count: int, noun: str) -> str:
    """A count with its noun, such as `1 row` or `1,200 rows`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
