"""The cells of a printed table: what each one stands for, and how it can be checked."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import get_args

from intentbench.engine.recorded_runs import Recordings
from intentbench.registry.base import Tier
from intentbench.registry.catalogue import Registry
from intentbench.registry.datasets import FSID, GFSID, SeenNovelRecipe, SplitName
from intentbench.registry.loading import bundled_registry
from intentbench.registry.papers import TRAINING_MINUTES, Miss, Paper, Place, Remark, System, Table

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

    def at(self, place: Place) -> Cell:
        """The cell that a claim names, with any erratum corrected."""
        wanted = place[1:5], self.entry.metric_of(place)
        return self.corrected(next(c for c in self.cells if (c.place, c.metric) == wanted))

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

    def remarks(self, cell: Cell) -> list[Remark]:
        return [each for each in self.entry.remarks if _is_about(each, cell)]

    def has_cause(self, cell: Cell) -> bool:
        """Whether a remark says why its measurement differs. An erratum does not."""
        return any(each.corrected is None for each in self.remarks(cell))

    def correction(self, cell: Cell) -> float | None:
        """What should have been printed, if the cell's figure is an erratum."""
        remarks = [] if isinstance(cell, CorrectedCell) else self.remarks(cell)
        return next((each.corrected for each in remarks if each.corrected is not None), None)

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

    def caveat(self, cell: Cell) -> str:
        """How the rows behind the cell depart from the paper's, if they do."""
        parts = (self.registry.seen_novel(self.split(leaf)) for leaf in self.leaves(cell))
        recipes = (each.entry for each in parts if each and isinstance(each.entry, SeenNovelRecipe))
        return " ".join(dict.fromkeys(each.caveat for each in recipes if each.caveat))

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
    is_its_score = entry.metric in (None, cell.metric) and cell.metric != TRAINING_MINUTES
    return cell.place in entry.places and is_its_score


def training_tier(minutes: float | None) -> Tier:
    """The tier of a bundled case that trains for this long. An unknown cost counts as high."""
    return "standard" if minutes and minutes <= STANDARD_TIER_MINUTES else "full"


class Check(Enum):
    """One way to check a cell."""

    # From a vendor's published predictions.
    RESCORED = auto()
    # Against the figures printed beside it.
    ERRATUM = auto()
    # From runs that the package or the project has committed.
    RECORDED = auto()
    TRAINED = auto()
    # Only training could check it, and the chosen tier does not allow that.
    TOO_COSTLY = auto()


def checks(table: PrintedTable, cell: Cell) -> list[Check]:
    """The ways to check a cell, cheapest first. It reads no data, to keep collection quick."""
    trains = table.needs_training(cell)
    if not trains and not table.is_cited(cell):
        return [Check.RESCORED]
    possible = []
    if table.correction(cell) is not None:
        possible.append(Check.ERRATUM)
    elif trains and can_be_recorded(table, cell) and _is_committed(table, cell):
        possible.append(Check.RECORDED)
    return [*possible, Check.TRAINED] if trains else possible


def project_check(table: PrintedTable, cell: Cell, tier: Tier) -> Check | None:
    """The one way in which a project's cell is checked: by training, if `tier` allows."""
    possible = checks(table, cell)
    if Check.ERRATUM in possible or Check.TRAINED not in possible:
        return next(iter(possible), None)
    tiers = get_args(Tier)
    if tiers.index(table.tier(cell)) <= tiers.index(tier):
        return Check.TRAINED
    return Check.RECORDED if Check.RECORDED in possible else Check.TOO_COSTLY


def can_be_recorded(table: PrintedTable, cell: Cell) -> bool:
    """Whether a recorded run can check the cell in place of a new training.

    It cannot if the model may have changed unseen: a user's class, a service, or a file that a
    setting names.
    """
    for system in map(table.system, table.leaves(cell)):
        if system is None:
            return False
        model = table.registry.model(system.model)
        if not (model.is_bundled and model.is_cacheable):
            return False
        if not table.is_bundled and model.named_paths():
            return False
    return True


def _is_committed(table: PrintedTable, cell: Cell) -> bool:
    # A bundled pin is a measurement on record, so its case stays, and fails, if the runs are lost.
    if table.is_bundled and table.pinned_miss(cell) is not None:
        return True
    return all(
        (system := table.system(leaf)) and table.recordings(system.model, leaf).committed_files()
        for leaf in table.leaves(cell)
    )
