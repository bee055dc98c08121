"""Measures a cell, and gives it its status."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any, Literal

from intentbench.engine.canary import canary_of
from intentbench.engine.evaluation import Trial
from intentbench.engine.experiment import Experiment
from intentbench.engine.recorded_runs import Recordings
from intentbench.jobs.papers.cells import HARMONIC, Cell, PrintedTable
from intentbench.metrics.scores import score
from intentbench.metrics.statistics import harmonic_mean, spread, standard_error
from intentbench.registry.catalogue import Registry
from intentbench.registry.datasets import SeenNovelRecipe, SplitName
from intentbench.registry.models import ModelEntry
from intentbench.registry.papers import TRAINING_MINUTES
from intentbench.splits.loading import Data

Status = Literal[
    "rescored", "reproduced", "differs", "erratum", "stand-in", "cited", "not-run", "measured"
]
# Gives the runs behind a cell that is not derived from others.
Runs = Callable[[Cell], Sequence[Trial]]
# Runs by their model and split.
Trainings = dict[tuple[str, SplitName], Sequence[Trial]]

# In points. Tables truncate or round to one decimal, which is all that rescoring may differ by.
RESCORING_TOLERANCE = 0.1
TRAINING_TOLERANCE = 1.0
FEW_SHOT_TOLERANCE = 3.0


@dataclass(frozen=True)
class JudgedCell(Cell):
    """A printed cell with its measurement and status.

    `measured` is the unrounded mean over `seeds` runs, on the scale of `printed`, and `spread` is
    their standard deviation.
    """

    measured: float | None
    status: Status
    tolerance: float | None = None
    corrected: float | None = None
    estimated_minutes: float | None = None
    note: str = ""
    seeds: int = 0
    spread: float | None = None


@dataclass(frozen=True)
class AddedCell(JudgedCell):
    """A cell in the row of a model that the paper does not have."""

    printed: None  # type: ignore[assignment]


@dataclass(frozen=True)
class _Figure:
    points: float
    test_rows: int
    by_seed: dict[int, float]

    @property
    def fields(self) -> dict[str, Any]:
        scores = list(self.by_seed.values())
        return {"measured": self.points, "seeds": len(scores), "spread": spread(scores)}


def judge_cell(table: PrintedTable, cell: Cell, runs: Runs | None = None) -> JudgedCell:
    """Measure a cell from `runs`, or else from recorded runs, and give it its status."""
    remark, stand_in = table.remark(cell), table.stand_in(cell)
    figure = _measure(table, cell, runs or partial(trials_of, table))
    tolerance = None
    status: Status
    if table.is_cited(cell):
        status = "cited"
    elif figure is None:
        status = "not-run"
    else:
        trained = table.needs_training(cell)
        tolerance = _tolerance(table, cell, figure.test_rows) if trained else RESCORING_TOLERANCE
        agrees: Status = "reproduced" if trained else "rescored"
        status = agrees if is_within(figure.points, cell.printed, tolerance) else "differs"
        status = "stand-in" if stand_in else status
    corrected = table.correction(cell)
    notes = [remark.reason if remark else "", stand_in, _caveat(table, cell)]
    return JudgedCell(
        **vars(cell),
        **(figure.fields if figure else {"measured": None}),
        status=status if corrected is None else "erratum",
        tolerance=tolerance,
        corrected=corrected,
        estimated_minutes=table.minutes(cell) if status == "not-run" else None,
        note=" ".join(filter(None, notes)),
    )


def added_row(table: PrintedTable, model: str, runs: Runs) -> list[AddedCell]:
    """A cell for each column, measured as the paper's rows are but from `runs` alone."""
    row = []
    for cell in table.blank_row(model):
        figure = _measure(table, cell, runs)
        fields = vars(cell) | (figure.fields if figure else {"measured": None})
        fields["printed"] = None
        status: Status = "measured" if figure else "not-run"
        row.append(AddedCell(**fields, status=status, note=_caveat(table, cell)))
    return row


def train_cell(
    table: PrintedTable,
    cell: Cell,
    seeds: int | None = None,
    record_to: Path | None = None,
    done: Trainings | None = None,
) -> Runs:
    """Train by the paper's recipe, record the runs for `intentbench table`, and give them.

    What is in `done` is not trained again, and what is trained is added to it.
    """
    trained = {} if done is None else done

    def runs(leaf: Cell) -> Sequence[Trial]:
        system = table.system(leaf)
        if system is None or system.rescored:
            return trials_of(table, leaf)
        key = system.model, table.known_split(leaf)
        if key not in trained:
            count = table.paper.seeds if seeds is None else seeds
            trained[key] = train_and_record(table.registry, *key, count, record_to)
        return trained[key]

    for leaf in table.leaves(cell):
        runs(leaf)
    return runs


def train_and_record(
    registry: Registry,
    model: str,
    split: SplitName,
    seeds: int,
    record_to: Path | None = None,
    entry: ModelEntry | None = None,
) -> Sequence[Trial]:
    """Train a model on a split, and record each seed's run in the cache and in `record_to`."""
    entry = entry or registry.model(model)
    # No run of a model that reads the user's own files is ever judged in place of a training.
    canary = None if entry.named_paths() else canary_of(model, entry)
    trials = Experiment(Data(registry, str(split)), model, entry, seeds).run().trials
    recordings = Recordings(registry, model, split, entry)
    for trial in trials:
        for folder in {None, record_to}:
            recordings.add(trial, folder, canary)
    return trials


def beats_chance(trial: Trial) -> bool:
    """Whether its macro-F1 is above that of any guess made without reading the utterances."""
    intents = {answer.row.intent for answer in trial.answers} - {None}
    return not intents or (score(trial.answers, 0.0)["macro_f1"] or 0.0) > 1 / len(intents)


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


def _measure(table: PrintedTable, cell: Cell, runs: Runs) -> _Figure | None:
    if parts := table.parts(cell):
        figures = [figure for part in parts if (figure := _measure(table, part, runs))]
        if len(figures) < len(parts):
            return None
        # A mean of scores has the error of one score on this many rows.
        rows = len(figures) ** 2 / sum(1 / figure.test_rows for figure in figures)
        by_seed = {
            seed: _combine(cell, [figure.by_seed[seed] for figure in figures])
            for seed in figures[0].by_seed
            if all(seed in figure.by_seed for figure in figures)
        }
        return _Figure(_combine(cell, [figure.points for figure in figures]), round(rows), by_seed)
    trials = runs(cell)
    metric, _, threshold = cell.metric.partition("@")
    if metric == TRAINING_MINUTES:
        given = {each.seed: each.fit_seconds for each in trials if not math.isnan(each.fit_seconds)}
    else:
        scores = {trial.seed: score(trial.answers, float(threshold or 0)) for trial in trials}
        given = {seed: each for seed in scores if (each := scores[seed][metric]) is not None}
    if not given:
        return None
    rows = sum((each.row.intent is None) == (metric == "oos_recall") for each in trials[0].answers)
    by_seed = {seed: _as_printed(each, metric) for seed, each in given.items()}
    return _Figure(_as_printed(fmean(given.values()), metric), max(rows, 1), by_seed)


def _as_printed(figure: float, metric: str) -> float:
    """Seconds in minutes, and a fraction in percent."""
    return figure / 60 if metric == TRAINING_MINUTES else 100 * figure


def trials_of(table: PrintedTable, leaf: Cell) -> Sequence[Trial]:
    system = table.system(leaf)
    if system is None:
        return []
    if system.rescored:
        return Experiment.named(table.registry, str(table.split(leaf)), system.model).run().trials
    return table.recordings(system.model, leaf).trials()


def _combine(cell: Cell, figures: list[float]) -> float:
    is_harmonic = cell.test == HARMONIC and "average" not in (cell.dataset, cell.train)
    return harmonic_mean(*figures) if is_harmonic else fmean(figures)


def _tolerance(table: PrintedTable, cell: Cell, test_rows: int) -> float:
    """How far from print a trained cell may lie, in points. No run can change it."""
    least = FEW_SHOT_TOLERANCE if table.is_few_shot(cell) else TRAINING_TOLERANCE
    return max(least, 200 * standard_error(min(1, abs(cell.printed) / 100), test_rows))


def _caveat(table: PrintedTable, cell: Cell) -> str:
    part = table.registry.seen_novel(table.split(cell))
    return part.entry.caveat if part and isinstance(part.entry, SeenNovelRecipe) else ""
