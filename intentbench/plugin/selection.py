"""Which cases a pytest run asks for, and why a run that asked for some ran none."""

import ast
import os
import re
from collections.abc import Callable, Collection, Iterator
from fnmatch import fnmatch
from pathlib import Path

import pytest

BENCHMARK_MARK = "benchmark"
CASE_MARK = "ib_case"
PROJECT_FILE = "intentbench.toml"
TIERS = ("quick", "standard", "full")
# pytest's name for each option that can leave a case out, and the flag that sets it.
FILTERS = {
    "keyword": "-k",
    "deselect": "--deselect",
    "ignore": "--ignore",
    "ignore_glob": "--ignore-glob",
}
_TIERS_FOUND = "intentbench_tiers"
# An operator, or a marker's name with its optional `(key=value)` arguments.
_NAME = r"[\w:+\-.\[\]\\/]"
_WORD = re.compile(
    rf"""(?:and|or|not)(?!{_NAME})|({_NAME}+)(?:\s*\((?:"[^"]*"|'[^']*'|[^"')])*\))?"""
)


def wants_benchmarks(config: pytest.Config) -> bool:
    """Whether `-m` asks for them by name. Plain `pytest`, or `-m "not slow"`, trains nothing."""
    return asks_for(config.getoption("markexpr"), BENCHMARK_MARK, [CASE_MARK])


def tier_of(item: pytest.Item) -> str:
    mark = item.get_closest_marker(CASE_MARK)
    return str(mark.kwargs.get("tier", TIERS[0])) if mark else TIERS[0]


def deselect_unwanted(config: pytest.Config, items: list[pytest.Item]) -> None:
    """Drop the cases above the chosen tier, and all cases unless they were asked for."""
    asked = wants_benchmarks(config) or config.args_source is pytest.Config.ArgsSource.ARGS
    tiers = TIERS[: TIERS.index(config.getoption("ib_tier")) + 1] if asked else ()
    keep_only(
        config, items, lambda item: not item.get_closest_marker(CASE_MARK) or tier_of(item) in tiers
    )


def keep_only(
    config: pytest.Config, items: list[pytest.Item], is_wanted: Callable[[pytest.Item], bool]
) -> None:
    if dropped := [item for item in items if not is_wanted(item)]:
        config.hook.pytest_deselected(items=dropped)
        items[:] = filter(is_wanted, items)


def asks_for(expression: str, marker: str, companions: Collection[str] = ()) -> bool:
    """Whether `expression` names `marker` and would select some test that has it.

    `companions` are the markers that every such test also has. pytest has no public parser for
    `-m`. This one only decides whether to look for cases, and pytest then applies `-m` to each.
    """

    def as_python(word: re.Match[str]) -> str:
        if word[1] is None:
            return f" {word[0]} "
        return " marker " if word[1] == marker else f" {word[1] in companions} "

    try:
        tree = ast.parse(f"({_WORD.sub(as_python, expression)})", mode="eval").body
    except SyntaxError:
        return False  # pytest reports it.
    is_named = any(isinstance(node, ast.Name) for node in ast.walk(tree))
    # `marker and slow` is false of a plain test, but a conftest.py may add `slow` to it.
    return is_named and (_holds(tree) or _favours(tree))


def _holds(node: ast.expr) -> bool:
    """Whether it is true of a test that has just the marker and its companions."""
    match node:
        case ast.BoolOp(operator, parts):
            return (all if isinstance(operator, ast.And) else any)(map(_holds, parts))
        case ast.UnaryOp(_, operand):
            return not _holds(operand)
        case ast.Constant(value):
            return bool(value)
    return isinstance(node, ast.Name)


def _favours(node: ast.expr, *, negated: bool = False) -> bool:
    """Whether the marker appears somewhere without being negated."""
    match node:
        case ast.BoolOp(_, parts):
            return any(_favours(part, negated=negated) for part in parts)
        case ast.UnaryOp(_, operand):
            return _favours(operand, negated=not negated)
    return isinstance(node, ast.Name) and not negated


class EmptyRun:
    """Says why a run that asked for benchmarks ran none of ours."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._tiers: set[str] = set()
        self._uncollected: list[str] = []
        self._ran_a_case = False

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

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._ran_a_case |= CASE_MARK in report.keywords

    def pytest_terminal_summary(
        self, terminalreporter: "pytest.TerminalReporter", exitstatus: int
    ) -> None:
        if self._ran_a_case or not wants_benchmarks(self._config):
            return
        missed = [
            f"pytest did not look at {path}. To run it: pytest -m {BENCHMARK_MARK} {path}"
            for path in ([] if self._tiers else self._projects_out_of_sight())
        ]
        if exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
            reasons = [*self._filters(), *missed] if missed else list(self._reasons())
        elif missed:
            reasons = missed
        elif self._uncollected and self._tiers:
            reasons = [
                f"pytest stopped because it could not collect {self._uncollected[0]}. To run the "
                "gates without your tests and their settings: intentbench gate"
            ]
        else:
            return
        terminalreporter.section("intentbench")
        terminalreporter.write_line("\n".join(["No gate or benchmark was run.", *reasons]))

    def _projects_out_of_sight(self) -> Iterator[Path]:
        """The project files below the working folder that `testpaths` or the arguments omit."""
        here, unsearched = self._config.invocation_params.dir, self._config.getini("norecursedirs")
        searched = [(here / each.partition("::")[0]).resolve() for each in self._config.args]
        for folder, inner, files in os.walk(here):
            inner[:] = sorted(n for n in inner if not any(fnmatch(n, each) for each in unsearched))
            path = Path(folder, PROJECT_FILE)
            if PROJECT_FILE in files and not any(map(path.resolve().is_relative_to, searched)):
                yield path.relative_to(here)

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
