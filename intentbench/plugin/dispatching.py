"""`--ib-cluster`, `--ib-no-cache` and `--ib-dry-run`: where and whether the cases train."""

import warnings
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack

import pytest

from intentbench.core.errors import DataWarning, InputError, IntentbenchError
from intentbench.engine.experiment import expect, on_cluster
from intentbench.engine.tasks import PlannedTraining, Task, plan_tasks
from intentbench.plugin.selection import CASE_MARK
from intentbench.plugin.work import Work, distinct_work, work_of
from intentbench.support.cache import reusing
from intentbench.support.progress import track

_Faults = list[tuple[Work, str]]


class NoCache:
    """Turns the cache of results off for the whole run."""

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        with reusing(False):
            return (yield)


class OnCluster:
    """Trains on a cluster's workers, while the cases are judged here in their usual order."""

    def __init__(self, address: str) -> None:
        self._address = address

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        with ExitStack() as stack:
            if session.items and not session.testsfailed and not session.config.option.collectonly:
                try:
                    stack.enter_context(on_cluster(self._address))
                    ahead = _tasks(distinct_work(session.items), _Faults())
                    # Only the cache can hand a result on to the case that will ask for it.
                    expect(task for task in ahead if task.is_cacheable)
                except IntentbenchError as error:
                    pytest.exit(str(error), error.exit_status)
            return (yield)


class DryRun:
    """Lists what the selected cases would train, instead of running them."""

    def __init__(self) -> None:
        self._text = ""

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        """Replace the run with a plan, unless collection failed, which pytest should report."""
        from intentbench.render.text import wrapped
        from intentbench.render.wording import plan_text

        if session.testsfailed or not session.items:
            return None
        work, faulty = distinct_work(session.items), _Faults()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DataWarning)
            planned = _gate_trainings(session.items)
            planned += plan_tasks(_tasks(track(work, "Planning", len(work)), faulty))
        for each, _ in faulty:
            planned += [
                PlannedTraining(each.model, each.split, seed, "unavailable")
                for seed in range(each.seeds)
            ]
        # Keep one reason for each missing thing. They differ only in the file that they go on to
        # name.
        notes = list({reason.partition(". ")[0]: reason for _, reason in faulty}.values())
        if others := sum(map(_trains_unannounced, session.items)):
            notes.append(
                f"Cases that do not declare what they train, and so are not counted: {others:,}."
            )
        self._text = "\n\n".join([plan_text(planned), *map(wrapped, notes)])
        return True

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        if self._text:
            terminalreporter.section("intentbench dry run")
            terminalreporter.write_line(self._text)


def _gate_trainings(items: Iterable[pytest.Item]) -> list[PlannedTraining]:
    from intentbench.plugin.project import GateCase

    gates = [item for item in items if isinstance(item, GateCase)]
    try:
        return [training for gate in gates for training in gate.open().trainings()]
    except IntentbenchError as error:
        pytest.exit(str(error), InputError.exit_status)


def _tasks(work: Iterable[Work], faulty: _Faults) -> Iterator[Task]:
    """The tasks of the work. Work that cannot start is put in `faulty`, and fails in its case."""
    for each in work:
        try:
            for task in each.tasks():
                task.handle()
                yield task
        except IntentbenchError as error:
            faulty.append((each, str(error)))


def _trains_unannounced(item: pytest.Item) -> bool:
    mark = item.get_closest_marker(CASE_MARK)
    return bool(mark and mark.kwargs.get("tier", "quick") != "quick" and not work_of(item))
