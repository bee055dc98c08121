"""What the cases train, and where: on a cluster, in shards, or nowhere in a dry run."""

import warnings
from collections.abc import Generator, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self

import pytest

from intentbench.core.errors import DataWarning, InputError, IntentbenchError
from intentbench.engine.experiment import Experiment, expect, on_cluster
from intentbench.engine.tasks import PlannedTraining, Task, plan_tasks
from intentbench.plugin.outcomes import one_of_each
from intentbench.plugin.selection import CASE_MARK, keep_only, tier_of
from intentbench.registry.catalogue import Registry
from intentbench.registry.goals import Measure
from intentbench.render.text import wrapped
from intentbench.render.wording import plan_text
from intentbench.support.cache import reusing
from intentbench.support.digest import digest
from intentbench.support.progress import track

if TYPE_CHECKING:
    from intentbench.jobs.papers.cells import Cell, PrintedTable


MINUTES_FOR_ANY_CASE = 0.005
# For a training with no estimate, and for a case that declares none.
MINUTES_BY_TIER = {"quick": 0.05, "standard": 5.0, "full": 60.0}
_SHARE = "intentbench_share"

# The minutes of each training that a case needs.
Costs = Mapping[Hashable, float]


@dataclass(frozen=True)
class Work:
    """A model on a split. `--ib-seeds` replaces the seeds of work that is done `for_paper`."""

    registry: Registry = field(repr=False)
    model: str
    split: str
    seeds: int = 1
    for_paper: bool = False

    @classmethod
    def of_measure(cls, registry: Registry, entry: Measure) -> list[Self]:
        return [cls(registry, entry.model, split, entry.seeds) for split in entry.split]

    @classmethod
    def of_cell(cls, table: "PrintedTable", cell: "Cell") -> list[Self]:
        seeds = table.paper.seeds
        return [
            cls(table.registry, system.model, str(table.split(leaf)), seeds, for_paper=True)
            for leaf in table.leaves(cell)
            if (system := table.system(leaf))
        ]

    def tasks(self) -> list[Task]:
        return Experiment.named(self.registry, self.split, self.model, self.seeds).tasks

    def minutes_by_training(self) -> dict[Hashable, float | None]:
        """Each training's estimated minutes. They come from the registry, so all machines agree."""
        entry, name = self.registry.model(self.model), self.registry.split_name(self.split)
        training = str(name) if entry.trains_per_test else name.training
        minutes = entry.estimated_minutes(name.training, self.registry.datasets[name.dataset].rows)
        return {(self.model, training, seed): minutes for seed in range(self.seeds)}


def work_of(item: pytest.Item) -> list[Work]:
    mark, seeds = item.get_closest_marker(CASE_MARK), item.config.getoption("ib_seeds")
    declared: Iterable[Work] = mark.kwargs.get("work", ()) if mark else ()
    return [replace(each, seeds=seeds) if each.for_paper and seeds else each for each in declared]


def distinct_work(items: Iterable[pytest.Item]) -> list[Work]:
    """The work of the cases, without repeats, in the order in which they need it."""
    every = (each for item in items for each in work_of(item))
    return list({(each.model, each.split, each.seeds): each for each in every}.values())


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
                    ahead = _tasks(distinct_work(session.items), [])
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
        if session.testsfailed or not session.items:
            return None
        work, faulty = distinct_work(session.items), list[tuple[Work, str]]()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DataWarning)
            planned = _gate_trainings(session.items)
            planned += plan_tasks(_tasks(track(work, "Planning", len(work)), faulty))
        for each, _ in faulty:
            planned += [
                PlannedTraining(each.model, each.split, seed, "unavailable")
                for seed in range(each.seeds)
            ]
        notes = one_of_each([reason for _, reason in faulty])
        if others := sum(tier_of(item) != "quick" and not work_of(item) for item in session.items):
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


def _tasks(work: Iterable[Work], faulty: list[tuple[Work, str]]) -> Iterator[Task]:
    """The tasks of the work. Work that cannot start is put in `faulty`, and fails in its case."""
    for each in work:
        try:
            for task in each.tasks():
                task.handle()
                yield task
        except IntentbenchError as error:
            faulty.append((each, str(error)))


def divide(cases: Mapping[str, Costs], count: int) -> list[set[str]]:
    """Divide the cases into `count` shards of about equal cost.

    The costliest case goes first, to the shard whose total it leaves lowest. A shard pays only once
    for a training that several cases share, so a case joins a shard that has all it needs.
    """
    shards: list[set[str]] = [set() for _ in range(count)]
    trained: list[set[Hashable]] = [set() for _ in range(count)]
    loads = [0.0] * count
    for name in sorted(cases, key=lambda name: (-sum(cases[name].values()), name)):
        added = [sum(m for key, m in cases[name].items() if key not in has) for has in trained]
        *_, chosen = min((added[n] > 0, loads[n] + added[n], n) for n in range(count))
        shards[chosen].add(name)
        trained[chosen].update(cases[name])
        loads[chosen] += added[chosen] + MINUTES_FOR_ANY_CASE
    return shards


def costs_of(item: pytest.Item) -> Costs:
    unknown = MINUTES_BY_TIER[tier_of(item)]
    declared = (each for work in work_of(item) for each in work.minutes_by_training().items())
    return {key: minutes or unknown for key, minutes in declared} or {item.nodeid: unknown}


@dataclass(eq=False)
class Shard:
    """Keeps one shard's `tests`. `selection` is a digest of how all the tests were divided."""

    number: int
    count: int
    selection: str = ""
    tests: Sequence[str] = ()

    # Last, so that it divides what `-k`, `-m` and the tier have left.
    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> None:
        shards = divide({item.nodeid: costs_of(item) for item in items}, self.count)
        own = shards[self.number - 1]
        self.selection = digest([sorted(each) for each in shards]) if items else ""
        self.tests = sorted(own)
        getattr(config, "workeroutput", {})[_SHARE] = self.selection, self.tests
        keep_only(config, items, lambda item: item.nodeid in own)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: object) -> None:
        """Under xdist, only the workers collect."""
        if share := getattr(node, "workeroutput", {}).get(_SHARE):
            self.selection, self.tests = share

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED and self.selection:
            session.exitstatus = pytest.ExitCode.OK
