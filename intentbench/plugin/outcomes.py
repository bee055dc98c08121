"""What became of each case, gathered from xdist's workers too, and the table that closes a run."""

from collections import Counter
from collections.abc import Generator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pytest

from intentbench.core.errors import InputError
from intentbench.plugin.selection import CASE_MARK, PROJECT_FILE


@dataclass
class Outcome:
    """All that a case leaves for the end of the run.

    It is plain data, since it travels on the case's report, which is all that a worker sends back.
    """

    # Its line in the closing table. A case that reached no verdict has no name, and no line.
    name: str = ""
    measured: str = ""
    expected: str = ""
    status: str = ""
    # What to print under the table if it passed. pytest prints the failures.
    note: str = ""
    # Its parts of the files that `--ib-summary` and `--ib-report` write.
    markdown: str = ""
    sections: list[dict[str, Any]] = field(default_factory=list)
    # The project's file, if the case is one of its goals and not a bundled one.
    project: str = ""
    # Whether the project's files are at fault, so that pytest should exit with 2.
    misconfigured: bool = False
    # pytest's own word for how it ended, and why it failed or was skipped.
    result: str = "failed"
    message: str = ""


_OUTCOME = pytest.StashKey[Outcome]()
_ON_REPORT = "intentbench_outcome"


def outcome_of(item: pytest.Item) -> Outcome:
    """The outcome that a running case fills in."""
    return item.stash.setdefault(_OUTCOME, Outcome())


class Outcomes:
    """Gathers the outcomes by test id: ours in `cases` and, on request, all others in `others`."""

    def __init__(self, *, with_others: bool) -> None:
        self._with_others = with_others
        self.cases: dict[str, Outcome] = {}
        self.others: dict[str, Outcome] = {}

    def _is_wanted(self, report: pytest.TestReport) -> bool:
        is_final = report.when == "call" or not report.passed
        return is_final and (self._with_others or CASE_MARK in report.keywords)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if self._is_wanted(report):
            message = _explanation(call.excinfo.value) if call.excinfo else ""
            setattr(report, _ON_REPORT, vars(outcome_of(item)) | {"message": message})
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self._is_wanted(report):
            outcome = Outcome(**getattr(report, _ON_REPORT, {}) | {"result": report.outcome})
            (self.cases if CASE_MARK in report.keywords else self.others)[report.nodeid] = outcome

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed and Path(report.nodeid).name == PROJECT_FILE:
            from intentbench.jobs.gate.text import error_markdown

            problem = report.longreprtext
            self.cases[report.nodeid] = Outcome(
                markdown=error_markdown(PROJECT_FILE, problem), misconfigured=True, message=problem
            )

    # First, so that a shard's file has the final exit status.
    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if any(each.misconfigured for each in self.cases.values()):
            session.exitstatus = InputError.exit_status

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        if parts := _closing([each for _, each in sorted(self.cases.items())]):
            terminalreporter.section("intentbench")
            terminalreporter.write_line("\n\n".join(parts))


def _explanation(error: BaseException) -> str:
    """A failure's message, if it was written for the user. A crash's text could quote a secret."""
    if isinstance(error, pytest.fail.Exception | pytest.skip.Exception):
        return str(error)
    return f"It raised {type(error).__name__}; pytest's output has the details."


def _closing(cases: list[Outcome]) -> list[str]:
    """A line for each case, their notes, why some were skipped, and how many have each status."""
    parts = []
    if rows := [[c.name, c.measured, c.expected, _shown_status(c)] for c in cases if c.name]:
        from intentbench.render.tables import cases_table

        parts.append(cases_table(sorted(rows)))
    parts += [each.note for each in cases if each.note and each.result != "failed"]
    if skipped := [each.message for each in cases if each.result == "skipped" and not each.name]:
        parts.append("\n".join([f"{len(skipped)} cases were skipped:", *one_of_each(skipped)]))
    if len(cases) > 1:
        counts = Counter(map(_shown_status, cases)).most_common()
        parts.append(f"Cases by status: {', '.join(f'{n:,} {status}' for status, n in counts)}.")
    return parts


def _shown_status(case: Outcome) -> str:
    if case.result == "failed":
        return f"FAILED ({case.status})" if case.status else "FAILED"
    return case.status or case.result


def one_of_each(reasons: list[str]) -> list[str]:
    """One reason for each missing thing. Its first sentence names it, and the rest a file."""
    return list({reason.partition(". ")[0]: reason for reason in reasons}.values())
