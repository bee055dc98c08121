"""Keeps a cluster's workers busy, and files their results in this machine's cache."""

import pickle
import time
import uuid
import warnings
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass

from distributed import Client, Future, KilledWorker

from intentbench.core.errors import IntentbenchError, ModelError, UnavailableError
from intentbench.engine.cluster.orders import Delivery, Order, fulfil
from intentbench.engine.cluster.workforce import GPU, Workforce
from intentbench.engine.code import code_of
from intentbench.engine.identity import result_key
from intentbench.engine.result import Result
from intentbench.engine.store import find_result, keep_result
from intentbench.engine.tasks import Keys, Task
from intentbench.registry.models import HeldModel
from intentbench.support.digest import digest
from intentbench.support.progress import announce

# Tasks carry their rows, so only this many wait at the scheduler.
TASKS_PER_WORKER = 4
SECONDS_BETWEEN_LOOKS = 0.05
SECONDS_BETWEEN_REPORTS = 30


@dataclass(frozen=True)
class _Sent:
    order: Order
    keys: Keys
    future: Future[Delivery | None]
    needs_gpu: bool


class Cluster(AbstractContextManager["Cluster"]):
    """Sends tasks to a Dask cluster, and collects their results.

    Its state is keyed by training, since one worker does a training once for all its test sets.
    """

    def __init__(self, client: Client) -> None:
        self._client = client
        self._workforce = Workforce(client)
        self._expected: deque[Iterator[Task]] = deque()
        self._sent: dict[str, _Sent] = {}
        self._failed: dict[str, IntentbenchError] = {}
        self._kept_here: set[str] = set()
        self._fresh: set[str] = set()
        # Results that the cache may not hold wait here for their one task.
        self._uncached: dict[str, Result] = {}
        self._delivered: set[str] = set()
        self._finished = 0
        self._reported_at = time.monotonic()

    def __exit__(self, *exception: object) -> None:
        """Keep the finished results, even after Ctrl-C."""
        self._collect()

    def expect(self, tasks: Iterable[Task]) -> None:
        """Queue tasks that will be needed. The most recently queued are sent first."""
        self._expected.appendleft(iter(tasks))
        self._top_up()

    def result(self, task: Task) -> tuple[Result, bool] | None:
        """The result, and whether it came from a cache. `None` if this process must train."""
        keys = _keys_if_portable(task)
        while keys and keys.training not in self._kept_here:
            if keys.training in self._uncached:
                return self._uncached.pop(keys.training), False
            key = result_key(keys.training, task.split)
            if found := _find(key, task):
                was_fresh = key in self._fresh
                self._fresh.discard(key)
                return found, not was_fresh
            if keys.training in self._failed:
                raise self._failed[keys.training]
            self._send(task, keys)
            while keys.training in self._sent:
                self._tend()
        return None

    def _tend(self) -> None:
        self._top_up()
        time.sleep(SECONDS_BETWEEN_LOOKS)
        self._collect()
        self._workforce.require_any()
        for training, sent in list(self._sent.items()):
            if sent.needs_gpu and not self._workforce.has_gpu:
                self._sent.pop(training).future.cancel()
                self._send(sent.order.task, sent.keys)
        if time.monotonic() - self._reported_at > SECONDS_BETWEEN_REPORTS:
            self._reported_at = time.monotonic()
            announce(
                f"Cluster: {self._finished} trainings done, {len(self._sent)} running or queued "
                f"on {self._workforce.size} workers"
            )

    def _top_up(self) -> None:
        while self._expected and len(self._sent) < TASKS_PER_WORKER * max(1, self._workforce.size):
            # Skip a faulty task here. Its error is raised again when its result is asked for.
            with suppress(IntentbenchError):
                if (task := next(self._expected[0], None)) is None:
                    self._expected.popleft()
                elif (keys := _keys_if_portable(task)) and self._is_due(task, keys.training):
                    self._send(task, keys)

    def _is_due(self, task: Task, training: str) -> bool:
        if any(training in each for each in (self._failed, self._kept_here, self._delivered)):
            return False
        return _find(result_key(training, task.split), task) is None

    def _send(self, task: Task, keys: Keys) -> None:
        if keys.training in self._sent:
            return
        order = Order.of(task, task.handle())
        needs_gpu = task.entry.gpu and self._workforce.has_gpu
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            future = self._client.submit(
                fulfil,
                pickle.dumps(order),
                key=f"intentbench-{uuid.uuid4().hex}",
                resources={GPU: 1} if needs_gpu else None,
            )
        self._sent[keys.training] = _Sent(order, keys, future, needs_gpu)

    def _collect(self) -> None:
        for training, sent in list(self._sent.items()):
            if not sent.future.done():
                continue
            try:
                delivery = sent.future.result()
            except (Exception, CancelledError) as error:
                self._failed[training] = _explained(error, sent.order.task)
            else:
                self._file(sent, delivery)
            del self._sent[training]

    def _file(self, sent: _Sent, delivery: Delivery | None) -> None:
        task, training = sent.order.task, sent.keys.training
        if delivery is None:
            self._kept_here.add(training)
            announce(f"A worker lacks {', '.join(sent.order.paths)}, so {task} trains here.")
            return
        self._finished += 1
        if not task.is_cacheable:
            self._uncached[training] = delivery.result
            self._delivered.add(training)
            return
        own = result_key(training, task.split)
        siblings = (result_key(training, split) for split in task.siblings())
        for key, result in [(own, delivery.result), *zip(siblings, delivery.siblings, strict=True)]:
            if result:
                keep_result(key if delivery.model == sent.keys.model else _apart(key), result)
        if not delivery.cached:
            self._fresh.add(own)


def _keys_if_portable(task: Task) -> Keys | None:
    """The task's keys, or `None` if it must train in this process.

    A service's credentials must not leave this machine, and a notebook's class cannot be sent.
    """
    handle = task.handle()
    is_typed_in = (
        isinstance(task.entry, HeldModel)
        or "__main__" in handle.origins
        or not code_of(handle).sources
    )
    if handle.is_metered or getattr(handle.model, "local", False) or is_typed_in:
        return None
    return task.keys(handle)


def _apart(key: str) -> str:
    """The key for a result from other hardware or libraries, kept apart from this machine's."""
    return digest("cluster", key)


def _find(key: str, task: Task) -> Result | None:
    return find_result(key, timed=task.timed) or find_result(_apart(key), timed=task.timed)


def _explained(error: BaseException, task: Task) -> IntentbenchError:
    if isinstance(error, IntentbenchError):
        error.args = (f"On a worker: {error}",)
        return error
    if isinstance(error, KilledWorker):
        return ModelError(
            f"{task} has no score: {error.allowed_failures + 1} workers died while training it. "
            "Give the workers more memory, or look in their logs."
        )
    return UnavailableError(
        f"The cluster could not run {task} ({type(error).__name__}: {error}). Check that the "
        "scheduler is up, and that it and its workers have this version of intentbench."
    )
