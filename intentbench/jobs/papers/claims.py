"""Judges a paper's claim from the measurements of the cells that it compares."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from intentbench.core.errors import counted
from intentbench.core.verdict import Verdict
from intentbench.engine.evaluation import Trial
from intentbench.jobs.papers.cells import Cell, Check, PrintedTable, checks
from intentbench.jobs.papers.measuring import Runs, combine, judge_cell
from intentbench.jobs.papers.verdicts import (
    recorded_runs,
    recordings_behind,
    unless_stale,
    why_unmeasured,
)
from intentbench.metrics.scores import intervals, score
from intentbench.metrics.statistics import CONFIDENCE_LEVEL, wilson_interval
from intentbench.registry.catalogue import Registry
from intentbench.registry.papers import ClaimVerdict, Place

# What keeps a comparison from either refuting or confirming a claim.
STAND_IN, OTHER_ROWS, ONE_SEED = "a stand-in", "other rows", "one seed"


@dataclass(frozen=True)
class Measurement:
    """A cell, or a difference of cells, in points.

    `noise` is how far other test rows and seeds could move `points`, at 95% confidence.
    """

    points: float
    printed: float
    noise: float
    weaknesses: frozenset[str] = frozenset()

    def __sub__(self, other: "Measurement") -> "Measurement":
        return Measurement(
            self.points - other.points,
            self.printed - other.printed,
            math.hypot(self.noise, other.noise),
            self.weaknesses | other.weaknesses,
        )


@dataclass(frozen=True)
class Evidence:
    """The margin of each measured comparison, by its name, out of the `total` that a claim makes.

    A margin is how far the comparison comes out in the claim's favour.
    """

    margins: Mapping[str, Measurement]
    total: int
    unmeasured: Sequence[Place] = ()

    @property
    def in_favour(self) -> list[Measurement]:
        return [each for each in self.margins.values() if each.points > 0]

    @property
    def clearly_in_favour(self) -> list[Measurement]:
        return [each for each in self.in_favour if each.points > each.noise]

    @property
    def clearly_against(self) -> dict[str, Measurement]:
        return {name: each for name, each in self.margins.items() if each.points < -each.noise}

    @property
    def verdict(self) -> ClaimVerdict:
        against = self.clearly_against.values()
        if any(not each.weaknesses for each in against):
            return "refuted"
        is_mostly_in_favour = 2 * len(self.in_favour) > len(self.margins)
        if not is_mostly_in_favour or len(self.clearly_in_favour) <= len(against):
            return "inconclusive"
        faithful = [each for each in self.in_favour if not each.weaknesses]
        return "supported" if len(faithful) == self.total else "partly supported"

    def __str__(self) -> str:
        margins = self.margins.values()
        text = f"Measured: {len(margins)} of {counted(self.total, 'comparison')}."
        if not margins:
            return text
        text += (
            f" In favour: {len(self.in_favour)}. Beyond the noise: {len(self.clearly_in_favour)} "
            f"in favour, {len(self.clearly_against)} against. Mean margin: "
            f"{fmean(each.points for each in margins):.1f} points, and "
            f"{fmean(each.printed for each in margins):.1f} in print."
        )
        for weakness in (STAND_IN, OTHER_ROWS, ONE_SEED):
            if count := sum(weakness in each.weaknesses for each in margins):
                text += f" With {weakness}: {count}."
        against = [
            f"{name} ({each.points:.1f} ± {each.noise:.1f})"
            for name, each in self.clearly_against.items()
        ]
        return f"{text} Against: {', '.join(against)}." if against else text


class PrintedClaim:
    """A claim's entry, joined with the cells that it compares."""

    def __init__(self, registry: Registry, name: str) -> None:
        self.name = name
        self.entry = registry.claims[name]
        self._comparisons = self.entry.comparisons
        places = [at for higher, lower in self._comparisons.values() for at in (*higher, *lower)]
        tables = {name: PrintedTable(registry, name) for name in {at.table for at in places}}
        self.cells = {at: (tables[at.table], tables[at.table].at(at)) for at in places}

    def evidence(self, trained: Mapping[Cell, Runs]) -> Evidence:
        """`trained` has the cells that were just trained. The rest count if they are on record."""
        measured = {
            place: measurement
            for place, (table, cell) in self.cells.items()
            if (runs := trained.get(cell) or _on_record(table, cell))
            and (measurement := _measure(table, cell, runs))
        }

        def side(places: Sequence[Place]) -> Measurement:
            first, *subtracted = (measured[place] for place in places)
            for each in subtracted:
                first -= each
            return first

        margins = {
            name: side(higher) - side(lower)
            for name, (higher, lower) in self._comparisons.items()
            if measured.keys() >= {*higher, *lower}
        }
        unmeasured = [place for place in self.cells if place not in measured]
        return Evidence(margins, len(self._comparisons), unmeasured)

    def verdict(self, trained: Mapping[Cell, Runs]) -> Verdict:
        """It passes if it is supported. Another verdict is a known miss if it is on record."""
        evidence, expected = self.evidence(trained), self.entry.verdict
        found = evidence.verdict
        message = f"{self.entry.says}: {found}. {evidence} {self.entry.note}".strip()
        if found != expected:
            message += (
                f'\nIts verdict on record is "{expected}". {self._advice(evidence)} Or else write '
                f'verdict = "{found}" under [claims."{self.name}"] in {self.entry.file}.'
            )
            return Verdict(False, message, found, expected)
        is_supported = found == "supported"
        recordings = [
            recorded
            for table, cell in self.cells.values()
            if cell not in trained and Check.RECORDED in checks(table, cell)
            for recorded in recordings_behind(table, cell).values()
        ]
        return unless_stale(
            Verdict(is_supported, message, found, "supported", found, known_miss=not is_supported),
            recordings,
        )

    def _advice(self, evidence: Evidence) -> str:
        if evidence.unmeasured:
            table, cell = self.cells[evidence.unmeasured[0]]
            runs = _on_record(table, cell) or (lambda _: ())
            return f"{cell.name} is not measured. {why_unmeasured(table, cell, runs)}"
        if any(ONE_SEED in each.weaknesses for each in evidence.margins.values()):
            return 'One seed settles nothing, so raise the paper\'s "seeds", or --ib-seeds.'
        return "Check its cells and seeds."


def _on_record(table: PrintedTable, cell: Cell) -> Runs | None:
    is_on_record = {Check.RESCORED, Check.RECORDED}.intersection(checks(table, cell))
    return recorded_runs(table, cell) if is_on_record else None


def _measure(table: PrintedTable, cell: Cell, runs: Runs) -> Measurement | None:
    from scipy import stats

    judged = judge_cell(table, cell, runs)
    if judged.measured is None:
        return None
    noise = _with_row_noise(table, cell, runs) - judged.measured
    if judged.spread is not None:
        t = stats.t.ppf((1 + CONFIDENCE_LEVEL) / 2, judged.seeds - 1)
        noise = math.hypot(noise, t * judged.spread / math.sqrt(judged.seeds))
    weaknesses = {
        STAND_IN: any(map(table.stand_in, table.leaves(cell))),
        OTHER_ROWS: bool(table.caveat(cell)),
        ONE_SEED: table.needs_training(cell) and judged.spread is None,
    }
    found = frozenset(each for each, applies in weaknesses.items() if applies)
    return Measurement(judged.measured, cell.printed, noise, found)


def _with_row_noise(table: PrintedTable, cell: Cell, runs: Runs) -> float:
    """The cell's figure plus the noise of its test rows. A mean's parts may share their rows."""
    if parts := table.parts(cell):
        return combine(cell, [_with_row_noise(table, part, runs) for part in parts])
    metric, _, threshold = cell.metric.partition("@")

    def raised(trial: Trial) -> float:
        scores = score(trial.answers, float(threshold or 0))
        figure = scores[metric] or 0.0
        # A metric that has no interval of its own gets that of a share, at its widest.
        low, high = intervals(trial.answers, scores).get(metric) or wilson_interval(
            0.5, len(trial.answers)
        )
        return 100 * (figure + (high - low) / 2)

    return fmean(map(raised, runs(cell)))
