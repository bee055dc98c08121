"""What a project's own cases add to a run: its exit status, and the gates' summaries."""

from collections.abc import Generator
from pathlib import Path

import pytest

from intentbench.core.errors import InputError, IntentbenchError
from intentbench.plugin.selection import PROJECT_FILE

# Left on a case, and copied to its report, which is all that xdist's workers send back.
OUTCOME = pytest.StashKey[dict[str, str]]()
TEXT, MARKDOWN, MISCONFIGURED = "text", "markdown", "misconfigured"
_ATTRIBUTE = "intentbench_outcome"


class ProjectOutcomes:
    """Gathers the gates' summaries, and exits with 2 if the project is misconfigured."""

    def __init__(self) -> None:
        self._passed: dict[str, str] = {}
        self._markdown: dict[str, str] = {}
        self._misconfigured = False
        self._problems: list[str] = []

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if OUTCOME in item.stash:
            setattr(report, _ATTRIBUTE, item.stash[OUTCOME])
            del item.stash[OUTCOME]
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        outcome = getattr(report, _ATTRIBUTE, {})
        self._misconfigured |= MISCONFIGURED in outcome
        if MARKDOWN in outcome:
            self._markdown[report.nodeid] = outcome[MARKDOWN]
        if TEXT in outcome and report.passed:
            self._passed[report.nodeid] = outcome[TEXT]

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed and Path(report.nodeid).name == PROJECT_FILE:
            from intentbench.jobs.gate.wording import error_markdown

            self._misconfigured = True
            self._markdown[report.nodeid] = error_markdown(PROJECT_FILE, report.longreprtext)

    # First, so that a shard's file has the final exit status.
    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        config = session.config
        if hasattr(config, "workerinput"):
            return
        if (path := config.getoption("ib_summary")) and not config.getoption("ib_dry_run"):
            from intentbench.data.outputs import Output
            from intentbench.plugin.inputs import run_inputs

            sections = [text for _, text in sorted(self._markdown.items())] or ["No gate was run."]
            try:
                file = config.invocation_params.dir / path
                Output(file, reads=run_inputs(config, file)).sparing_data().write_text(
                    "\n\n".join(sections) + "\n"
                )
            except IntentbenchError as error:
                self._problems.append(f"Error: {error}")
        if self._misconfigured or self._problems:
            session.exitstatus = InputError.exit_status

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        """Print the notes and warnings of the gates that passed. pytest prints the failures."""
        if sections := [*(text for _, text in sorted(self._passed.items())), *self._problems]:
            terminalreporter.section("intentbench gates")
            terminalreporter.write_line("\n\n".join(sections))
