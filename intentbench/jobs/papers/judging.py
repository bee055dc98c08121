"""Measures a cell, and gives it its status."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Literal

from intentbench.engine.evaluation import Trial
from intentbench.engine.experiment import Experiment
from intentbench.engine.recorded_runs import Recordings
from intentbench.jobs.papers.cells import HARMONIC, Cell, PrintedTable
from intentbench.metrics.scores import score
from intentbench.metrics.statistics import harmonic_mean, standard_error
from intentbench.registry.catalogue import Registry
from intentbench.registry.models import ModelEntry
from intentbench.registry.names import N_SHOT, SEEN_NOVEL, SplitName
from intentbench.registry.papers import TRAINING_MINUTES
from intentbench.registry.splits import SeenNovelRecipe
from intentbench.splits.loading import Data

Status = Literal["rescored", "reproduced", "differs", "erratum", "stand-in", "cited", "not-run"]

# In points. Tables truncate or round to one decimal, which is all that rescoring may differ by.
RESCORING_TOLERANCE = 0.1
TRAINING_TOLERANCE = 1.0
FEW_SHOT_TOLERANCE = 3.0


@dataclass(frozen=True)
class JudgedCell(Cell):
    """`measured` is unrounded and on the scale of `printed`."""

    measured: float | None
    status: Status
    tolerance: float | None = None
    corrected: float | None = None
    estimated_minutes: float | None = None
    note: str = ""


@dataclass(frozen=True)
class _Figure:
    points: float
    test_rows: int


def judge_cell(table: PrintedTable, cell: Cell) -> JudgedCell:
    """From rescoring and recorded runs alone: it trains nothing."""
    system, remark = table.system(cell), table.remark(cell)
    figure = _measure(table, cell)
    stand_in = table.registry.model(system.model).stand_in if system else ""
    tolerance = None
    status: Status
    if system is None or cell.metric == TRAINING_MINUTES:
        status = "cited"
    elif figure is None:
        status = "not-run"
    elif stand_in:
        status = "stand-in"
    else:
        tolerance = RESCORING_TOLERANCE if system.rescored else _tolerance(cell, figure.test_rows)
        agrees: Status = "rescored" if system.rescored else "reproduced"
        status = agrees if is_within(figure.points, cell.printed, tolerance) else "differs"
    corrected = remark.corrected if remark else None
    notes = [remark.reason if remark else "", stand_in, _caveat(table, cell)]
    return JudgedCell(
        **vars(cell),
        measured=figure.points if figure else None,
        status=status if corrected is None else "erratum",
        tolerance=tolerance,
        corrected=corrected,
        estimated_minutes=table.minutes(cell) if status == "not-run" else None,
        note=" ".join(filter(None, notes)),
    )


def train_cell(
    table: PrintedTable, cell: Cell, seeds: int | None = None, record_to: Path | None = None
) -> None:
    """Train by the paper's recipe, and record the runs where `judge_cell` finds them."""
    for leaf in table.leaves(cell):
        if system := table.system(leaf):
            runs = seeds or table.paper.seeds
            train_and_record(table.registry, system.model, table.split(leaf), runs, record_to)


def train_and_record(
    registry: Registry,
    model: str,
    split: SplitName,
    seeds: int,
    record_to: Path | None = None,
    entry: ModelEntry | None = None,
) -> Sequence[Trial]:
    """The runs go among this machine's own, and also to `record_to`."""
    entry = entry or registry.model(model)
    trials = Experiment(Data(registry, str(split)), model, entry, seeds).run().trials
    recordings = Recordings(registry, model, split, entry)
    for trial in trials:
        for folder in {None, record_to}:
            recordings.add(trial, folder)
    return trials


def beats_chance(trial: Trial) -> bool:
    """Whether its macro-F1 is above that of any guess made without reading the utterances."""
    intents = {answer.row.intent for answer in trial.answers} - {None}
    return (score(trial.answers, 0.0)["macro_f1"] or 0.0) > 1 / len(intents)


def follows_from_print(table: PrintedTable, cell: Cell) -> float | None:
    """What a derived cell should be, going by the cells printed beside it."""
    printed = {each.place: each.printed for each in table.cells if each.metric == cell.metric}
    parts = table.parts(cell)
    if not parts or any(part.place not in printed for part in parts):
        return None
    return _combine(cell, [printed[part.place] for part in parts])


def is_within(measured: float, expected: float, tolerance: float) -> bool:
    gap = abs(measured - expected)
    return gap <= tolerance or math.isclose(gap, tolerance)


def _measure(table: PrintedTable, cell: Cell) -> _Figure | None:
    if parts := table.parts(cell):
        figures = [figure for part in parts if (figure := _measure(table, part))]
        if len(figures) < len(parts):
            return None
        # A mean of scores has the error of one score on this many rows.
        rows = len(figures) ** 2 / sum(1 / figure.test_rows for figure in figures)
        return _Figure(_combine(cell, [figure.points for figure in figures]), round(rows))
    trials = trials_of(table, cell)
    if not trials:
        return None
    rows = sum(answer.row.intent is not None for answer in trials[0].answers)
    if cell.metric == TRAINING_MINUTES:
        return _Figure(fmean(trial.fit_seconds for trial in trials) / 60, rows)
    metric, _, threshold = cell.metric.partition("@")
    scores = [score(trial.answers, float(threshold or 0))[metric] for trial in trials]
    given = [each for each in scores if each is not None]
    return _Figure(100 * fmean(given), rows) if given else None


def trials_of(table: PrintedTable, leaf: Cell) -> Sequence[Trial]:
    system = table.system(leaf)
    if system is None:
        return []
    if system.rescored:
        return Experiment.named(table.registry, str(table.split(leaf)), system.model).run().trials
    return Recordings(table.registry, system.model, table.split(leaf)).trials()


def _combine(cell: Cell, figures: list[float]) -> float:
    is_harmonic = cell.test == HARMONIC and "average" not in (cell.dataset, cell.train)
    return harmonic_mean(*figures) if is_harmonic else fmean(figures)


def _tolerance(cell: Cell, test_rows: int) -> float:
    """It rests on the printed score, so it is fixed before any run."""
    least = FEW_SHOT_TOLERANCE if N_SHOT.search(cell.train) else TRAINING_TOLERANCE
    return max(least, 200 * standard_error(abs(cell.printed) / 100, test_rows))


def _caveat(table: PrintedTable, cell: Cell) -> str:
    recipe = table.registry.splits.get(f"{cell.dataset}/{SEEN_NOVEL}")
    uses_recipe = table.split(cell).train.startswith(SEEN_NOVEL)
    return recipe.caveat if uses_recipe and isinstance(recipe, SeenNovelRecipe) else ""
