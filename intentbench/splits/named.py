"""Builds the split that a name stands for: N-shot draws, subsets and difficult test sets."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from intentbench.core.errors import InputError, suggest, warn
from intentbench.core.rows import Row, by_intent, canonical_order, normalise
from intentbench.data.datasets import read_source, read_source_descriptions
from intentbench.registry.catalogue import Registry
from intentbench.registry.datasets import (
    DIFFICULT,
    FSID,
    N_SHOT,
    SUBSET,
    FewShotDraw,
    ReleasedPart,
    ReleasedSeenNovel,
    SeenNovelRecipe,
    SplitName,
)
from intentbench.splits.seen_novel import SeenNovel, draw_seen_novel, rows_needed
from intentbench.splits.split import Split
from intentbench.support.digest import digest

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Embed = Callable[[Sequence[str]], "NDArray[np.float32]"]

# With the default encoder, this keeps about as many rows as HINT3's own subsets do.
NEAR_DUPLICATE_COSINE = 0.8
ROWS_PER_INTENT = 5


class TrainingPart:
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
            descriptions=read_source_descriptions(self._registry, self._dataset),
        )

    @cached_property
    def _train(self) -> list[Row]:
        entry = self._registry.train_entry(self._name)
        if isinstance(entry, ReleasedPart):
            return self._released_train(entry)
        rows = self._part("train")
        if entry:
            return self._fixed_draw(rows, entry)
        if self._name.train == SUBSET:
            from intentbench.encoders.encoder import load_encoder

            return distinct_subset(rows, load_encoder().embed)
        if n_shot := N_SHOT.fullmatch(self._name.train):
            return self._draw(rows or self._part("test"), int(n_shot["shots"]), self._seed)
        return rows

    def _released_train(self, entry: ReleasedPart) -> list[Row]:
        rows = read_source(self._registry, entry, entry.files)
        for intent, own in by_intent(rows).items():
            if entry.shots and len(own) > entry.shots:
                raise InputError(
                    f'{self._name.training}: "{intent}" has {len(own)} rows, and the entry says '
                    f"shots = {entry.shots}. Correct it in {entry.file}."
                )
        return rows

    def _fixed_draw(self, rows: Sequence[Row], entry: FewShotDraw) -> list[Row]:
        if not entry.allow_fewer and (small := _small_intents(rows, entry.shots)):
            raise InputError(
                f"{self._name.training}: these intents have fewer than {entry.shots} rows: "
                f"{small}. In {entry.file}, ask for fewer shots or set allow_fewer = true."
            )
        return self._draw(rows, entry.shots, entry.seed)

    def _draw(self, rows: Sequence[Row], shots: int, seed: int) -> list[Row]:
        self._report_small_intents(
            rows, shots, f"have fewer than {shots} rows, so all their rows are used"
        )
        return draw(rows, shots, seed)

    def _test(self, name: str) -> list[Row]:
        if entry := self._registry.test_entry(self._name._replace(test=name)):
            return read_source(self._registry, entry, entry.files)
        if name == DIFFICULT:
            return difficult_set(self._part("train") + self._part("validation"), self._part("test"))
        if self._dataset.train:
            return self._part("test")
        # A dataset of descriptions has no training rows, so any examples came from its test set.
        drawn = {normalise(row.text) for row in self._train}
        return [row for row in self._part("test") if normalise(row.text) not in drawn]

    @cached_property
    def _seen_novel(self) -> SeenNovel | None:
        asked = self._registry.seen_novel(self._name)
        if not asked:
            return None
        entry, shots, first_novel = asked
        if isinstance(entry, ReleasedSeenNovel):
            whole = self._read_seen_novel(entry, shots)
        elif isinstance(entry, SeenNovelRecipe):
            rows = self._pool(entry)
            try:
                whole = draw_seen_novel(rows, shots, entry)
            except InputError as error:
                raise InputError(f"{self._name.training} in {entry.file}: {error}") from None
        else:
            recipe = SeenNovelRecipe(kind="seen-novel", smallest_intent=rows_needed(max(shots, 5)))
            rows = self._pool(recipe)
            self._report_small_intents(
                rows, recipe.smallest_intent, "have too few rows, so they are left out"
            )
            # With no published draw to match, the draw can be free of row order.
            whole = draw_seen_novel(draw(rows, len(rows), recipe.seed), shots, recipe)
        return whole.with_first_novel(first_novel) if first_novel else whole

    def _read_seen_novel(self, entry: ReleasedSeenNovel, shots: int) -> SeenNovel:
        if shots not in entry.supports:
            stem = self._name.train.rpartition(f"-{shots}-shot")[0]
            released = " or ".join(f"{stem}-{count}-shot" for count in entry.supports)
            raise InputError(f"{self._name.training} was never released. Use {released}.")
        supports = read_source(self._registry, entry, [entry.supports[shots]])
        supported = by_intent(supports)
        for intent in entry.novel:
            if intent not in supported:
                raise InputError(
                    f'{self._name.training} in {entry.file}: the novel intent "{intent}" has no '
                    f"rows in {entry.supports[shots]}.{suggest(intent, supported)}"
                )
        train = read_source(self._registry, entry, entry.train)
        return SeenNovel(
            seen_rows=[row for row in train if row.intent not in entry.novel],
            supports=supports,
            test=read_source(self._registry, entry, entry.test),
            novel=entry.novel,
        )

    def _pool(self, recipe: SeenNovelRecipe) -> list[Row]:
        if recipe.files:
            return read_source(self._registry, recipe, recipe.files)
        return [row for part in recipe.pool for row in self._part(part)]

    def _part(self, part: str) -> list[Row]:
        if part not in self._parts:
            files = getattr(self._dataset, part)
            self._parts[part] = read_source(self._registry, self._dataset, files)
        return self._parts[part]

    def _report_small_intents(self, rows: Sequence[Row], size: int, outcome: str) -> None:
        if small := _small_intents(rows, size):
            warn(f"{self._name.training}: these intents {outcome}: {small}.")


def _small_intents(rows: Sequence[Row], size: int) -> str:
    sizes = {name: len(own) for name, own in by_intent(rows).items()}
    return ", ".join(f"{name} ({count})" for name, count in sizes.items() if count < size)


def draw(rows: Iterable[Row], shots: int, seed: int) -> list[Row]:
    """Up to `shots` rows of each intent, and none that are out of scope.

    Rows are ranked by a hash, so the draw is the same on any machine and in any row order, and a
    smaller draw is part of a larger one.
    """
    ranked = sorted(rows, key=lambda row: digest(seed, row.intent, row.text))
    return [row for group in by_intent(ranked).values() for row in group[:shots]]


def distinct_subset(
    rows: Sequence[Row], embed: Embed, cosine: float = NEAR_DUPLICATE_COSINE
) -> list[Row]:
    """The rows that are not near an earlier kept row of their intent, and all out-of-scope rows.

    This is how HINT3's subsets were made (Arora et al. 2020). `embed` gives unit vectors.
    """
    import numpy as np

    ordered = canonical_order(rows)
    texts = [row.text for row in ordered]
    vector_of = dict(zip(texts, embed(texts), strict=True))
    kept: list[Row] = []
    for group in by_intent(ordered).values():
        vectors = np.stack([vector_of[row.text] for row in group])
        dropped = np.zeros(len(group), dtype=bool)
        for position, row in enumerate(group):
            if not dropped[position]:
                kept.append(row)
                dropped |= vectors @ vectors[position] > cosine
    return kept + [row for row in ordered if row.intent is None]


def similarities(train: Sequence[Row], test: Sequence[Row]) -> dict[str, list[float]]:
    """For each intent, the TF-IDF cosine of its test rows with all its training text.

    The paper says that TF-IDF is fitted for each intent, but only a single fit on all rows
    reproduces the sets that it released.
    """
    from sklearn.feature_extraction.text import TfidfVectorizer

    trained = by_intent(train)
    try:
        tfidf = TfidfVectorizer().fit(row.text for rows in trained.values() for row in rows)
    except ValueError as error:
        raise InputError(
            "A difficult set needs training rows that hold words, and these have none. "
            "Use the full test set."
        ) from error
    cosines = {}
    for intent, rows in by_intent(test).items():
        all_text = " ".join(row.text for row in trained.get(intent, ()))
        vectors = tfidf.transform([all_text, *(row.text for row in rows)])
        cosines[intent] = (vectors[1:] @ vectors[0].T).toarray().ravel().tolist()
    return cosines


def difficult_set(
    train: Sequence[Row], test: Sequence[Row], per_intent: int = ROWS_PER_INTENT
) -> list[Row]:
    """The `per_intent` test rows of each intent that are least like its training rows.

    This is the difficult test set of Qi et al. 2020.
    """
    cosines = similarities(train, test)
    return [
        rows[position]
        for intent, rows in by_intent(test).items()
        for position in sorted(range(len(rows)), key=cosines[intent].__getitem__)[:per_intent]
    ]
