"""The table that closes a benchmark run."""

from collections import Counter

import pytest

from intentbench.plugin.selection import CASE_MARK

COLUMNS = ("case", "measured", "expected", "status")
PROPERTY_PREFIX = "intentbench_"
# The property of a case that passed, and has something to say under the table.
NOTE = PROPERTY_PREFIX + "note"


class ClosingTable:
    """Prints a line for each case, and then how many cases have each status.

    It reads the reports' properties, which also come from xdist's workers and go to JUnit.
    """

    def __init__(self) -> None:
        self._rows: list[list[str]] = []
        self._notes: list[str] = []
        self._unavailable: list[str] = []
        self._counts = Counter[str]()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when != "call":
            return
        properties = dict(report.user_properties)
        if NOTE in properties:
            self._notes.append(str(properties[NOTE]))
        if PROPERTY_PREFIX + "case" in properties:
            row = [str(properties[PROPERTY_PREFIX + column]) for column in COLUMNS]
            status = row[-1] or "passed"
            if report.failed:
                status = f"FAILED ({row[-1]})" if row[-1] else "FAILED"
            self._rows.append([*row[:-1], status])
            self._counts[status] += 1
        elif CASE_MARK in report.keywords and report.failed:
            self._counts["FAILED"] += 1
        elif CASE_MARK in report.keywords and isinstance(report.longrepr, tuple):
            self._unavailable.append(report.longrepr[2].removeprefix("Skipped: "))
            self._counts["skipped"] += 1

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        lines = []
        if self._rows:
            from intentbench.render.tables import cases_table

            lines.append(cases_table(sorted(self._rows)))
        lines += [f"\n{note}" for note in sorted(self._notes)]
        if self._unavailable:
            # One reason for each missing thing; the rest of a reason names the file.
            reasons = {reason.partition(". ")[0]: reason for reason in self._unavailable}
            lines += [f"\n{len(self._unavailable)} cases were skipped:", *reasons.values()]
        if self._counts.total() > 1:
            counts = (f"{count:,} {status}" for status, count in self._counts.most_common())
            lines.append(f"\nCases by status: {', '.join(counts)}.")
        if lines:
            terminalreporter.section("intentbench")
            terminalreporter.write_line("\n".join(lines))
