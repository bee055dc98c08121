"""A cell's status as a test's outcome."""

from intentbench.core.verdict import Verdict
from intentbench.jobs.papers.cells import Cell, PrintedTable
from intentbench.jobs.papers.judging import (
    RESCORING_TOLERANCE,
    JudgedCell,
    beats_chance,
    follows_from_print,
    is_within,
    judge_cell,
    trials_of,
)


def cell_verdict(table: PrintedTable, cell: Cell) -> Verdict:
    """An erratum must match its correction, and a difference must have its cause on record.

    No remark or stand-in excuses a training that learnt nothing.
    """
    judged = judge_cell(table, cell)
    if judged.corrected is not None:
        return _erratum(table, judged, judged.corrected)
    measured = "none" if judged.measured is None else f"{judged.measured:.2f}"
    expected = f"{cell.printed:g}" + (f" ± {judged.tolerance:.1f}" if judged.tolerance else "")
    message = f"{cell.name}: measured {measured}, printed {expected}. {judged.note}".strip()
    explained = table.remark(cell) is not None
    if judged.status == "differs" and not explained:
        message += f"\nLook for a fault, then give the cause as a remark in {table.entry.file}."
    passed = judged.measured is not None and (judged.status != "differs" or explained)
    if table.needs_training(cell):
        trials = (trial for leaf in table.leaves(cell) for trial in trials_of(table, leaf))
        if seeds := sorted({trial.seed for trial in trials if not beats_chance(trial)}):
            passed, message = False, f"{message}\nThese seeds are no better than chance: {seeds}."
    return Verdict(passed, message, measured, expected, judged.status)


def _erratum(table: PrintedTable, cell: JudgedCell, corrected: float) -> Verdict:
    system = table.system(cell)
    follows = cell.measured if system and system.rescored else follows_from_print(table, cell)
    # Half of the last digit that the correction is given to.
    tolerance = RESCORING_TOLERANCE / (2 if round(corrected, 1) == corrected else 20)
    shown = "none" if follows is None else f"{follows:.2f}"
    return Verdict(
        follows is not None and is_within(follows, corrected, tolerance),
        f"{cell.name}: printed as {cell.printed:g} and corrected to {corrected:g}, "
        f"while the paper's own data gives {shown}.",
        shown,
        f"{corrected:g}",
        cell.status,
    )
