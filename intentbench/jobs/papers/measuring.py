"""Measures a table's cells, from recorded runs or by training, and gives each its status."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any, Literal

from pydantic import JsonValue

from intentbench.engine.canary import canary_of
from intentbench.engine.evaluation import Trial
from intentbench.engine.experiment import Experiment, on_cluster, run_all
from intentbench.engine.recorded_runs import Recordings
from intentbench.engine.resolving import Models, open_models
from intentbench.engine.tasks import PlannedTraining, plan_tasks
from intentbench.jobs.papers.cells import AVERAGE, HARMONIC, Cell, PrintedTable
from intentbench.metrics.scores import score
from intentbench.metrics.statistics import harmonic_mean, spread, standard_error
from intentbench.registry.catalogue import Registry
from intentbench.registry.datasets import SplitName
from intentbench.registry.loading import load_registry
from intentbench.registry.papers import TRAINING_MINUTES
from intentbench.render.wording import plan_text
from intentbench.splits.loading import Data
from intentbench.support.cache import reusing
from intentbench.support.progress import announce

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
    their standard deviation. `stand_in` says that a substitute takes the place of its system.
    """

    measured: float | None
    status: Status
    tolerance: float | None = None
    corrected: float | None = None
    estimated_minutes: float | None = None
    note: str = ""
    seeds: int = 0
    spread: float | None = None
    stand_in: bool = False

    @property
    def misses(self) -> bool:
        """Whether it was measured, and lies further from print than the tolerance."""
        if self.measured is None or self.tolerance is None:
            return False
        return not is_within(self.measured, self.printed, self.tolerance)

    @property
    def outcome(self) -> str:
        """Its status, which for a stand-in also says whether it misses."""
        return "stand-in differs" if self.status == "stand-in" and self.misses else self.status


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


def table(
    name: str,
    *,
    model: Models = None,
    seeds: int | None = None,
    settings: dict[str, JsonValue] | None = None,
    cluster: str | None = None,
    cache: bool = True,
    registry: Registry | None = None,
) -> list[JudgedCell]:
    """Each printed cell beside its measurement, from rescoring and recorded runs.

    `model` is one model or several. Each is trained on the table's splits, with the paper's seeds
    unless `seeds` is given, and adds a row whose `printed` is `None`. The cost goes to standard
    error first. `settings`, `cluster` and `cache` are as for `run`, and apply to those models.
    """
    printed = PrintedTable(registry or load_registry(), name)
    added = _added_experiments(printed, model, seeds, settings)
    cells = [judge_cell(printed, cell) for cell in printed.cells]
    if added:
        with reusing(cache):
            announce(plan_text(_plan(added.values())))
            with on_cluster(cluster):
                evaluations = run_all(added.values())
        # These runs are not recorded, so they never change a paper's row, even one of their name.
        trained = {key: each.trials for key, each in zip(added, evaluations, strict=True)}
        for system, entry in {each.model: each.entry for each in added.values()}.items():
            row = added_row(printed, system, lambda at: trained[at.system, printed.split(at)])
            for each in row:
                note = f"{entry.stand_in} {each.note}".strip()
                cells.append(replace(each, note=note, stand_in=bool(entry.stand_in)))
    return cells


def plan_table(
    name: str,
    *,
    model: Models = None,
    seeds: int | None = None,
    settings: dict[str, JsonValue] | None = None,
    registry: Registry | None = None,
) -> list[PlannedTraining]:
    """What `table` would train, what it would find cached, and how long it would take."""
    printed = PrintedTable(registry or load_registry(), name)
    return _plan(_added_experiments(printed, model, seeds, settings).values())


def _added_experiments(
    table: PrintedTable, model: Models, seeds: int | None, settings: dict[str, JsonValue] | None
) -> dict[tuple[str, SplitName], Experiment]:
    """Each added model on each of the table's splits."""
    if model is None:
        return {}
    leaves = [leaf for cell in table.blank_row("") for leaf in table.leaves(cell)]
    data = {split: Data(table.registry, str(split)) for split in map(table.known_split, leaves)}
    count = table.paper.seeds if seeds is None else seeds
    return {
        (handle.name, split): Experiment(rows, handle.name, handle.entry, count)
        for handle in open_models(table.registry, model, settings)
        for split, rows in data.items()
    }


def _plan(experiments: Iterable[Experiment]) -> list[PlannedTraining]:
    return plan_tasks(task for each in experiments for task in each.tasks)


def judge_cell(table: PrintedTable, cell: Cell, runs: Runs | None = None) -> JudgedCell:
    """Measure a cell from `runs`, or else from recorded runs, and give it its status."""
    stand_in = table.stand_in(cell)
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
    notes = [*(each.reason for each in table.remarks(cell)), stand_in, table.caveat(cell)]
    return JudgedCell(
        **vars(cell),
        **(figure.fields if figure else {"measured": None}),
        status=status if corrected is None else "erratum",
        tolerance=tolerance,
        corrected=corrected,
        estimated_minutes=table.minutes(cell) if status == "not-run" else None,
        note=" ".join(filter(None, notes)),
        stand_in=bool(stand_in),
    )


def added_row(table: PrintedTable, model: str, runs: Runs) -> list[AddedCell]:
    """A cell for each column, measured as the paper's rows are but from `runs` alone."""
    row = []
    for cell in table.blank_row(model):
        figure = _measure(table, cell, runs)
        fields = vars(cell) | (figure.fields if figure else {"measured": None})
        fields["printed"] = None
        status: Status = "measured" if figure else "not-run"
        row.append(AddedCell(**fields, status=status, note=table.caveat(cell)))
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
) -> Sequence[Trial]:
    """Train a model on a split, and record each seed's run in the cache and in `record_to`."""
    entry = registry.model(model)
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
    return combine(cell, [printed[part.place] for part in parts])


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
            seed: combine(cell, [figure.by_seed[seed] for figure in figures])
            for seed in figures[0].by_seed
            if all(seed in figure.by_seed for figure in figures)
        }
        return _Figure(combine(cell, [figure.points for figure in figures]), round(rows), by_seed)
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


def combine(cell: Cell, figures: list[float]) -> float:
    """An average or harmonic mean, from the figures of its parts."""
    is_harmonic = cell.test == HARMONIC and AVERAGE not in (cell.dataset, cell.train)
    return harmonic_mean(*figures) if is_harmonic else fmean(figures)


def _tolerance(table: PrintedTable, cell: Cell, test_rows: int) -> float:
    """How far from print a trained cell may lie, in points. No run can change it."""
    least = FEW_SHOT_TOLERANCE if table.is_few_shot(cell) else TRAINING_TOLERANCE
    return max(least, 200 * standard_error(min(1, abs(cell.printed) / 100), test_rows))
