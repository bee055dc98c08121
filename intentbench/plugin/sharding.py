"""`--ib-shard K/N`: one share of the cases, and the file that `intentbench merge` joins."""

from collections.abc import Hashable, Mapping
from typing import Any

import pytest

from intentbench.core.errors import IntentbenchError
from intentbench.plugin.log import CaseLog
from intentbench.plugin.selection import CASE_MARK
from intentbench.plugin.work import work_of
from intentbench.support.digest import digest

Costs = Mapping[Hashable, float]

MINUTES_FOR_ANY_CASE = 0.005
# For a training with no estimate, and for a case that declares none.
MINUTES_BY_TIER = {"quick": 0.05, "standard": 5.0, "full": 60.0}
_SHARE = "intentbench_share"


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
    mark = item.get_closest_marker(CASE_MARK)
    unknown = MINUTES_BY_TIER[mark.kwargs.get("tier", "quick") if mark else "quick"]
    declared = (each for work in work_of(item) for each in work.minutes_by_training().items())
    return {key: minutes or unknown for key, minutes in declared} or {item.nodeid: unknown}


class Shard:
    """Keeps one shard's cases, and writes their results. With no `log`, it writes nothing."""

    def __init__(self, number: int, count: int, log: CaseLog | None) -> None:
        self._number, self._count, self._log = number, count, log
        self._share: dict[str, Any] = {"selection": "", "cases": []}
        self._outcome = ""

    # Last, so that it divides what `-k`, `-m` and the tier have left.
    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> None:
        cases = {item.nodeid: costs_of(item) for item in items}
        shards = [sorted(shard) for shard in divide(cases, self._count)]
        own = set(shards[self._number - 1])
        self._share = {"selection": digest(shards) if cases else "", "cases": sorted(own)}
        getattr(config, "workeroutput", {})[_SHARE] = self._share
        config.hook.pytest_deselected(items=[item for item in items if item.nodeid not in own])
        items[:] = [item for item in items if item.nodeid in own]

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: object) -> None:
        """Under xdist, only the workers collect."""
        self._share = getattr(node, "workeroutput", {}).get(_SHARE, self._share)

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        if exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED and self._share["selection"]:
            session.exitstatus = pytest.ExitCode.OK
        if self._log is None or hasattr(session.config, "workerinput"):
            return
        from intentbench.core.verdict import Case
        from intentbench.data.outputs import Output
        from intentbench.engine.recorded_runs import own_runs
        from intentbench.jobs.shards.merging import ShardCase, ShardResult

        never_run = {name: Case(name, message="It was not run.") for name in self._share["cases"]}
        result = ShardResult(
            number=self._number,
            count=self._count,
            selection=self._share["selection"],
            exit_status=int(session.exitstatus),
            cases=list(map(ShardCase.of, (never_run | self._log.tests).values())),
            runs=list(own_runs()),
        )
        path = session.config.invocation_params.dir / result.file_name
        try:
            Output(path, reads=()).write_text(result.text())
            self._outcome = f"Wrote {path.name}, for `intentbench merge`."
        except IntentbenchError as error:
            self._outcome = f"Error: {error}"
            session.exitstatus = error.exit_status

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        if self._outcome:
            terminalreporter.section(f"intentbench shard {self._number}/{self._count}")
            terminalreporter.write_line(self._outcome)
