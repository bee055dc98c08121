"""Collects a project's `intentbench.toml` as a test file."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import pytest

from intentbench.core.errors import InputError, IntentbenchError
from intentbench.core.verdict import Verdict
from intentbench.jobs.gate.api import OpenGate
from intentbench.jobs.gate.project import Project
from intentbench.jobs.gate.text import error_markdown, gate_markdown, gate_text
from intentbench.jobs.papers.cells import Check, PrintedTable, project_check
from intentbench.jobs.papers.claims import PrintedClaim
from intentbench.jobs.papers.measuring import Trainings
from intentbench.jobs.papers.verdicts import faults, too_costly
from intentbench.plugin.cases import Bench, case_id, case_marks, floor_marks, target_marks
from intentbench.plugin.outcomes import outcome_of
from intentbench.plugin.work import Work
from intentbench.registry.catalogue import Registry
from intentbench.registry.loading import load_registry


class ProjectCase(pytest.Item):
    """A floor, target, table or gate of the project."""

    def __init__(self, *, registry: Registry, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._bench = Bench(self, registry)

    @contextmanager
    def _summarising(self, misconfiguration: type[IntentbenchError]) -> Iterator[None]:
        """Add any error to the Markdown summary.

        A `misconfiguration` also makes pytest exit with 2.
        """
        try:
            yield
        except IntentbenchError as error:
            outcome = outcome_of(self)
            outcome.markdown = error_markdown(self.name, str(error))
            outcome.misconfigured = isinstance(error, misconfiguration)
            raise

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if isinstance(excinfo.value, pytest.fail.Exception):
            return str(excinfo.value)
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


class GoalCase(ProjectCase):
    """A floor, a target, a table or one of its cells."""

    def __init__(self, *, judge: Callable[[Bench], None], **arguments: Any) -> None:
        super().__init__(**arguments)
        self._judge = judge

    def runtest(self) -> None:
        outcome_of(self).project = str(self.path)
        with self._summarising(InputError):
            self._judge(self._bench)


class GateCase(ProjectCase):
    """A gate. Its data is read when it runs, so a gate that is not selected costs nothing."""

    def __init__(self, *, project: Project, gate: str, **arguments: Any) -> None:
        super().__init__(registry=project.registry, **arguments)
        self._project, self._gate = project, gate

    def open(self) -> OpenGate:
        with self._summarising(IntentbenchError):
            update = self.config.getoption("ib_update")
            return OpenGate.read(self._project, self._gate, update=update)

    def runtest(self) -> None:
        opened, quote = self.open(), self.config.getoption("ib_show_text")
        with self._summarising(InputError):
            verdict = opened.run()
        self.user_properties += [("intentbench_warning", each) for each in verdict.warnings]
        text, outcome = gate_text(verdict, quote=quote), outcome_of(self)
        outcome.note, outcome.markdown = text, gate_markdown(verdict, quote=quote)
        if self.config.getoption("ib_report"):
            from intentbench.jobs.report.gate import judged_gate_sections

            # Made where the gate ran, so that the bot is not asked twice.
            sections = judged_gate_sections(opened, verdict)
            outcome.sections = [vars(each) | {"charts": ()} for each in sections]
        accuracy = verdict.metrics.get("accuracy")
        measured = "-" if accuracy is None else f"{100 * accuracy:.2f}"
        status = "updated" if verdict.updated else "accepted" if verdict.accepted else ""
        judged = Verdict(verdict.passed, text, measured, "no drop", status)
        self._bench.conclude(f"gate {self._gate}", judged)


class ProjectFile(pytest.File):
    """An `intentbench.toml` as a pytest file. A broken entry fails collection, with status 2."""

    def collect(self) -> Iterator[pytest.Item]:
        try:
            yield from self._cases(load_registry(self.path))
        except IntentbenchError as error:
            raise self.CollectError(str(error)) from error

    def _cases(self, registry: Registry) -> Iterator[pytest.Item]:
        for name, floor in registry.floors.items():
            if floor.file == self.path:
                marks = floor_marks(registry, floor, own=True)
                title, judge = f"floor[{case_id(name, floor)}]", partial(Bench.floor, name=name)
                yield self._case(GoalCase, marks, name=title, registry=registry, judge=judge)
        for name, target in registry.targets.items():
            if target.file == self.path and target.split:
                marks = target_marks(registry, target, own=True)
                title, judge = f"target[{case_id(name, target)}]", partial(Bench.target, name=name)
                yield self._case(GoalCase, marks, name=title, registry=registry, judge=judge)
        # A user's own model is not cached, so the cells of one run share its trainings here.
        done: Trainings = {}
        for name, table in registry.tables.items():
            if table.file == self.path:
                yield from self._table_cases(PrintedTable(registry, name), done)
        for name, claim in registry.claims.items():
            if claim.file == self.path:
                yield self._claim_case(registry, PrintedClaim(registry, name), done)
        project = Project.open(registry, self.config.getoption("ib_against"), self.path)
        for name in project.names:
            marks = case_marks(own=True)
            yield self._case(GateCase, marks, name=f"gate[{name}]", project=project, gate=name)

    def _table_cases(self, table: PrintedTable, done: Trainings) -> Iterator[pytest.Item]:
        """All are in the quick tier, so that a cell which is too costly fails and is not lost."""
        case = partial(self._case, GoalCase, registry=table.registry)
        judge = partial(Bench.table, table=table)
        yield case(case_marks(own=True), name=f"table[{table.name}]", judge=judge)
        for cell in () if faults(table) else table.cells:
            check = project_check(table, cell, self.config.getoption("ib_tier"))
            trains = check is Check.TRAINED
            if check is Check.TOO_COSTLY:
                judge = partial(Bench.conclude, name=cell.name, verdict=too_costly(table, cell))
            else:
                judge = partial(Bench.cell, table=table, cell=cell, train=trains, done=done)
            if check:
                marks = case_marks(own=True, work=Work.of_cell(table, cell) if trains else ())
                yield case(marks, name=f"cell[{cell.name}]", judge=judge)

    def _claim_case(self, registry: Registry, claim: PrintedClaim, done: Trainings) -> pytest.Item:
        """Its cells are measured as their own cases measure them."""
        tier = self.config.getoption("ib_tier")
        train = [
            (table, cell)
            for table, cell in claim.cells.values()
            if not faults(table) and project_check(table, cell, tier) is Check.TRAINED
        ]
        marks = case_marks(own=True, work=[work for each in train for work in Work.of_cell(*each)])
        title = f"claim[{claim.name}]"
        judge = partial(Bench.claim, claim=claim, train=train, done=done)
        return self._case(GoalCase, marks, name=title, registry=registry, judge=judge)

    def _case(
        self, kind: type[ProjectCase], marks: list[pytest.MarkDecorator], **arguments: Any
    ) -> pytest.Item:
        case = kind.from_parent(self, **arguments)
        for mark in marks:
            case.add_marker(mark)
        return case
