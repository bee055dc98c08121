"""`--ib-report`: a page of the run's gates and cases."""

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
_SECTION = pytest.StashKey[dict[str, Any]]()
_SECTION_ATTRIBUTE = "intentbench_section"


def keep_for_report(bench: "Bench", bot: "Bot", verdict: "GateVerdict") -> None:
    """The section is made where the gate ran, so that the bot is not asked twice."""
    if bench.item.config.getoption("ib_report"):
        from intentbench.jobs.report.api import gate_section

        section = gate_section(bot, verdict, bench.registry)
        bench.item.stash[_SECTION] = vars(replace(section, charts=()))


class HtmlReport:
    def __init__(self, config: pytest.Config, log: CaseLog) -> None:
        from intentbench.jobs.report.page import page_output
        from intentbench.plugin.inputs import run_inputs

        path = config.invocation_params.dir / config.getoption("ib_report")
        try:
            self._page = page_output(path, reads=run_inputs(config, path))
        except InputError as error:
            raise pytest.UsageError(f"--ib-report: {error}") from None
        self._log = log
        self._gates: dict[str, dict[str, Any]] = {}
        self._outcome = ""

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if call.when == "call" and _SECTION in item.stash:
            setattr(report, _SECTION_ATTRIBUTE, item.stash[_SECTION])
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if section := getattr(report, _SECTION_ATTRIBUTE, None):
            self._gates[report.nodeid] = section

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

        # A gate's own section says why it failed.
        cases = [
            replace(case, message="") if name in self._gates else case
            for name, case in self._log.cases.items()
        ]
        sections = [Section(**fields) for _, fields in sorted(self._gates.items())]
        # A lone gate's verdict is the whole run's.
        if stopped or not len(cases) == len(sections) == 1:
            sections.insert(0, fill("cases.html", "cases", "Cases", cases=cases, stopped=stopped))
        registry = bundled_registry()
        if any(case.name.partition(" ")[0] in registry.tables for case in cases):
            sections.append(papers_section(registry))
        self._page.write_text(page_text(sections))
