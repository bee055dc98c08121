"""The cells of a printed table, and what each one stands for."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from intentbench.registry.base import Tier
from intentbench.registry.catalogue import Registry
from intentbench.registry.names import FSID, GFSID, SplitName
from intentbench.registry.papers import TRAINING_MINUTES, Paper, Remark, System, Table

AVERAGE = "average"
HARMONIC = "harmonic"
STANDARD_TIER_MINUTES = 30


@dataclass(frozen=True)
class Cell:
    """Named as in the paper. `printed` is in percent or minutes."""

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


class PrintedTable:
    """A table's entry, joined with the paper's and the models' entries."""

    def __init__(self, registry: Registry, name: str) -> None:
        self.registry = registry
        self.name = name
        self.entry: Table = registry.table(name)
        self.paper: Paper = registry.papers[name.partition("/")[0]]
        self.cells = [
            Cell(name, system, column.dataset, column.train, column.test, column.metric, figure)
            for system, figures in self.entry.printed.items()
            for column, figure in zip(self.entry.columns, figures, strict=True)
        ]

    def parts(self, cell: Cell) -> list[Cell]:
        """The places that a derived cell combines; none for any other cell."""
        if cell.train == AVERAGE:
            return [replace(cell, train=train) for train in self.entry.averaged_trains]
        if cell.dataset == AVERAGE:
            return [replace(cell, dataset=dataset) for dataset in self.entry.averaged_datasets]
        if cell.test == HARMONIC:
            return [replace(cell, test=test) for test in (FSID, GFSID)]
        return []

    def leaves(self, cell: Cell) -> Iterator[Cell]:
        """The runs that a cell rests on."""
        if not (parts := self.parts(cell)):
            yield cell
        for part in parts:
            yield from self.leaves(part)

    def system(self, cell: Cell) -> System | None:
        """What stands for the cell's row; nothing if it can only be cited."""
        dataset = next(self.leaves(cell)).dataset
        for system in self.paper.systems:
            if system.name == cell.system and dataset in (system.datasets or (dataset,)):
                return system
        return None

    def split(self, leaf: Cell) -> SplitName:
        train = self.paper.train_names.get(leaf.train, leaf.train)
        return SplitName(leaf.dataset, train, leaf.test)

    def remark(self, cell: Cell) -> Remark | None:
        for each in self.entry.remarks:
            if (each.system, each.dataset, each.train, each.test) == cell.place:
                return None if cell.metric == TRAINING_MINUTES else each
        return None

    def needs_training(self, cell: Cell) -> bool:
        system = self.system(cell)
        return system is not None and not system.rescored and cell.metric != TRAINING_MINUTES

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
        return training_tier(self.minutes(cell)) if self.needs_training(cell) else "quick"


def training_tier(minutes: float | None) -> Tier:
    """A training of unknown cost counts as a costly one."""
    return "standard" if minutes and minutes <= STANDARD_TIER_MINUTES else "full"
