"""Collects a project's `intentbench.toml` as a test file."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pytest

from intentbench.api.gates import open_gate, run_gate
from intentbench.errors import InputError, IntentbenchError
from intentbench.plugin.cases import Bench, case_id, case_marks, floor_marks, target_marks
from intentbench.plugin.outcomes import MARKDOWN, MISCONFIGURED, OUTCOME, TEXT
from intentbench.plugin.reporting import keep_for_report
from intentbench.registry.catalogue import Registry
from intentbench.registry.loading import load_registry
from intentbench.tables.gates import error_markdown, gate_markdown, gate_text
from intentbench.verdicts.gate.bot import Bot
from intentbench.verdicts.verdict import Verdict


class ProjectCase(pytest.Item):
    def __init__(
        self, *, registry: Registry, judge: Callable[[Bench], None], **arguments: Any
    ) -> None:
        super().__init__(**arguments)
        self._bench = Bench(self, registry)
        self._judge = judge

    def runtest(self) -> None:
        try:
            self._judge(self._bench)
        except IntentbenchError as error:
            self.stash[OUTCOME] = {MARKDOWN: error_markdown(self.name, str(error))}
            if isinstance(error, InputError):
                self.stash[OUTCOME][MISCONFIGURED] = str(error)
            raise

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if isinstance(excinfo.value, pytest.fail.Exception):
            return str(excinfo.value)
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


def judge_gate(bench: Bench, bot: Bot) -> None:
    verdict = run_gate(bot, update=bench.item.config.getoption("ib_update"))
    text = gate_text(verdict)
    bench.item.stash[OUTCOME] = {TEXT: text, MARKDOWN: gate_markdown(verdict)}
    keep_for_report(bench, bot, verdict)
    accuracy = verdict.metrics["accuracy"]
    measured = "-" if accuracy is None else f"{100 * accuracy:.2f}"
    status = "updated" if verdict.updated else ""
    bench.conclude(f"gate {bot.name}", Verdict(verdict.passed, text, measured, "no drop", status))


class ProjectFile(pytest.File):
    """A broken entry is a collection error, so pytest exits with 2."""

    def collect(self) -> Iterator[pytest.Item]:
        try:
            yield from self._cases(load_registry(self.path))
        except IntentbenchError as error:
            raise self.CollectError(str(error)) from error

    def _cases(self, registry: Registry) -> Iterator[pytest.Item]:
        for name, floor in registry.floors.items():
            if floor.file == self.path:
                marks = floor_marks(registry, floor, own=True)
                judge = partial(Bench.floor, name=name)
                yield self._case(f"floor[{case_id(name, floor)}]", registry, judge, marks)
        for name, target in registry.targets.items():
            if target.file == self.path and target.split:
                marks = target_marks(registry, target, own=True)
                judge = partial(Bench.target, name=name)
                yield self._case(f"target[{case_id(name, target)}]", registry, judge, marks)
        for name in registry.gates:
            bot = open_gate(name, registry)
            planned = bot.trainings() if self.config.getoption("ib_dry_run") else ()
            marks = case_marks(own=True, uncached=planned)
            yield self._case(f"gate[{name}]", registry, partial(judge_gate, bot=bot), marks)

    def _case(
        self,
        name: str,
        registry: Registry,
        judge: Callable[[Bench], None],
        marks: list[pytest.MarkDecorator],
    ) -> pytest.Item:
        case = ProjectCase.from_parent(self, name=name, registry=registry, judge=judge)
        for mark in marks:
            case.add_marker(mark)
        return case
