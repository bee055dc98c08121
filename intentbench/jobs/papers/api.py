"""The papers' tables."""

from intentbench.jobs.papers.cells import PrintedTable
from intentbench.jobs.papers.judging import JudgedCell, judge_cell
from intentbench.registry.catalogue import Registry
from intentbench.registry.loading import load_registry


def table(name: str, *, registry: Registry | None = None) -> list[JudgedCell]:
    """Each printed cell beside its measurement, from rescoring and recorded runs."""
    printed = PrintedTable(registry or load_registry(), name)
    return [judge_cell(printed, cell) for cell in printed.cells]
