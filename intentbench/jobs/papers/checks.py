"""The ways in which a cell can be checked, from which its cases are chosen."""

from enum import Enum, auto
from typing import get_args

from intentbench.jobs.papers.cells import Cell, PrintedTable
from intentbench.registry.base import Tier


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
