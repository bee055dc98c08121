"""The ways in which a cell can be checked, from which its cases are chosen."""

from enum import Enum, auto
from typing import get_args

from intentbench.jobs.papers.cells import Cell, PrintedTable
from intentbench.registry.base import Tier


class Check(Enum):
    RESCORED = auto()
    # Against the figures printed beside it.
    ERRATUM = auto()
    # From runs that the package or the project has committed.
    RECORDED = auto()
    TRAINED = auto()
    # Only training could check it, and the chosen tier does not allow that.
    TOO_COSTLY = auto()


def checks(table: PrintedTable, cell: Cell) -> list[Check]:
    """Every way, the cheapest first. It reads no data, so that collecting cases stays quick."""
    trains, remark = table.needs_training(cell), table.remark(cell)
    if not trains and not table.is_cited(cell):
        return [Check.RESCORED]
    possible = {
        Check.ERRATUM: remark is not None and remark.corrected is not None,
        Check.RECORDED: trains and can_be_recorded(table, cell) and _is_committed(table, cell),
        Check.TRAINED: trains,
    }
    return [check for check, applies in possible.items() if applies]


def project_check(table: PrintedTable, cell: Cell, tier: Tier) -> Check | None:
    """The one way for a project's cell. It is trained whenever `tier` allows."""
    possible = checks(table, cell)
    if Check.ERRATUM in possible or Check.TRAINED not in possible:
        return next(iter(possible), None)
    tiers = get_args(Tier)
    if tiers.index(table.tier(cell)) <= tiers.index(tier):
        return Check.TRAINED
    return Check.RECORDED if Check.RECORDED in possible else Check.TOO_COSTLY


def can_be_recorded(table: PrintedTable, cell: Cell) -> bool:
    """Whether an earlier run vouches for it, which needs a model that the run describes in full.

    A user's class may read anything, a service may have changed, and so may a file in a setting.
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
    return all(
        (system := table.system(leaf)) and table.recordings(system.model, leaf).committed_files()
        for leaf in table.leaves(cell)
    )
