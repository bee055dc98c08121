"""Every cell of the papers that can be rescored, corrected or rerun."""

import pytest

from intentbench.jobs.papers.cells import PrintedTable
from intentbench.jobs.papers.checks import Check, checks
from intentbench.plugin.cases import case_marks
from intentbench.plugin.work import Work
from intentbench.registry.loading import bundled_registry

REGISTRY = bundled_registry()
TABLES = [PrintedTable(REGISTRY, name) for name in REGISTRY.tables]
CELLS = [(table, cell, checks(table, cell)) for table in TABLES for cell in table.cells]


def cases(check):
    trains = check is Check.TRAINED
    return [
        pytest.param(
            table,
            cell,
            id=f"{cell.name}-{table.minutes(cell) or 0:.0f}min" if trains else cell.name,
            marks=case_marks(table.tier(cell), work=Work.of_cell(table, cell))
            if trains
            else case_marks(),
        )
        for table, cell, possible in CELLS
        if check in possible
    ]


@pytest.mark.parametrize(("table", "cell"), cases(Check.RESCORED))
def test_vendor_cell(table, cell, bench):
    bench.cell(table, cell)


@pytest.mark.parametrize(("table", "cell"), cases(Check.ERRATUM))
def test_erratum(table, cell, bench):
    bench.cell(table, cell)


@pytest.mark.parametrize(("table", "cell"), cases(Check.RECORDED))
def test_recorded_cell(table, cell, bench):
    bench.cell(table, cell)


@pytest.mark.parametrize(("table", "cell"), cases(Check.TRAINED))
def test_trained_cell(table, cell, bench):
    bench.cell(table, cell, train=True)
