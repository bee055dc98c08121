"""The files that a pytest run writes: the gates' summary, the HTML page and a shard's results."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

import pytest

from intentbench.core.errors import InputError, IntentbenchError
from intentbench.data.outputs import Output
from intentbench.engine.recorded_runs import own_runs
from intentbench.engine.resolving import project_inputs
from intentbench.jobs.gate.text import is_summary, summary
from intentbench.jobs.shards import Case, ShardResult
from intentbench.plugin.outcomes import Outcome, Outcomes
from intentbench.plugin.work import Shard
from intentbench.registry.loading import bundled_registry, find_project_file, load_registry


class RunFiles:
    """Writes each file that the options ask for, when the run ends."""

    def __init__(self, config: pytest.Config, outcomes: Outcomes, shard: Shard | None) -> None:
        self._config, self._outcomes = config, outcomes
        self._folder = config.invocation_params.dir
        self._interrupted = False
        self._said: list[str] = []
        self._writers: list[Callable[[pytest.Session], str]] = []
        if markdown := config.getoption("ib_summary"):
            self._writers.append(partial(self._write_summary, self._folder / markdown))
        if page := config.getoption("ib_report"):
            self._writers.append(partial(self._write_page, self._open_page(self._folder / page)))
        # Last, so that it holds the final exit status.
        if shard:
            self._writers.append(partial(self._write_shard, shard))

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        self._interrupted = exitstatus == pytest.ExitCode.INTERRUPTED
        for write in self._writers:
            try:
                self._said.append(write(session))
            except IntentbenchError as error:
                self._said.append(f"Error: {error}")
                session.exitstatus = error.exit_status

    @pytest.hookimpl(trylast=True)
    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        terminalreporter.section("intentbench files")
        terminalreporter.write_line("\n".join(self._said))

    def _write_summary(self, path: Path, _: pytest.Session) -> str:
        parts = [each.markdown for _, each in sorted(self._outcomes.cases.items())]
        text = summary(filter(None, parts))
        Output(path, reads=self._inputs(), is_earlier=is_summary).write_text(text)
        return f"Wrote {path}"

    def _open_page(self, path: Path) -> Output:
        from intentbench.jobs.report.page import page_output

        try:
            return page_output(path, reads=self._inputs())
        except InputError as error:
            raise pytest.UsageError(f"--ib-report: {error}") from None

    def _write_page(self, page: Output, _: pytest.Session) -> str:
        """The failed gates, the list of cases unless the gates say it all, and the other gates."""
        from intentbench.jobs.report.page import Section, fill, page_text
        from intentbench.jobs.report.papers import papers_section

        failed, others, cases = list[Section](), list[Section](), []
        outcomes = dict(sorted(self._outcomes.cases.items()))
        needs_listing = self._interrupted or not outcomes
        for outcome, case in zip(outcomes.values(), _as_cases(outcomes), strict=True):
            own = [Section(**each) for each in outcome.sections]
            if own and own[0].tone == "failed":
                failed += own
                # Its own section says why it failed.
                cases.append(case.model_copy(update={"message": ""}))
            else:
                others += own
                cases.append(case)
                needs_listing |= case.failed or not own
        if needs_listing:
            stopped = self._interrupted
            failed.append(fill("cases.html", "cases", "Cases", cases=cases, stopped=stopped))
        for number, project in enumerate(sorted({each.project for each in outcomes.values()}), 1):
            registry = load_registry(project) if project else bundled_registry()
            names = [
                each.name.split(" ")[0] for each in outcomes.values() if each.project == project
            ]
            if papers := {name.partition("/")[0] for name in names if name in registry.tables}:
                others.append(papers_section(registry, papers, f"papers-{number}"))
        page.write_text(page_text(failed + others))
        return f"Wrote {page.path}"

    def _write_shard(self, shard: Shard, session: pytest.Session) -> str:
        never_run = {test: Outcome(test, message="It was not run.") for test in shard.tests}
        result = ShardResult(
            number=shard.number,
            count=shard.count,
            selection=shard.selection,
            exit_status=int(session.exitstatus),
            cases=_as_cases(never_run | self._outcomes.others | self._outcomes.cases),
            runs=list(own_runs()),
        )
        output = Output(self._folder / result.file_name, reads=(), is_earlier=ShardResult.is_in)
        output.write_text(result.text())
        return f"Wrote {result.file_name}, for `intentbench merge`."

    def _inputs(self) -> Iterator[Path]:
        """The files of the nearest project, and of any that pytest's arguments point to."""
        named = [self._folder / argument.partition("::")[0] for argument in self._config.args]
        yield from filter(Path.is_file, named)
        folders = {each if each.is_dir() else each.parent for each in [self._folder, *named]}
        for project in filter(None, set(map(find_project_file, folders))):
            # A broken project's data is unknown, but is no earlier output either.
            with suppress(InputError):
                yield from project_inputs(load_registry(project))


def _as_cases(outcomes: Mapping[str, Outcome]) -> list[Case]:
    return [
        Case(
            name=each.name or test.partition("::")[2] or test,
            measured=each.measured,
            expected=each.expected,
            status=each.status if each.status and each.result != "failed" else each.result,
            message=each.message,
        )
        for test, each in outcomes.items()
    ]
