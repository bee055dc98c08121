"""The registry itself: how a name is looked up in it, and whether its entries' names exist."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain

from intentbench.core.errors import InputError, suggest
from intentbench.registry.base import Entry
from intentbench.registry.datasets import (
    DIFFICULT,
    FSID,
    FULL,
    GFSID,
    N_SHOT,
    PERTURBATIONS,
    SEEN_NOVEL,
    SEEN_NOVEL_ENDING,
    SUBSET,
    Dataset,
    FewShotDraw,
    Origin,
    ReleasedPart,
    ReleasedSeenNovel,
    Repository,
    SeenNovelPart,
    SeenNovelRecipe,
    SplitEntry,
    SplitName,
)
from intentbench.registry.formats import Format
from intentbench.registry.gates import Gate
from intentbench.registry.goals import Floor, Measure, Target
from intentbench.registry.models import IMPORT_PATH, PRETRAINED, ModelEntry
from intentbench.registry.papers import Claim, Paper, Published, Table

Check = tuple[str, Callable[[], object]]


@dataclass(frozen=True)
class Registry:
    """All known entries, by kind and name: `models[NAME]` holds the entry `[models.NAME]`."""

    repositories: dict[str, Repository] = field(default_factory=dict)
    datasets: dict[str, Dataset] = field(default_factory=dict)
    splits: dict[str, SplitEntry] = field(default_factory=dict)
    models: dict[str, ModelEntry] = field(default_factory=dict)
    papers: dict[str, Paper] = field(default_factory=dict)
    tables: dict[str, Table] = field(default_factory=dict)
    claims: dict[str, Claim] = field(default_factory=dict)
    published: dict[str, Published] = field(default_factory=dict)
    floors: dict[str, Floor] = field(default_factory=dict)
    targets: dict[str, Target] = field(default_factory=dict)
    gates: dict[str, Gate] = field(default_factory=dict)
    formats: dict[str, Format] = field(default_factory=dict)

    def model(self, name: str) -> ModelEntry:
        """The entry of the model called `name`, with what it inherits from its base filled in.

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
                raise InputError(
                    f"Models are based on each other: {' -> '.join([*lineage, base])}. "
                    'Give one of them a "class" in place of its "base".'
                )
            lineage.append(base)
        entry = self.models[lineage.pop()]
        for variant in reversed(lineage):
            entry = self.models[variant].inheriting(entry)
        return entry

    def table(self, name: str) -> Table:
        _require(name, self.tables, "table", "tables")
        return self.tables[name]

    def split_name(self, name: str) -> SplitName:
        """The whole name of a split, with its defaults filled in. An unknown one is an error."""
        parts = name.rstrip("/").split("/", 2)
        _require(parts[0], self.datasets, "dataset", "datasets")
        split = SplitName(*parts)
        seen_novel = self.seen_novel(split)
        if seen_novel and split.test == FULL:
            split = split._replace(test=GFSID)
        dataset = self.datasets[split.dataset]
        drawn = seen_novel or (
            N_SHOT.fullmatch(split.train) and (dataset.train or dataset.descriptions)
        )
        if not drawn:
            _require_part(split.train, self.train_parts(split.dataset), split.dataset)
        _require_part(split.test, self.test_parts(split.dataset, split.train), split.training)
        return split

    def train_entry(self, split: SplitName) -> ReleasedPart | FewShotDraw | None:
        """The entry that gives the split's training rows, unless it is a seen/novel one."""
        entry = self.splits.get(split.training)
        if isinstance(entry, ReleasedPart | FewShotDraw) and entry.kind != "test":
            return entry
        return None

    def test_entry(self, split: SplitName) -> ReleasedPart | None:
        entry = self.splits.get(f"{split.dataset}/{split.test}")
        return entry if isinstance(entry, ReleasedPart) and entry.kind == "test" else None

    def seen_novel(self, split: SplitName) -> SeenNovelPart | None:
        """The entry and the sizes that a seen/novel split's name asks for, or else `None`."""
        if self.train_entry(split):
            return None
        entries = {
            name: entry
            for name, entry in self._parts(split.dataset).items()
            if isinstance(entry, SeenNovelRecipe | ReleasedSeenNovel)
        }
        # Longest first, so that an entry named "new-5-shot" wins over "new" with five shots.
        for name in sorted({*entries, SEEN_NOVEL}, key=len, reverse=True):
            asked = split.train.startswith(name) and SEEN_NOVEL_ENDING.fullmatch(
                split.train, len(name)
            )
            entry = entries.get(name)
            if asked and (shots := asked["shots"] or getattr(entry, "shots", None)):
                return SeenNovelPart(entry, int(shots), int(asked["novel"] or 0))
        return None

    def is_few_shot(self, split: SplitName) -> bool:
        """Whether the split gives some or all of its intents only a set number of examples."""
        if entry := self.train_entry(split):
            return entry.shots is not None
        return bool(self.seen_novel(split) or N_SHOT.fullmatch(split.train))

    def train_parts(self, dataset: str) -> list[str]:
        """The names of a dataset's usual training parts. `N-shot` also works for any other N."""
        entries = self._parts(dataset)
        seen_novel = [part for each in entries.items() for part in _seen_novel_parts(*each)]
        if not self.datasets[dataset].train:
            return [FULL, "3-shot"] if self.datasets[dataset].descriptions else seen_novel
        named = [name for name, entry in entries.items() if entry.kind in {"train", "few-shot"}]
        usual = [f"{SEEN_NOVEL}-1-shot", f"{SEEN_NOVEL}-5-shot"]
        return list(dict.fromkeys([FULL, SUBSET, "5-shot", "30-shot", *named, *seen_novel, *usual]))

    def test_parts(self, dataset: str, train: str) -> list[str]:
        if self.seen_novel(SplitName(dataset, train)):
            return [GFSID, FSID, *PERTURBATIONS]
        is_split = self.datasets[dataset].train and self.datasets[dataset].test
        built = [FULL, DIFFICULT] if is_split else [FULL]
        released = [name for name, entry in self._parts(dataset).items() if entry.kind == "test"]
        return list(dict.fromkeys([*built, *released, *PERTURBATIONS]))

    def perturbation(self, split: SplitName) -> str | None:
        """The robustness test that the split's name asks for, unless an entry has that name."""
        return split.test if split.test in PERTURBATIONS and not self.test_entry(split) else None

    def split_names(self) -> Iterator[SplitName]:
        """The usual splits of every dataset. A seen/novel one is listed only if it has an entry."""
        for dataset in self.datasets:
            for train in self.train_parts(dataset):
                seen_novel = self.seen_novel(SplitName(dataset, train))
                if seen_novel and not seen_novel.entry:
                    continue
                for test in self.test_parts(dataset, train):
                    name = SplitName(dataset, train, test)
                    # Every training part has the robustness tests, so they are listed once.
                    if train == FULL or not self.perturbation(name):
                        yield name

    def _parts(self, dataset: str) -> dict[str, SplitEntry]:
        return {
            name.removeprefix(f"{dataset}/"): entry
            for name, entry in self.splits.items()
            if name.startswith(f"{dataset}/")
        }


def _seen_novel_parts(name: str, entry: SplitEntry) -> list[str]:
    if isinstance(entry, ReleasedSeenNovel):
        return [f"{name}-{shots}-shot" for shots in entry.supports]
    if isinstance(entry, SeenNovelRecipe):
        return [name] if entry.shots else [f"{name}-1-shot", f"{name}-5-shot"]
    return []


def _require(name: str, known: Collection[str], kind: str, listed_as: str = "") -> None:
    if name not in known:
        where = f" `intentbench list {listed_as}` shows them all." if listed_as else ""
        raise InputError(f'There is no {kind} "{name}".{suggest(name, known)}{where}')


def _require_part(part: str, known: list[str], whole: str) -> None:
    if part not in known:
        raise InputError(
            f'{whole} has no part "{part}".{suggest(part, known)} It has: {", ".join(known)}.'
        )


def broken_references(registry: Registry, name: str, entry: Entry) -> Iterator[str]:
    """A message for each field of `entry` that names something unknown."""
    for key, check in _checks(registry, name, entry):
        try:
            check()
        except InputError as error:
            yield f'field "{key}": {error}' if key else str(error)


def _checks(registry: Registry, name: str, entry: Entry) -> Iterator[Check]:
    if isinstance(entry, Origin) and entry.repository:
        yield "repository", partial(_require, entry.repository, registry.repositories, "entry")
    match entry:
        case Dataset():
            yield "train", partial(_has_rows, registry, name, entry)
        case ReleasedPart() | FewShotDraw() | SeenNovelRecipe() | ReleasedSeenNovel():
            yield "name", partial(_is_split_key, registry, name, entry)
        case ModelEntry():
            yield "base", partial(registry.model, name)
        case Measure():
            yield "model", partial(registry.model, entry.model)
            for split in entry.split:
                yield "split", partial(registry.split_name, split)
        case Gate():
            yield "name", partial(check_gate_name, name)
            yield "model", partial(registry.model, entry.model)
        case Published():
            yield "split", partial(registry.split_name, entry.split)
        case Paper():
            for system in entry.systems:
                yield "systems", partial(registry.model, system.model)
        case Table():
            yield "name", partial(_require, name.partition("/")[0], registry.papers, "entry")
            for dataset in {column.dataset for column in entry.columns} - {"average"}:
                yield "columns", partial(_require, dataset, registry.datasets, "entry")
        case Claim():
            yield "", partial(_are_comparable, registry, entry)


def _are_comparable(registry: Registry, claim: Claim) -> None:
    for sides in claim.comparisons.values():
        metrics = (registry.table(place.table).metric_of(place) for place in chain(*sides))
        # One metric may be compared at two thresholds.
        first, *others = dict.fromkeys(metric.partition("@")[0] for metric in metrics)
        if others:
            raise InputError(f"It compares {first} with {others[0]}. Choose cells of one metric.")


def check_gate_name(name: str) -> None:
    if not re.fullmatch(r"[\w-]+", name):
        raise InputError(
            f'"{name}" cannot name a gate\'s baseline file. Use letters, digits, "-" and "_".'
        )


def _has_rows(registry: Registry, name: str, dataset: Dataset) -> None:
    if "/" in name:
        raise InputError("A dataset's name cannot hold a slash.")
    if not dataset.train and not registry.train_parts(name):
        raise InputError("It is missing. Name the training file.")


def _is_split_key(registry: Registry, name: str, entry: Entry) -> None:
    dataset, _, part = name.partition("/")
    _require(dataset, registry.datasets, "entry")
    if not part or "/" in part:
        raise InputError(f'Name it "{dataset}/PART".')
    if part == FULL and not isinstance(entry, ReleasedPart):
        raise InputError(f'"{FULL}" stands for all the training rows. Choose another name.')
