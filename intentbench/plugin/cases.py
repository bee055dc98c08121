"""Turns registry entries into pytest cases, and verdicts into their outcomes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pytest

from intentbench.core.verdict import Verdict
from intentbench.jobs.floors import judge_floor, judge_target, measure
from intentbench.plugin.outcomes import outcome_of
from intentbench.plugin.selection import CASE_MARK
from intentbench.plugin.work import Work
from intentbench.registry.base import Tier
from intentbench.registry.catalogue import Registry
from intentbench.registry.goals import Floor, Measure, Target

if TYPE_CHECKING:
    from intentbench.jobs.papers.cells import Cell, PrintedTable
    from intentbench.jobs.papers.claims import PrintedClaim
    from intentbench.jobs.papers.measuring import Runs, Trainings


class TargetMissed(pytest.fail.Exception):  # type: ignore[name-defined, misc]
    """The failure that a known miss expects. Any other failure of its case is a real one."""


def case_marks(
    tier: Tier = "quick",
    *,
    own: bool = False,
    work: Sequence[Work] = (),
) -> list[pytest.MarkDecorator]:
    """The marks of a case that evaluates `work`. A project's `own` case never skips."""
    mark = getattr(pytest.mark, CASE_MARK)(tier=tier, own=own, work=work)
    return [pytest.mark.benchmark, mark]


def floor_marks(
    registry: Registry, floor: Floor, *, own: bool = False
) -> list[pytest.MarkDecorator]:
    return case_marks(floor.tier, own=own, work=Work.of_measure(registry, floor))


def target_marks(
    registry: Registry, target: Target, *, own: bool = False, work: Sequence[Work] = ()
) -> list[pytest.MarkDecorator]:
    marks = case_marks(target.tier, own=own, work=[*Work.of_measure(registry, target), *work])
    if target.measured is not None and not target.is_met_by(target.measured):
        reason = f"measured {target.measured:g} against a target of {target.goal:g}"
        marks.append(pytest.mark.xfail(reason=reason, raises=TargetMissed, strict=True))
    return marks


def case_id(name: str, entry: Measure) -> str:
    """The entry's name, and whichever of its splits the name does not hold."""
    return "-".join([name, *(split for split in entry.split if split not in name)])


def target_case(registry: Registry, name: str, *values: object, work: Sequence[Work] = ()) -> Any:
    """A `pytest.param` of the target's name and any further values, with the target's marks."""
    target = registry.targets[name]
    marks = target_marks(registry, target, work=work)
    return pytest.param(name, *values, id=case_id(name, target), marks=marks)


class Bench:
    """The `bench` fixture, which judges a case and gives it its line in the closing table."""

    def __init__(self, item: pytest.Item, registry: Registry) -> None:
        self.item = item
        self.registry = registry

    def floor(self, name: str) -> None:
        self.conclude(name, judge_floor(self.registry, self.registry.floors[name]))

    def target(self, name: str, figure: float | None = None) -> None:
        """Judge `figure`, or else the metric that the target names."""
        target = self.registry.targets[name]
        rows: Sequence[int] = ()
        if figure is None:
            measurement = measure(self.registry, target)
            figure, rows = measurement.figure, measurement.rows
        failure = TargetMissed if target.tolerates(figure) else pytest.fail.Exception
        self.conclude(name, judge_target(name, target, figure, rows), failure=failure)

    def cell(
        self,
        table: "PrintedTable",
        cell: "Cell",
        *,
        train: bool = False,
        done: "Trainings | None" = None,
    ) -> None:
        """Judge a table's cell from recorded runs or, with `train`, from a new training.

        Cells that are given the same `done` share their trainings.
        """
        from intentbench.jobs.papers.verdicts import cell_verdict, recorded_verdict

        if train:
            verdict = cell_verdict(table, cell, self._train(table, cell, done), fresh=True)
        else:
            verdict = recorded_verdict(table, cell)
        name = f"{cell.table} {cell.system} {cell.dataset}/{cell.train}/{cell.test}"
        self.conclude(name.removesuffix("/full").removesuffix("/full"), verdict)

    def claim(
        self,
        claim: "PrintedClaim",
        train: "Sequence[tuple[PrintedTable, Cell]]" = (),
        done: "Trainings | None" = None,
    ) -> None:
        """Judge a claim from new trainings of the cells in `train`, and the others' records."""
        from intentbench.render.text import wrapped

        trained = {cell: self._train(table, cell, done) for table, cell in train}
        verdict = claim.verdict(trained)
        outcome_of(self.item).note = wrapped(f"{claim.name}: {verdict.message}")
        self.conclude(f"claim {claim.name}", verdict)

    def _train(self, table: "PrintedTable", cell: "Cell", done: "Trainings | None") -> "Runs":
        from intentbench.jobs.papers.measuring import train_cell

        option = self.item.config.getoption
        return train_cell(table, cell, option("ib_seeds"), option("ib_record"), done)

    def table(self, table: "PrintedTable") -> None:
        """Judge whether the table can be checked, and say what in it is not."""
        from intentbench.jobs.papers.verdicts import table_verdict

        verdict = table_verdict(table)
        outcome_of(self.item).note = verdict.message
        self.conclude(f"table {table.name}", verdict)

    def conclude(self, name: str, verdict: Verdict, failure: Any = pytest.fail.Exception) -> None:
        """Put the case in the closing table, and fail it unless its verdict passes."""
        line = {
            "measured": verdict.measured,
            "expected": verdict.expected,
            "status": verdict.status,
        }
        vars(outcome_of(self.item)).update(line, name=name)
        # JUnit's XML shows these.
        properties = {"case": name, **line}.items()
        self.item.user_properties += [(f"intentbench_{key}", value) for key, value in properties]
        if verdict.known_miss:
            reason = f"measured {verdict.measured}, expected {verdict.expected}"
            self.item.add_marker(pytest.mark.xfail(reason=reason, raises=TargetMissed, strict=True))
            failure = TargetMissed
        if not verdict.passed:
            raise failure(verdict.message, pytrace=False)
