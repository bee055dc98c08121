"""A cell's status as a test's outcome."""

from functools import partial

from intentbench.core.verdict import Verdict
from intentbench.engine.recorded_runs import PROJECT_RUNS
from intentbench.jobs.papers.cells import Cell, PrintedTable
from intentbench.jobs.papers.checks import can_be_recorded
from intentbench.jobs.papers.judging import (
    RESCORING_TOLERANCE,
    JudgedCell,
    Runs,
    beats_chance,
    follows_from_print,
    is_within,
    judge_cell,
    trials_of,
)


def cell_verdict(table: PrintedTable, cell: Cell, runs: Runs | None = None) -> Verdict:
    """An erratum must match its correction, and a difference must have its cause on record.

    No remark or stand-in excuses a training that learnt nothing.
    """
    runs = runs or partial(trials_of, table)
    judged = judge_cell(table, cell, runs)
    if judged.corrected is not None:
        return _erratum(table, judged, judged.corrected)
    measured = "none" if judged.measured is None else f"{judged.measured:.2f}"
    expected = f"{cell.printed:g}" + (f" ± {judged.tolerance:.1f}" if judged.tolerance else "")
    message = f"{cell.name}: measured {measured}, printed {expected}. {judged.note}".strip()
    explained = table.remark(cell) is not None
    if judged.status == "differs" and not explained:
        message += f"\nLook for a fault, then give the cause as a remark in {table.entry.file}."
    if judged.measured is None:
        message += f"\n{_why_unmeasured(table, cell, runs)}"
    passed = judged.measured is not None and (judged.status != "differs" or explained)
    if table.needs_training(cell) and (problem := _unlearnt(table, judged, runs)):
        passed, message = False, f"{message}\n{problem}"
    return Verdict(passed, message, measured, expected, judged.status)


def too_costly(table: PrintedTable, cell: Cell) -> Verdict:
    """A cell that the chosen tier does not train, and that nothing else can check."""
    message = (
        f"{cell.name} was not checked: it takes an estimated {table.minutes(cell):,.0f} minutes "
        f"on two cores. Train it with --ib-tier {table.tier(cell)}."
    )
    if can_be_recorded(table, cell):
        message += (
            f" Add --ib-record {PROJECT_RUNS} and commit that folder, and any tier checks it."
        )
    return Verdict(False, message, "none", f"{cell.printed:g}", "not-run")


def _unlearnt(table: PrintedTable, cell: JudgedCell, runs: Runs) -> str:
    """Chance is good enough only for a system that is meant to score so, and matches print."""
    system, agrees = table.system(cell), cell.status == "reproduced"
    trials = [trial for leaf in table.leaves(cell) for trial in runs(leaf)]
    failed = [trial.seed for trial in trials if not beats_chance(trial)]
    if not failed or (agrees and system and system.at_chance):
        return ""
    problem = f"These seeds are no better than chance: {sorted(set(failed))}."
    if agrees and len(failed) == len(trials):
        problem += " If the row is a baseline of that kind, give its system at_chance = true."
    return problem


def _why_unmeasured(table: PrintedTable, cell: Cell, runs: Runs) -> str:
    for leaf in table.leaves(cell):
        if table.system(leaf) is None:
            return f"No system stands for {cell.system} on {leaf.dataset}. Add one to the paper."
        if not runs(leaf):
            tier = table.tier(cell)
            return f"No run on {table.split(leaf)} is recorded. Train it with --ib-tier {tier}."
    return f"Its test rows cannot give {cell.metric}. Add the kind of rows that it needs."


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
