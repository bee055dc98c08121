"""Turns a cell or a table into a case's outcome: a pass, an expected failure or a failure."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, partial

from intentbench.core.errors import InputError, counted, suggest
from intentbench.core.verdict import Verdict
from intentbench.engine.evaluation import Trial
from intentbench.engine.recorded_runs import PROJECT_RUNS, Recordings
from intentbench.jobs.papers.cells import Cell, PrintedTable, can_be_recorded
from intentbench.jobs.papers.measuring import (
    RESCORING_TOLERANCE,
    JudgedCell,
    Runs,
    beats_chance,
    follows_from_print,
    is_within,
    judge_cell,
    trials_of,
)
from intentbench.registry.papers import TRAINING_MINUTES
from intentbench.render.text import wrapped

# In points. Recorded predictions always give the same score, which is pinned to two decimals.
PINNING_TOLERANCE = 0.01


def cell_verdict(
    table: PrintedTable, cell: Cell, runs: Runs | None = None, *, fresh: bool = False
) -> Verdict:
    """Compare the cell's measurement with print, and with any miss that is on record for it.

    `fresh` says that `runs` were just trained, so that they vary with the machine and the seeds.
    """
    runs = runs or partial(trials_of, table)
    judged = judge_cell(table, cell, runs)
    if judged.corrected is not None:
        return _erratum(table, judged, judged.corrected)
    measured = "none" if judged.measured is None else f"{judged.measured:.2f}"
    expected = f"{cell.printed:g}" + (f" ± {judged.tolerance:.1f}" if judged.tolerance else "")
    message = f"{cell.name}: measured {measured}, printed {expected}. {judged.note}".strip()
    if judged.measured is None:
        message += f"\n{why_unmeasured(table, cell, runs)}"
        return Verdict(False, message, measured, expected, judged.status)
    misses, status = judged.misses, judged.outcome
    problems = [
        _unexpected(table, judged, judged.measured, fresh=fresh),
        _unlearnt(table, judged, runs) if table.needs_training(cell) else "",
    ]
    if any(problems):
        message = "\n".join(filter(None, [message, *problems]))
        return Verdict(False, message, measured, expected, status)
    return Verdict(not misses, message, measured, expected, status, known_miss=bool(misses))


def recorded_verdict(table: PrintedTable, cell: Cell) -> Verdict:
    """Judge a cell from its committed runs, and fail it if the model's code has since changed.

    It raises `MissingExtraError` if that cannot be checked, unless the cell fails anyway.
    """
    verdict = cell_verdict(table, cell, recorded_runs(table, cell))
    is_failure = not verdict.passed and not verdict.known_miss
    if is_failure or verdict.status == "erratum":
        return verdict
    return unless_stale(verdict, recordings_behind(table, cell).values())


def unless_stale(verdict: Verdict, recordings: Iterable[Recordings]) -> Verdict:
    """`verdict`, if today's code would still make the recorded runs behind it."""
    recordings = list(recordings)
    if stale := [reason for each in recordings if (reason := each.why_stale())]:
        return Verdict(False, "\n".join(stale), verdict.measured, verdict.expected, "stale")
    if any(run.canary is None for each in recordings for run in each.evidence):
        return replace(verdict, status=f"{verdict.status or 'passed'} (no canary)")
    return verdict


def too_costly(table: PrintedTable, cell: Cell) -> Verdict:
    """The failure of a cell that the chosen tier does not train, and that has no committed run."""
    message = (
        f"{cell.name} was not checked: it takes an estimated {table.minutes(cell):,.0f} minutes "
        f"on two cores. Train it with --ib-tier {table.tier(cell)}."
    )
    if can_be_recorded(table, cell):
        message += (
            f" Add --ib-record {PROJECT_RUNS} and commit that folder, and any tier checks it."
        )
    return Verdict(False, message, "none", f"{cell.printed:g}", "not-run")


def recorded_runs(table: PrintedTable, cell: Cell) -> Runs:
    """The runs that the cell's case judges when it trains nothing."""
    recordings = recordings_behind(table, cell)

    @cache
    def runs(leaf: Cell) -> list[Trial]:
        if leaf not in recordings:
            return list(trials_of(table, leaf))
        return [run.trial() for run in recordings[leaf].evidence]

    return runs


def recordings_behind(table: PrintedTable, cell: Cell) -> dict[Cell, Recordings]:
    """The recorded runs of each trained part of the cell."""
    return {
        leaf: table.recordings(system.model, leaf)
        for leaf in table.leaves(cell)
        if (system := table.system(leaf)) and not system.rescored
    }


def _unexpected(table: PrintedTable, cell: JudgedCell, measured: float, *, fresh: bool) -> str:
    """How the measurement departs from what the table's entry says of it; empty if it does not."""
    pinned, place = table.pinned_miss(cell), f'"misses" of {table.name} in {table.entry.file}'
    if not cell.misses:
        return "" if pinned is None else f"It now agrees with print. Remove it from the {place}."
    if cell.status == "differs" and not table.has_cause(cell):
        return f"Look for a fault, then give the cause as a remark in {table.entry.file}."
    if pinned is None:
        # A project need not pin its misses.
        advice = f"Add this to the {place}:\n{_miss_entry(cell, measured)}"
        return advice if table.is_bundled else ""
    if is_within(measured, pinned, (cell.tolerance or 0) if fresh else PINNING_TOLERANCE):
        return ""
    return f"It has moved from its pinned {pinned:g}. Find out why, then correct the {place}."


def _miss_entry(cell: Cell, measured: float) -> str:
    fields = dict(zip(("system", "dataset", "train", "test"), cell.place, strict=True))
    place = ", ".join(f'{name} = "{value}"' for name, value in fields.items())
    return f"{{ {place}, measured = {measured:.2f} }},"


def _unlearnt(table: PrintedTable, cell: JudgedCell, runs: Runs) -> str:
    """Names the seeds that did no better than chance, unless that is what the paper printed."""
    system, agrees = table.system(cell), cell.status == "reproduced"
    trials = [trial for leaf in table.leaves(cell) for trial in runs(leaf)]
    failed = [trial.seed for trial in trials if not beats_chance(trial)]
    if not failed or (agrees and system and system.at_chance):
        return ""
    problem = f"These seeds are no better than chance: {sorted(set(failed))}."
    if agrees and len(failed) == len(trials):
        problem += " If the row is a baseline of that kind, give its system at_chance = true."
    return problem


def why_unmeasured(table: PrintedTable, cell: Cell, runs: Runs) -> str:
    if cell.metric == TRAINING_MINUTES:
        return "A time is only cited, since it depends on the hardware."
    for leaf in table.leaves(cell):
        if table.system(leaf) is None:
            return f"No system stands for {cell.system} on {leaf.dataset}. Add one to the paper."
        if not runs(leaf):
            tier = table.tier(cell)
            return f"No run on {table.split(leaf)} is recorded. Train it with --ib-tier {tier}."
    return f"Its test rows cannot give {cell.metric}. Add the kind of rows that it needs."


def _erratum(table: PrintedTable, cell: JudgedCell, corrected: float) -> Verdict:
    """It passes if the paper's own data gives the corrected figure."""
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
        f'has a remark on "{remark.system[0]}" with no reason. Give the cause.'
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
