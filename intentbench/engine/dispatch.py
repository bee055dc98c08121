"""Where tasks run: in this process, unless a cluster is open."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from intentbench.core.errors import MissingExtraError
from intentbench.engine.result import Result
from intentbench.engine.running import run_here
from intentbench.engine.tasks import Task

if TYPE_CHECKING:
    from intentbench.engine.cluster.client import Cluster

_cluster: "ContextVar[Cluster | None]" = ContextVar("cluster", default=None)


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    """Within this block, train on a Dask cluster.

    `address` is a scheduler's address, or `"local"` to start workers on this machine. With `None`,
    training stays in this process.
    """
    if address is None:
        yield
        return
    try:
        from intentbench.engine.cluster.client import Cluster
        from intentbench.engine.cluster.connection import connect
    except ModuleNotFoundError as error:
        raise MissingExtraError("Running on a cluster", "cluster") from error
    with connect(address) as client, Cluster(client) as cluster:
        token = _cluster.set(cluster)
        try:
            yield
        finally:
            _cluster.reset(token)


def expect(tasks: Iterable[Task]) -> None:
    """Let an open cluster start early on these tasks. With no cluster, they are not even read."""
    if cluster := _cluster.get():
        cluster.expect(tasks)


def run_task(task: Task) -> tuple[Result, bool]:
    """The result, and whether it came from a cache."""
    cluster = _cluster.get()
    return (cluster and cluster.result(task)) or run_here(task)
