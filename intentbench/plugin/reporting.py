"""The option `--ib-report`, which writes an HTML page on a pytest run's gates and cases."""

from collections.abc import Generator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pytest

from intentbench.core.errors import InputError, IntentbenchError
from intentbench.plugin.log import CaseLog

if TYPE_CHECKING:
    from intentbench.jobs.gate.bot import Bot
    from intentbench.jobs.gate.judging import GateVerdict
    from intentbench.plugin.cases import Bench

# Plain data, left on a case and copied to its report, which is all that xdist's workers send back.
_SECTIONS = pytest.StashKey[list[dict[str, Any]]]()
_SECTIONS_ATTRIBUTE = "intentbench_sections"


def keep_for_report(bench: "Bench", bot: "Bot", verdict: "GateVerdict") -> None:
    """Make a gate's sections of the page where it ran, so that the bot is not asked twice."""
    if bench.item.config.getoption("ib_report"):
        from intentbench.jobs.report.api import judged_gate_sections

        sections = judged_gate_sections(bot, verdict, bench.registry)
        bench.item.stash[_SECTIONS] = [vars(replace(each, charts=())) for each in sections]


class HtmlReport:
    """A pytest plugin that gathers the gates' sections, and writes the page when the run ends."""

    def __init__(self, config: pytest.Config, log: CaseLog) -> None:
        from intentbench.jobs.report.page import page_output
        from intentbench.plugin.inputs import run_inputs

        path = config.invocation_params.dir / config.getoption("ib_report")
        try:
            self._page = page_output(path, reads=run_inputs(config, path))
        except InputError as error:
            raise pytest.UsageError(f"--ib-report: {error}") from None
        self._log = log
        self._gates: dict[str, list[dict[str, Any]]] = {}
        self._outcome = ""

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if call.when == "call" and _SECTIONS in item.stash:
            setattr(report, _SECTIONS_ATTRIBUTE, item.stash[_SECTIONS])
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if sections := getattr(report, _SECTIONS_ATTRIBUTE, None):
            self._gates[report.nodeid] = sections

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        if hasattr(session.config, "workerinput"):
            return
        try:
            self._write(stopped=exitstatus == pytest.ExitCode.INTERRUPTED)
            self._outcome = f"Wrote {self._page.path}"
        except IntentbenchError as error:
            self._outcome = f"Error: {error}"
            session.exitstatus = error.exit_status

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        terminalreporter.section("intentbench report")
        terminalreporter.write_line(self._outcome)

    def _write(self, *, stopped: bool) -> None:
        from intentbench.jobs.report.page import Section, fill, page_text
        from intentbench.jobs.report.papers import papers_section
        from intentbench.registry.loading import bundled_registry

        gates = {name: [Section(**each) for each in own] for name, own in self._gates.items()}
        failed = {name for name, (verdict, *_) in gates.items() if verdict.tone == "failed"}
        order = sorted(gates, key=lambda name: (name not in failed, name))
        sections = [section for name in order for section in gates[name]]
        # A failed gate's own section says why it failed.
        cases = [
            replace(case, message="") if name in failed else case
            for name, case in self._log.cases.items()
        ]
        explained = {name for name, case in self._log.cases.items() if not case.failed} | failed
        if stopped or not cases or self._log.cases.keys() - (explained & gates.keys()):
            # After the failed gates, whose sections are what the reader came for.
            position = sum(len(gates[name]) for name in failed)
            listing = fill("cases.html", "cases", "Cases", cases=cases, stopped=stopped)
            sections.insert(position, listing)
        registry = bundled_registry()
        if any(case.name.partition(" ")[0] in registry.tables for case in cases):
            sections.append(papers_section(registry))
        self._page.write_text(page_text(sections))
