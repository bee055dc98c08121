"""The registry as a value: every entry, by kind and name."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from intentbench.core.errors import InputError, suggest
from intentbench.registry.datasets import Dataset, Repository
from intentbench.registry.formats import Format
from intentbench.registry.gates import Gate
from intentbench.registry.goals import Floor, Target
from intentbench.registry.models import IMPORT_PATH, PRETRAINED, ModelEntry
from intentbench.registry.names import (
    DIFFICULT,
    FSID,
    FULL,
    GFSID,
    N_SHOT,
    SEEN_NOVEL,
    SEEN_NOVEL_SHOT,
    SUBSET,
    SplitName,
)
from intentbench.registry.papers import Paper, Published, Table
from intentbench.registry.splits import SplitEntry


@dataclass(frozen=True)
class Registry:
    """Each field is a table of TOML entries, such as `[models.NAME]`."""

    repositories: dict[str, Repository] = field(default_factory=dict)
    datasets: dict[str, Dataset] = field(default_factory=dict)
    splits: dict[str, SplitEntry] = field(default_factory=dict)
    models: dict[str, ModelEntry] = field(default_factory=dict)
    papers: dict[str, Paper] = field(default_factory=dict)
    tables: dict[str, Table] = field(default_factory=dict)
    published: dict[str, Published] = field(default_factory=dict)
    floors: dict[str, Floor] = field(default_factory=dict)
    targets: dict[str, Target] = field(default_factory=dict)
    gates: dict[str, Gate] = field(default_factory=dict)
    formats: dict[str, Format] = field(default_factory=dict)

    def model(self, name: str) -> ModelEntry:
        """The entry, with all that it inherits filled in.

        `name` may also be `module:name`, or the `OWNER/NAME` or folder of some pretrained weights.
        """
        if name not in self.models:
            if found := re.fullmatch(r"(?:.*[/\\])?(\w+)\.py(?::(\w+))?", name):
                raise InputError(
                    f'"{name}" is a file. From its folder, name a model in it as module:name, '
                    f"such as {found[1]}:{found[2] or 'model'}."
                )
            if IMPORT_PATH.fullmatch(name):
                return ModelEntry.model_validate({"class": name})
            if "/" in name and PRETRAINED in self.models:
                return self.model(PRETRAINED).with_settings({"weights": name})
        lineage = [name]
        while True:
            _require(lineage[-1], self.models, "model", "models")
            base = self.models[lineage[-1]].base
            if base is None:
                break
            if base in lineage:
                raise InputError(f"Models are based on each other: {' -> '.join(lineage)}.")
            lineage.append(base)
        entry = self.models[lineage.pop()]
        for variant in reversed(lineage):
            entry = self.models[variant].inheriting(entry)
        return entry

    def table(self, name: str) -> Table:
        _require(name, self.tables, "table", "tables")
        return self.tables[name]

    def split_name(self, name: str) -> SplitName:
        """`name` with its defaults filled in, if it names a split."""
        parts = name.rstrip("/").split("/", 2)
        _require(parts[0], self.datasets, "dataset", "datasets")
        split = SplitName(*parts)
        if SEEN_NOVEL_SHOT.fullmatch(split.train) and split.test == FULL:
            split = split._replace(test=GFSID)
        drawn = SEEN_NOVEL_SHOT.fullmatch(split.train) or (
            N_SHOT.fullmatch(split.train) and self.datasets[split.dataset].train
        )
        if not drawn:
            _require_part(split.train, self.train_parts(split.dataset), split.dataset)
        _require_part(split.test, self.test_parts(split.dataset, split.train), split.training)
        return split

    def train_parts(self, dataset: str) -> list[str]:
        """The usual training parts. `N-shot` and `kumar-N-shot` also work for any other N."""
        seen_novel = [f"{SEEN_NOVEL}-1-shot", f"{SEEN_NOVEL}-5-shot"]
        if not self.datasets[dataset].train:
            return seen_novel
        released = self._released(dataset, "train")
        return list(dict.fromkeys([FULL, SUBSET, "5-shot", "30-shot", *released, *seen_novel]))

    def test_parts(self, dataset: str, train: str) -> list[str]:
        if SEEN_NOVEL_SHOT.fullmatch(train):
            return [GFSID, FSID]
        built = [FULL, DIFFICULT] if self.datasets[dataset].test else [FULL]
        return list(dict.fromkeys([*built, *self._released(dataset, "test")]))

    def split_names(self) -> Iterator[SplitName]:
        """The usual splits of every dataset. Seen/novel ones are listed where they are entries."""
        for dataset in self.datasets:
            for train in self.train_parts(dataset):
                if train.startswith(SEEN_NOVEL) and f"{dataset}/{SEEN_NOVEL}" not in self.splits:
                    continue
                for test in self.test_parts(dataset, train):
                    yield SplitName(dataset, train, test)

    def _released(self, dataset: str, kind: str) -> list[str]:
        return [
            name.removeprefix(f"{dataset}/")
            for name, entry in self.splits.items()
            if name.startswith(f"{dataset}/") and entry.kind == kind
        ]


def _require(name: str, known: Collection[str], kind: str, listing: str) -> None:
    if name not in known:
        raise InputError(
            f'There is no {kind} "{name}".{suggest(name, known)} '
            f"`intentbench list {listing}` shows them all."
        )


def _require_part(part: str, known: list[str], whole: str) -> None:
    if part not in known:
        raise InputError(
            f'{whole} has no part "{part}".{suggest(part, known)} It has: {", ".join(known)}.'
        )
