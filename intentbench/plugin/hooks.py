"""The pytest plugin, which pytest loads in every run of every project in the environment.

Until a case is asked for, it reads no project file and imports only the standard library. It never
handles a signal: Ctrl-C is pytest's, so that fixtures are torn down.
"""

import argparse
import re
from collections.abc import Callable, Generator, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from intentbench.core.errors import (
    ChecksumError,
    IntentbenchError,
    MissingExtraError,
    UnavailableError,
)
from intentbench.plugin.outcomes import Outcomes
from intentbench.plugin.selection import (
    CASE_MARK,
    PROJECT_FILE,
    TIERS,
    EmptyRun,
    deselect_unwanted,
    wants_benchmarks,
)

if TYPE_CHECKING:
    from intentbench.metrics.summary import Summary
    from intentbench.models.protocol import Prediction
    from intentbench.plugin.cases import Bench

MOST_SHARDS = 1000


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("intentbench")
    group.addoption(
        "--ib-tier",
        choices=TIERS,
        default=TIERS[0],
        help="Run the cases up to this tier of cost. Default: quick.",
    )
    group.addoption(
        "--ib-strict",
        action="store_true",
        help="Fail, rather than skip, a case whose data, weights or account is unavailable.",
    )
    group.addoption(
        "--ib-no-cache", action="store_true", help="Neither use nor store cached results."
    )
    group.addoption(
        "--ib-update",
        action="store_true",
        help="Accept the gates' alarms, and rewrite their baselines.",
    )
    group.addoption(
        "--ib-against", metavar="REF", help="Compare the gates with this branch or commit."
    )
    group.addoption(
        "--ib-show-text",
        action="store_true",
        help="Quote test rows and logged messages in the gates' verdicts, beside their places.",
    )
    group.addoption(
        "--ib-summary", type=Path, metavar="FILE", help="Write the gates' verdicts as Markdown."
    )
    group.addoption("--ib-report", type=Path, metavar="FILE", help="Write the run as an HTML page.")
    group.addoption(
        "--ib-seeds",
        type=int,
        metavar="N",
        help="Train the cells of papers' tables with N seeds each.",
    )
    group.addoption(
        "--ib-record",
        type=Path,
        metavar="DIR",
        help="Also save the runs behind papers' tables in DIR.",
    )
    group.addoption(
        "--ib-cluster", metavar="ADDRESS", help='Train on a Dask scheduler\'s workers, or "local".'
    )
    group.addoption(
        "--ib-shard",
        type=_shard,
        metavar="K/N",
        help="Divide the cases among N jobs, and run the Kth share.",
    )
    group.addoption(
        "--ib-dry-run", action="store_true", help="List what would be trained, and run nothing."
    )


def _shard(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]) <= MOST_SHARDS:
        raise argparse.ArgumentTypeError(
            f'"{text}" is not K/N. Count K from 1 to N, as in 2/4, with N up to {MOST_SHARDS}.'
        )
    return int(found[1]), int(found[2])


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "benchmark: floors, targets, table cells and gates")
    config.addinivalue_line("markers", f"{CASE_MARK}(tier, own, work): an intentbench case")
    for plugin in _plugins(config):
        config.pluginmanager.register(plugin)
    # A project's `testpaths`, or a working folder below its file, would hide its gates.
    if wants_benchmarks(config) and config.args_source is not pytest.Config.ArgsSource.ARGS:
        from intentbench.registry.loading import find_project_file

        project = find_project_file(config.invocation_params.dir)
        if project and not any(project.is_relative_to(Path(a).absolute()) for a in config.args):
            config.args.append(str(project))


def _plugins(config: pytest.Config) -> Iterator[object]:
    """The parts of the plugin that this run's options call for."""
    option = config.getoption
    yield EmptyRun(config)
    yield (outcomes := Outcomes(with_others=bool(option("ib_shard"))))
    writes = option("ib_summary") or option("ib_report") or option("ib_shard")
    if not (writes or option("ib_no_cache") or option("ib_cluster") or option("ib_dry_run")):
        return
    from intentbench.plugin.reporting import RunFiles
    from intentbench.plugin.work import DryRun, NoCache, OnCluster, Shard

    if shard := option("ib_shard") and Shard(*option("ib_shard")):
        yield shard
    if option("ib_no_cache"):
        yield NoCache()
    if option("ib_cluster") or option("ib_dry_run"):
        # One process must see every case, so xdist's `-n` is set aside.
        config.option.dist = "no"
        yield DryRun() if option("ib_dry_run") else OnCluster(option("ib_cluster"))
    is_worker = hasattr(config, "workerinput")
    if writes and not (is_worker or option("ib_dry_run") or option("collectonly")):
        yield RunFiles(config, outcomes, shard)


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.name != PROJECT_FILE:
        return None
    if not wants_benchmarks(parent.config) and not parent.session.isinitpath(file_path):
        return None
    from intentbench.plugin.project import ProjectFile

    return ProjectFile.from_parent(parent, path=file_path)


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    deselect_unwanted(config, items)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    mark = item.get_closest_marker(CASE_MARK)
    if mark is None:
        return (yield)
    try:
        return (yield)
    except IntentbenchError as error:
        problem = error
    unavailable = isinstance(problem, UnavailableError) and not isinstance(problem, ChecksumError)
    excused = unavailable and not item.config.getoption("ib_strict")
    if not mark.kwargs.get("own") and (excused or isinstance(problem, MissingExtraError)):
        pytest.skip(str(problem))
    pytest.fail(str(problem), pytrace=False)


@pytest.fixture
def bench(request: pytest.FixtureRequest) -> "Bench":
    """A `Bench`, which judges a benchmark case and adds its line to the closing table."""
    from intentbench.plugin.cases import Bench
    from intentbench.registry.loading import load_registry

    return Bench(request.node, load_registry())


@pytest.fixture(scope="session")
def ib_train(pytestconfig: pytest.Config) -> "Iterator[Callable[..., Callable[[str], Prediction]]]":
    """A function that trains a bot like `ib_bot`, for other data, another model or another gate."""
    from intentbench.plugin.fixtures import TrainedModels, train

    trained: TrainedModels = {}
    yield partial(train, pytestconfig, trained)
    for _, handle in trained.values():
        handle.call("close")


@pytest.fixture(scope="session")
def ib_bot(ib_train: "Callable[[], Callable[[str], Prediction]]") -> "Callable[[str], Prediction]":
    """The bot of the project's gate, trained once: `ib_bot("where is my card").intent`."""
    return ib_train()


@pytest.fixture(scope="session")
def ib_assert_metric(pytestconfig: pytest.Config) -> "Callable[..., Summary]":
    """A function that asserts a score: `ib_assert_metric("accuracy", at_least=0.9)`."""
    from intentbench.plugin.fixtures import assert_metric

    return partial(assert_metric, pytestconfig)
