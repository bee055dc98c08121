"""Seen/novel splits: most intents have all their rows, and the rest only K (Kumar et al. 2022)."""

import random
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from intentbench.core.errors import InputError, suggest
from intentbench.core.rows import Row, by_intent
from intentbench.registry.datasets import SeenNovelRecipe
from intentbench.splits.split import Split

Item = TypeVar("Item")


@dataclass(frozen=True)
class SeenNovel:
    """The rows of a seen/novel split, before FSID or GFSID picks its test rows.

    `supports` has K examples of every intent. `novel` is in the order in which `with_first_novel`
    adds the intents.
    """

    seen_rows: Sequence[Row]
    supports: Sequence[Row]
    test: Sequence[Row]
    novel: tuple[str, ...]

    def with_first_novel(self, count: int) -> "SeenNovel":
        """The same split, with only the first `count` of its novel intents."""
        if not 2 <= count <= len(self.novel):
            raise InputError(f"Cannot keep {count} novel intents. Ask for 2 to {len(self.novel)}.")
        dropped = set(self.novel[count:])
        return replace(
            self,
            supports=[row for row in self.supports if row.intent not in dropped],
            test=[row for row in self.test if row.intent not in dropped],
            novel=self.novel[:count],
        )

    def split(self, name: str, *, novel_only: bool) -> Split:
        """The FSID split if `novel_only`, or else the GFSID one. Both train on the same rows."""
        novel = set(self.novel)
        candidates = novel if novel_only else novel | set(by_intent(self.seen_rows))
        return Split(
            name,
            train=[*self.seen_rows, *(row for row in self.supports if row.intent in novel)],
            test=[row for row in self.test if row.intent in candidates],
            novel=self.novel,
            supports=[row for row in self.supports if row.intent not in novel],
            candidates=tuple(sorted(candidates)),
        )


def draw_seen_novel(rows: Sequence[Row], shots: int, recipe: SeenNovelRecipe) -> SeenNovel:
    """Draw a seen/novel split as Kumar et al. do. It depends on the order of `rows`."""

    def sample(items: Sequence[Item], count: int) -> list[Item]:
        # The authors reseed before every draw.
        return random.Random(recipe.seed).sample(items, count)

    # A repeated text keeps its first position and its last label.
    distinct = {row.text: _respell(row, recipe.respell) for row in rows if row.intent is not None}
    every = by_intent(distinct.values())
    groups = {
        intent: sample(group, len(group))
        for intent, group in every.items()
        if len(group) >= recipe.smallest_intent
    }
    if isinstance(recipe.novel, tuple):
        listed, novel_count = recipe.novel, len(recipe.novel)
    else:
        listed, novel_count = (), recipe.novel or max(2, len(groups) // 3)
    _check_listed(listed, every, groups)
    if novel_count >= len(groups):
        raise InputError(
            f"A seen/novel split with {novel_count} novel intents needs at least "
            f"{novel_count + 1} intents of {recipe.smallest_intent} or more distinct rows, and "
            f"the data has {len(groups)}."
        )
    novel = listed or tuple(sample(list(groups), novel_count))
    seen_rows, supports, test = [], [], []
    for intent, group in groups.items():
        pool = group[: 2 * len(group) // 3]
        if len(pool) < shots:
            raise InputError(
                f'"{intent}" has {len(group)} distinct rows, too few for {shots} examples and a '
                "test set. Ask for fewer shots."
            )
        if intent not in novel:
            seen_rows += pool
        supports += sample(pool, shots)
        test += group[len(pool) :]
    return SeenNovel(seen_rows, supports, test, novel)


def _check_listed(novel: Sequence[str], known: Collection[str], kept: Collection[str]) -> None:
    for intent in novel:
        if intent not in known:
            hint = suggest(intent, known) or " `intentbench show` lists the intents."
            raise InputError(f'The novel intent "{intent}" is not in the data.{hint}')
        if intent not in kept:
            raise InputError(
                f'The novel intent "{intent}" has fewer distinct rows than "smallest_intent". '
                "Lower that, or choose another intent."
            )


def rows_needed(shots: int) -> int:
    """The fewest rows with which an intent can give `shots` examples from its first two thirds."""
    return -(-3 * shots // 2)


def _respell(row: Row, replacements: dict[str, str]) -> Row:
    intent = row.intent or ""
    for old, new in replacements.items():
        intent = intent.replace(old, new)
    return row if intent == row.intent else replace(row, intent=intent)
