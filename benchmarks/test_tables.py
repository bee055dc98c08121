"""Every cell of the papers that can be rescored, corrected or rerun."""

import pytest

from intentbench.jobs.papers.cells import PrintedTable
from intentbench.plugin.cases import case_marks
from intentbench.plugin.work import Work
from intentbench.registry.loading import bundled_registry
from intentbench.support.files import bundled

REGISTRY = bundled_registry()
TABLES = [PrintedTable(REGISTRY, name) for name in REGISTRY.tables]
CELLS = [(table, cell) for table in TABLES for cell in table.cells]
RECORDED = sorted((bundled("benchmarks") / "results").glob("*/*.json"))
RECORDED_PLACES = {(file.parent.name, file.name.partition(".seed-")[0]) for file in RECORDED}


def is_rescored(table, cell):
    return (system := table.system(cell)) is not None and system.rescored


def is_erratum(table, cell):
    return (remark := table.remark(cell)) is not None and remark.corrected is not None


def is_recorded(table, cell):
    """Whether runs that ship with the package are enough to judge it."""
    return table.needs_training(cell) and all(
        (table.system(leaf).model, ".".join(table.split(leaf))) in RECORDED_PLACES
        for leaf in table.leaves(cell)
    )


def cases(wanted, *, trains=False):
    return [
        pytest.param(
            table,
            cell,
            id=f"{cell.name}-{table.minutes(cell) or 0:.0f}min" if trains else cell.name,
            marks=case_marks(table.tier(cell), work=Work.of_cell(table, cell))
            if trains
            else case_marks(),
        )
        for table, cell in CELLS
        if wanted(table, cell)
    ]


@pytest.mark.parametrize(("table", "cell"), cases(is_rescored))
def test_vendor_cell(table, cell, bench):
    bench.cell(table, cell)


@pytest.mark.parametrize(
    ("table", "cell"), cases(lambda *place: is_erratum(*place) and not is_rescored(*place))
)
def test_erratum(table, cell, bench):
    bench.cell(table, cell)


@pytest.mark.parametrize(("table", "cell"), cases(is_recorded))
def test_recorded_cell(table, cell, bench):
    bench.cell(table, cell)


@pytest.mark.parametrize(("table", "cell"), cases(PrintedTable.needs_training, trains=True))
def test_trained_cell(table, cell, bench):
    bench.cell(table, cell, train=True)
