"""How much of a project's table its cases compare with print, and what stops them."""

from collections import Counter
from collections.abc import Iterator

from intentbench.core.errors import InputError, counted, suggest
from intentbench.core.verdict import Verdict
from intentbench.jobs.papers.cells import Cell, PrintedTable
from intentbench.registry.papers import TRAINING_MINUTES
from intentbench.render.text import wrapped


def table_verdict(table: PrintedTable) -> Verdict:
    """Check that some cell of the table is compared with print, and list those that are not."""
    if found := faults(table):
        place = f'{table.entry.file}: [tables."{table.name}"]'
        raise InputError("\n".join(f"{place} {fault}" for fault in found))
    reasons = Counter(filter(None, (_why_not_compared(table, cell) for cell in table.cells)))
    compared = len(table.cells) - reasons.total()
    lines = [wrapped(f"{counted(count, 'cell')} {why}", "  ") for why, count in reasons.items()]
    if not compared:
        lines.insert(0, f"{table.name}: no cell can be checked, so the table is untested.")
    elif lines:
        lines.insert(0, f"{table.name}: these are not checked against print.")
    status = "partly checked" if reasons else ""
    cells = counted(len(table.cells), "cell")
    return Verdict(compared > 0, "\n".join(lines), f"{compared:,} to check", cells, status)


def faults(table: PrintedTable) -> list[str]:
    """The mistakes in its entries, which would leave cells unchecked or excuse them."""
    found = [*_unknown_splits(table), *_unknown_in_systems(table)]
    found += [
        f'has a remark on "{remark.system}" with no reason. Give the cause.'
        for remark in table.entry.remarks
        if not remark.reason.strip()
    ]
    return list(dict.fromkeys(found))


def _unknown_splits(table: PrintedTable) -> Iterator[str]:
    for cell in table.blank_row(""):
        for leaf in table.leaves(cell):
            try:
                table.known_split(leaf)
            except InputError as error:
                yield f"has a column on {table.split(leaf)}, which is not a split. {error}"


def _unknown_in_systems(table: PrintedTable) -> Iterator[str]:
    registry, systems = table.registry, table.paper.systems
    paper = table.name.partition("/")[0]
    rows = {
        row
        for name, each in registry.tables.items()
        if name.partition("/")[0] == paper
        for row in each.printed
    }
    unclaimed = table.entry.printed.keys() - {system.name for system in systems}
    for system in systems:
        if unclaimed and system.name not in rows:
            hint = suggest(system.name, unclaimed) or " Correct its name, or remove it."
            yield f'has no row for the paper\'s system "{system.name}", nor has any table.{hint}'
        for dataset in system.datasets:
            if dataset not in registry.datasets:
                hint = suggest(dataset, registry.datasets)
                yield f'has the system "{system.name}" on "{dataset}", which is no dataset.{hint}'


def _why_not_compared(table: PrintedTable, cell: Cell) -> str:
    if cell.metric == TRAINING_MINUTES:
        return "of training time, which depends on the hardware."
    if table.system(cell) is None:
        rows = set(table.entry.printed)
        hint = suggest(cell.system, {each.name for each in table.paper.systems} - rows)
        return f'of "{cell.system}", for which the paper\'s "systems" name no model.{hint}'
    if stand_in := table.stand_in(cell):
        return f'of "{cell.system}", for which only a stand-in is measured. {stand_in}'
    return ""
