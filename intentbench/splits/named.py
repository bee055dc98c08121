"""Builds the split that a name stands for."""

import warnings
from collections.abc import Sequence
from functools import cached_property

from intentbench.core.errors import DataWarning, InputError
from intentbench.core.rows import Row, by_intent
from intentbench.data.sources import read_source
from intentbench.registry.catalogue import Registry
from intentbench.registry.names import (
    DIFFICULT,
    FSID,
    N_SHOT,
    SEEN_NOVEL,
    SEEN_NOVEL_SHOT,
    SUBSET,
    SplitName,
)
from intentbench.registry.splits import ReleasedPart, ReleasedSeenNovel, SeenNovelRecipe
from intentbench.splits.difficult import difficult_set
from intentbench.splits.draws import draw
from intentbench.splits.seen_novel import SeenNovel, draw_seen_novel, rows_needed
from intentbench.splits.split import Split


class Training:
    """One training part of a dataset, and the test sets that go with it."""

    def __init__(self, registry: Registry, name: SplitName, seed: int = 0) -> None:
        self._registry = registry
        self._name = name
        self._seed = seed
        self._dataset = registry.datasets[name.dataset]
        self._parts: dict[str, list[Row]] = {}

    def split(self, test: str) -> Split:
        name = str(self._name._replace(test=test))
        if self._seen_novel:
            return self._seen_novel.split(name, novel_only=test == FSID)
        return Split(
            name,
            train=self._train,
            test=self._test(test),
            validation=self._part("validation"),
            threshold=self._dataset.threshold,
        )

    @cached_property
    def _train(self) -> list[Row]:
        if released := self._released(self._name.train, "train"):
            return released
        rows = self._part("train")
        if self._name.train == SUBSET:
            from intentbench.encoders.loading import load_encoder
            from intentbench.splits.subset import distinct_subset

            return distinct_subset(rows, load_encoder().embed)
        if n_shot := N_SHOT.fullmatch(self._name.train):
            shots = int(n_shot["shots"])
            self._report_small_intents(rows, shots, f"have fewer than {shots} rows, so give all")
            return draw(rows, shots, self._seed)
        return rows

    def _test(self, name: str) -> list[Row]:
        if released := self._released(name, "test"):
            return released
        if name == DIFFICULT:
            return difficult_set(self._part("train") + self._part("validation"), self._part("test"))
        return self._part("test")

    @cached_property
    def _seen_novel(self) -> SeenNovel | None:
        asked = SEEN_NOVEL_SHOT.fullmatch(self._name.train)
        if not asked:
            return None
        shots = int(asked["shots"])
        entry = self._registry.splits.get(f"{self._name.dataset}/{SEEN_NOVEL}")
        if isinstance(entry, ReleasedSeenNovel):
            whole = self._read_seen_novel(entry, shots)
        elif isinstance(entry, SeenNovelRecipe):
            whole = draw_seen_novel(self._pool(entry), shots, entry)
        else:
            recipe = SeenNovelRecipe(kind="seen-novel", smallest_intent=rows_needed(max(shots, 5)))
            rows = self._pool(recipe)
            self._report_small_intents(rows, recipe.smallest_intent, "are too small, so left out")
            # With no published draw to match, the draw can be free of row order.
            whole = draw_seen_novel(draw(rows, len(rows), recipe.seed), shots, recipe)
        return whole.with_first_novel(int(asked["novel"])) if asked["novel"] else whole

    def _read_seen_novel(self, entry: ReleasedSeenNovel, shots: int) -> SeenNovel:
        if shots not in entry.supports:
            released = " or ".join(f"{SEEN_NOVEL}-{count}-shot" for count in entry.supports)
            raise InputError(f"{self._name.training} was never released. Use {released}.")
        train = read_source(self._registry, entry, entry.train)
        return SeenNovel(
            seen_rows=[row for row in train if row.intent not in entry.novel],
            supports=read_source(self._registry, entry, [entry.supports[shots]]),
            test=read_source(self._registry, entry, entry.test),
            novel=entry.novel,
        )

    def _pool(self, recipe: SeenNovelRecipe) -> list[Row]:
        return [row for part in recipe.pool for row in self._part(part)]

    def _part(self, part: str) -> list[Row]:
        if part not in self._parts:
            files = getattr(self._dataset, part)
            self._parts[part] = read_source(self._registry, self._dataset, files)
        return self._parts[part]

    def _released(self, part: str, kind: str) -> list[Row]:
        entry = self._registry.splits.get(f"{self._name.dataset}/{part}")
        if isinstance(entry, ReleasedPart) and entry.kind == kind:
            return read_source(self._registry, entry, entry.files)
        return []

    def _report_small_intents(self, rows: Sequence[Row], size: int, outcome: str) -> None:
        small = [f"{name} ({len(own)})" for name, own in by_intent(rows).items() if len(own) < size]
        if small:
            message = f"{self._name.training}: these intents {outcome}: {', '.join(small)}."
            warnings.warn(message, DataWarning, stacklevel=2)
