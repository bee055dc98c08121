"""The cells of a printed table, and what each one stands for."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from intentbench.engine.recorded_runs import Recordings
from intentbench.registry.base import Tier
from intentbench.registry.catalogue import Registry
from intentbench.registry.datasets import FSID, GFSID, SplitName
from intentbench.registry.loading import bundled_registry
from intentbench.registry.papers import TRAINING_MINUTES, Miss, Paper, Remark, System, Table

AVERAGE = "average"
HARMONIC = "harmonic"
STANDARD_TIER_MINUTES = 30
# A project's cell trains in the quick tier unless it is known to take longer than this.
QUICK_TIER_MINUTES = 10


@dataclass(frozen=True)
class Cell:
    """One figure of a table, placed by the paper's own names. It is in percent or minutes."""

    table: str
    system: str
    dataset: str
    train: str
    test: str
    metric: str
    printed: float

    @property
    def name(self) -> str:
        return f"{self.table}-{self.system}-{self.dataset}/{self.train}/{self.test}-{self.metric}"

    @property
    def place(self) -> tuple[str, str, str, str]:
        return self.system, self.dataset, self.train, self.test


class CorrectedCell(Cell):
    """An erratum whose `printed` is the corrected figure. It is judged as any other cell is."""


class PrintedTable:
    """A table's entry, joined with the paper's and the models' entries."""

    def __init__(self, registry: Registry, name: str) -> None:
        self.registry = registry
        self.name = name
        self.entry: Table = registry.table(name)
        self.paper: Paper = registry.papers[name.partition("/")[0]]
        self.is_bundled = name in bundled_registry().tables
        self.cells = [
            Cell(name, system, column.dataset, column.train, column.test, column.metric, figure)
            for system, figures in self.entry.printed.items()
            for column, figure in zip(self.entry.columns, figures, strict=True)
        ]

    def blank_row(self, system: str) -> list[Cell]:
        """A cell with no printed figure for each column, as the row of an added model."""
        return [
            Cell(self.name, system, each.dataset, each.train, each.test, each.metric, math.nan)
            for each in self.entry.columns
        ]

    def parts(self, cell: Cell) -> list[Cell]:
        """The cells that an average or harmonic mean combines; none for any other cell."""
        if cell.train == AVERAGE:
            return [replace(cell, train=train) for train in self.entry.averaged_trains]
        if cell.dataset == AVERAGE:
            return [replace(cell, dataset=dataset) for dataset in self.entry.averaged_datasets]
        if cell.test == HARMONIC:
            return [replace(cell, test=test) for test in (FSID, GFSID)]
        return []

    def leaves(self, cell: Cell) -> Iterator[Cell]:
        """The cells with runs of their own behind this one: itself, unless it is a mean."""
        if not (parts := self.parts(cell)):
            yield cell
        for part in parts:
            yield from self.leaves(part)

    def system(self, cell: Cell) -> System | None:
        """The entry that names the model for the cell's row; `None` if it is only cited."""
        dataset = next(self.leaves(cell)).dataset
        for system in self.paper.systems:
            if system.name == cell.system and dataset in (system.datasets or (dataset,)):
                return system
        return None

    def split(self, leaf: Cell) -> SplitName:
        train = self.paper.train_names.get(leaf.train, leaf.train)
        return SplitName(leaf.dataset, train, leaf.test)

    def known_split(self, leaf: Cell) -> SplitName:
        """The cell's split. One that does not exist raises, so it cannot pass for not run."""
        self.registry.split_name(str(split := self.split(leaf)))
        return split

    def is_few_shot(self, cell: Cell) -> bool:
        return all(self.registry.is_few_shot(self.split(leaf)) for leaf in self.leaves(cell))

    def recordings(self, model: str, leaf: Cell) -> Recordings:
        project = None if self.is_bundled else self.entry.folder
        return Recordings(self.registry, model, self.known_split(leaf), project=project)

    def remark(self, cell: Cell) -> Remark | None:
        return next((each for each in self.entry.remarks if _is_about(each, cell)), None)

    def correction(self, cell: Cell) -> float | None:
        """What should have been printed, if the cell's figure is an erratum."""
        remark = self.remark(cell)
        return remark.corrected if remark and not isinstance(cell, CorrectedCell) else None

    def corrected(self, cell: Cell) -> Cell:
        """The cell as it should have been printed."""
        if (correction := self.correction(cell)) is None:
            return cell
        return CorrectedCell(cell.table, *cell.place, cell.metric, correction)

    def pinned_miss(self, cell: Cell) -> float | None:
        """The measurement on record, if the cell is known to miss print."""
        return next((each.measured for each in self.entry.misses if _is_about(each, cell)), None)

    def is_cited(self, cell: Cell) -> bool:
        """Whether nobody can rerun it, or it is a time on other hardware."""
        return self.system(cell) is None or cell.metric == TRAINING_MINUTES

    def needs_training(self, cell: Cell) -> bool:
        systems = map(self.system, self.leaves(cell))
        return not self.is_cited(cell) and any(each and not each.rescored for each in systems)

    def stand_in(self, cell: Cell) -> str:
        """What is substituted for the system behind the cell, if anything."""
        system = self.system(cell)
        return self.registry.model(system.model).stand_in if system else ""

    def minutes(self, cell: Cell) -> float | None:
        """The estimated cost of measuring the cell on two cores, with all the paper's seeds."""
        estimates: dict[object, float] = {}
        for leaf in self.leaves(cell):
            system = self.system(leaf)
            if system is None:
                return None
            model, split = self.registry.model(system.model), self.split(leaf)
            if split.training not in model.minutes:
                return None
            training = split if model.trains_per_test else split.training
            estimates[training] = model.minutes[split.training]
        return self.paper.seeds * sum(estimates.values())

    def tier(self, cell: Cell) -> Tier:
        if not self.needs_training(cell):
            return "quick"
        minutes = self.minutes(cell)
        is_cheap = not self.is_bundled and (minutes or 0) <= QUICK_TIER_MINUTES
        return "quick" if is_cheap else training_tier(minutes)


def _is_about(entry: Remark | Miss, cell: Cell) -> bool:
    place = entry.system, entry.dataset, entry.train, entry.test
    is_its_score = entry.metric in (None, cell.metric) and cell.metric != TRAINING_MINUTES
    return place == cell.place and is_its_score


def training_tier(minutes: float | None) -> Tier:
    """The tier of a bundled case that trains for this long. An unknown cost counts as high."""
    return "standard" if minutes and minutes <= STANDARD_TIER_MINUTES else "full"
