"""Every cell of the papers that can be rescored, corrected or rerun, and every claim."""

import pytest

from intentbench.core.verdict import Verdict
from intentbench.jobs.papers.cells import Check, PrintedTable, checks
from intentbench.jobs.papers.claims import PrintedClaim
from intentbench.plugin.cases import case_marks
from intentbench.plugin.work import Work
from intentbench.registry.loading import bundled_registry

REGISTRY = bundled_registry()
TABLES = [PrintedTable(REGISTRY, name) for name in REGISTRY.tables]
AS_PRINTED = [(table, cell, checks(table, cell)) for table in TABLES for cell in table.cells]
# A trained model's score is compared with the corrected figure, where the print is an erratum.
CORRECTED = [
    (table, cell, checks(table, cell))
    for table in TABLES
    for cell in map(table.corrected, table.cells)
]


def cases(check, cells):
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
        for table, cell, possible in cells
        if check in possible
    ]


@pytest.mark.parametrize(("table", "cell"), cases(Check.RESCORED, AS_PRINTED))
def test_vendor_cell(table, cell, bench):
    bench.cell(table, cell)


@pytest.mark.parametrize(("table", "cell"), cases(Check.ERRATUM, AS_PRINTED))
def test_erratum(table, cell, bench):
    bench.cell(table, cell)


@pytest.mark.parametrize(("table", "cell"), cases(Check.RECORDED, CORRECTED))
def test_recorded_cell(table, cell, bench):
    bench.cell(table, cell)


@pytest.mark.parametrize(("table", "cell"), cases(Check.TRAINED, CORRECTED))
def test_trained_cell(table, cell, bench):
    bench.cell(table, cell, train=True)


@pytest.mark.parametrize("name", [pytest.param("cells that can be trained", marks=case_marks())])
def test_every_cell_that_can_be_trained_has_a_recorded_run(name, bench):
    """The quick tier has no case for a cell that was never run, so this one counts them."""
    trainable = [possible for _, _, possible in CORRECTED if Check.TRAINED in possible]
    lacking = trainable.count([Check.TRAINED])
    figures = f"{lacking} not-run", f"0 of {len(trainable)}", "incomplete" if lacking else ""
    message = f"{lacking} cells have no recorded run. docs/status.md lists them."

    bench.conclude(name, Verdict(not lacking, message, *figures, known_miss=bool(lacking)))


@pytest.mark.parametrize(
    "name", [pytest.param(each, marks=case_marks()) for each in REGISTRY.claims]
)
def test_claim(name, bench):
    bench.claim(PrintedClaim(REGISTRY, name))
