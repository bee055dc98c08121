"""What became of each test, for the files that a run writes."""

from collections.abc import Generator
from pathlib import Path

import pytest

from intentbench.core.verdict import Case
from intentbench.plugin.closing import COLUMNS, PROPERTY_PREFIX
from intentbench.plugin.selection import CASE_MARK, PROJECT_FILE

# Copied to a test's report, which is all that xdist's workers send back.
_MESSAGE = "intentbench_message"


class CaseLog:
    """Records each test's outcome by its id. `tests` has them all, and `cases` only ours."""

    def __init__(self) -> None:
        self.tests: dict[str, Case] = {}
        self.cases: dict[str, Case] = {}

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if call.excinfo:
            setattr(report, _MESSAGE, _explanation(call.excinfo.value))
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when != "call" and report.passed:
            return
        properties = dict(report.user_properties)
        name, measured, expected, status = (
            str(properties.get(PROPERTY_PREFIX + column, "")) for column in COLUMNS
        )
        self.tests[report.nodeid] = Case(
            name or report.nodeid.partition("::")[2],
            measured,
            expected,
            status if status and not report.failed else report.outcome,
            getattr(report, _MESSAGE, ""),
        )
        if CASE_MARK in report.keywords:
            self.cases[report.nodeid] = self.tests[report.nodeid]

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed and Path(report.nodeid).name == PROJECT_FILE:
            broken = Case(PROJECT_FILE, message=report.longreprtext)
            self.tests[report.nodeid] = self.cases[report.nodeid] = broken


def _explanation(error: BaseException) -> str:
    """A failure's message, if it was written for the user. A crash's text could quote a secret."""
    if isinstance(error, pytest.fail.Exception | pytest.skip.Exception):
        return str(error)
    return f"It raised {type(error).__name__}; pytest's output has the details."
