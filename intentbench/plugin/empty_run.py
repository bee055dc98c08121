"""Says why a run that asked for benchmarks ran none."""

from collections.abc import Iterator
from pathlib import Path

import pytest

from intentbench.plugin.selection import (
    BENCHMARK_MARK,
    CASE_MARK,
    PROJECT_FILE,
    TIERS,
    tier_of,
    wants_benchmarks,
)

# pytest's name for each option that can leave a case out, and the flag that sets it.
FILTERS = {
    "keyword": "-k",
    "deselect": "--deselect",
    "ignore": "--ignore",
    "ignore_glob": "--ignore-glob",
}
RUN_ALONE = f"pytest -m benchmark {PROJECT_FILE} -c {PROJECT_FILE} --noconftest"
_TIERS_FOUND = "intentbench_tiers"


class EmptyRun:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._tiers: set[str] = set()
        self._uncollected: list[str] = []
        self._ran = False

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if item.get_closest_marker(CASE_MARK):
            self._tiers.add(tier_of(item))
            getattr(self._config, "workeroutput", {})[_TIERS_FOUND] = sorted(self._tiers)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: object) -> None:
        """Under xdist, only the workers collect."""
        self._tiers.update(getattr(node, "workeroutput", {}).get(_TIERS_FOUND, ()))

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed and Path(report.nodeid).name != PROJECT_FILE:
            self._uncollected.append(report.nodeid)

    def pytest_runtest_logreport(self) -> None:
        self._ran = True

    def pytest_terminal_summary(
        self, terminalreporter: "pytest.TerminalReporter", exitstatus: int
    ) -> None:
        if self._ran or not wants_benchmarks(self._config):
            return
        if exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
            reasons = list(self._reasons())
        elif self._uncollected and self._tiers:
            reasons = [
                f"pytest stopped because it could not collect {self._uncollected[0]}. To run the "
                f"gates without your tests and their settings: {RUN_ALONE}"
            ]
        else:
            return
        terminalreporter.section("intentbench")
        terminalreporter.write_line("\n".join(["No gate or benchmark was run.", *reasons]))

    def _reasons(self) -> Iterator[str]:
        from intentbench.registry.loading import find_project_file

        project = find_project_file(self._config.invocation_params.dir)
        if not self._tiers and project is None and not self._config.getoption("lf", False):
            yield f"There is no {PROJECT_FILE} here. `intentbench init DATA` writes one."
        elif filters := list(self._filters()):
            yield from filters
        elif not self._tiers:
            yield f"{project} has no gate, floor or target. `intentbench init DATA` adds a gate."
        else:
            yield "A conftest.py or another plugin deselected every case."

    def _filters(self) -> Iterator[str]:
        """Each thing that narrowed the run. pytest does not say which of them dropped a case."""
        option = self._config.getoption
        if option("lf", False):
            yield "--lf keeps only the tests that failed last time. Run without it."
        for name, flag in FILTERS.items():
            if value := option(name, None):
                shown = value if isinstance(value, str) else " ".join(map(str, value))
                yield f'The run was narrowed by {flag} "{shown}". Change it, or run without it.'
        if self._tiers and option("markexpr").strip() != BENCHMARK_MARK:
            yield f'The run was narrowed by -m "{option("markexpr")}". Try -m {BENCHMARK_MARK}.'
        costlier = TIERS[TIERS.index(option("ib_tier")) + 1 :]
        if needed := [tier for tier in costlier if tier in self._tiers]:
            yield f"Some cases are in a costlier tier. Add --ib-tier {needed[-1]} to run them."
        if not self._tiers and self._config.args_source is pytest.Config.ArgsSource.ARGS:
            paths = " ".join(self._config.args)
            yield f"No case was found in {paths}. Name no path, or the path of {PROJECT_FILE}."
