"""Keeps a cluster's workers busy, and files their results in this machine's cache."""

import logging
import math
import multiprocessing
import os
import pickle
import signal
import threading
import time
import uuid
import warnings
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import psutil
from distributed import Client, Future, KilledWorker, LocalCluster

from intentbench.core.errors import InputError, IntentbenchError, ModelError, UnavailableError
from intentbench.engine.cache import StoredAnswers, find_result, keep_result
from intentbench.engine.keys import Keys, code_of
from intentbench.engine.tasks import Task
from intentbench.engine.worker import RemoteResult, RemoteTask, run_remote
from intentbench.registry.models import InMemoryModel
from intentbench.support.digest import digest
from intentbench.support.hardware import usable_cores
from intentbench.support.progress import announce

# Tasks carry their rows, so only this many wait at the scheduler.
TASKS_PER_WORKER = 4
SECONDS_BETWEEN_LOOKS = 0.05
SECONDS_BETWEEN_REPORTS = 30
# The Dask resource that a worker with a GPU declares.
GPU = "GPU"
SECONDS_BETWEEN_COUNTS = 1.0
# A restarted worker is back within seconds, but a batch system's queue may take many minutes.
SECONDS_BEFORE_SAYING_SO = 5
MINUTES_TO_WAIT_FOR_A_WORKER = 60
LOCAL = "local"
SECONDS_TO_CONNECT = 10
LEAVE_CTRL_C_TO_THE_CLIENT = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)"


@dataclass(frozen=True)
class _Sent:
    remote: RemoteTask
    keys: Keys
    future: Future[RemoteResult | None]
    needs_gpu: bool


class Cluster(AbstractContextManager["Cluster"]):
    """Sends tasks to a Dask cluster, and collects their results.

    Its state is keyed by training, since one worker does a training once for all its test sets.
    """

    def __init__(self, client: Client) -> None:
        self._client = client
        self._workers = _Workers(client)
        self._expected: deque[Iterator[Task]] = deque()
        self._sent: dict[str, _Sent] = {}
        self._failed: dict[str, IntentbenchError] = {}
        self._kept_here: set[str] = set()
        self._fresh: set[str] = set()
        # Results that the cache may not hold wait here for their one task.
        self._uncached: dict[str, StoredAnswers] = {}
        self._returned: set[str] = set()
        self._finished = 0
        self._reported_at = time.monotonic()

    def __exit__(self, *exception: object) -> None:
        """Keep the finished results, even after Ctrl-C."""
        self._collect()

    def expect(self, tasks: Iterable[Task]) -> None:
        """Queue tasks that will be needed. The most recently queued are sent first."""
        self._expected.appendleft(iter(tasks))
        self._top_up()

    def result(self, task: Task) -> tuple[StoredAnswers, bool] | None:
        """The result, and whether it came from a cache. `None` if this process must train."""
        keys = _keys_if_portable(task)
        while keys and keys.training not in self._kept_here:
            if keys.training in self._uncached:
                return self._uncached.pop(keys.training), False
            key = keys.result(task.split)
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
        self._workers.require_any()
        for training, sent in list(self._sent.items()):
            if sent.needs_gpu and not self._workers.has_gpu:
                self._sent.pop(training).future.cancel()
                self._send(sent.remote.task, sent.keys)
        if time.monotonic() - self._reported_at > SECONDS_BETWEEN_REPORTS:
            self._reported_at = time.monotonic()
            announce(
                f"Cluster: {self._finished} trainings done, {len(self._sent)} running or queued "
                f"on {self._workers.size} workers"
            )

    def _top_up(self) -> None:
        while self._expected and len(self._sent) < TASKS_PER_WORKER * max(1, self._workers.size):
            # Skip a faulty task here. Its error is raised again when its result is asked for.
            with suppress(IntentbenchError):
                if (task := next(self._expected[0], None)) is None:
                    self._expected.popleft()
                elif (keys := _keys_if_portable(task)) and self._is_due(task, keys):
                    self._send(task, keys)

    def _is_due(self, task: Task, keys: Keys) -> bool:
        if any(keys.training in each for each in (self._failed, self._kept_here, self._returned)):
            return False
        return _find(keys.result(task.split), task) is None

    def _send(self, task: Task, keys: Keys) -> None:
        if keys.training in self._sent:
            return
        remote = RemoteTask.of(task, task.handle())
        needs_gpu = task.entry.gpu and self._workers.has_gpu
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            future = self._client.submit(
                run_remote,
                pickle.dumps(remote),
                key=f"intentbench-{uuid.uuid4().hex}",
                resources={GPU: 1} if needs_gpu else None,
            )
        self._sent[keys.training] = _Sent(remote, keys, future, needs_gpu)

    def _collect(self) -> None:
        for training, sent in list(self._sent.items()):
            if not sent.future.done():
                continue
            try:
                returned = sent.future.result()
            except (Exception, CancelledError) as error:
                self._failed[training] = _explained(error, sent.remote.task)
            else:
                self._file(sent, returned)
            del self._sent[training]

    def _file(self, sent: _Sent, returned: RemoteResult | None) -> None:
        task, training = sent.remote.task, sent.keys.training
        if returned is None:
            self._kept_here.add(training)
            announce(f"A worker lacks {', '.join(sent.remote.paths)}, so {task} trains here.")
            return
        self._finished += 1
        if not task.is_cacheable:
            self._uncached[training] = returned.result
            self._returned.add(training)
            return
        own = sent.keys.result(task.split)
        siblings = map(sent.keys.result, task.siblings())
        for key, result in [(own, returned.result), *zip(siblings, returned.siblings, strict=True)]:
            if result:
                keep_result(key if returned.model == sent.keys.model else _apart(key), result)
        if not returned.cached:
            self._fresh.add(own)


def _keys_if_portable(task: Task) -> Keys | None:
    """The task's keys, or `None` if it must train in this process.

    A service's credentials must not leave this machine, and a notebook's class cannot be sent.
    """
    handle = task.handle()
    is_typed_in = (
        isinstance(task.entry, InMemoryModel)
        or "__main__" in handle.origins
        or not code_of(handle).sources
    )
    if handle.is_metered or getattr(handle.model, "local", False) or is_typed_in:
        return None
    return task.keys(handle)


def _apart(key: str) -> str:
    """The key for a result from other hardware or libraries, kept apart from this machine's."""
    return digest("cluster", key)


def _find(key: str, task: Task) -> StoredAnswers | None:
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


class _Workers:
    """A scheduler's workers, which may join and leave at any time."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._address = client.scheduler_info()["address"]
        self._counted_at = -math.inf
        self._counted: list[dict[str, Any]] = []
        self._seen_one_at = time.monotonic()
        self._has_said_so = False

    @property
    def size(self) -> int:
        return len(self._listed())

    @property
    def has_gpu(self) -> bool:
        return any(worker["resources"].get(GPU, 0) >= 1 for worker in self._listed())

    def require_any(self) -> None:
        """Raise if there has been no worker for too long. Call it repeatedly while waiting."""
        if self.size:
            self._seen_one_at, self._has_said_so = time.monotonic(), False
        waited = time.monotonic() - self._seen_one_at
        remedy = f"Start one with: dask worker {self._address} --nthreads 1"
        if waited > 60 * MINUTES_TO_WAIT_FOR_A_WORKER:
            raise UnavailableError(f"No worker has joined the cluster. {remedy}")
        if waited > SECONDS_BEFORE_SAYING_SO and not self._has_said_so:
            self._has_said_so = True
            announce(f"Waiting up to {MINUTES_TO_WAIT_FOR_A_WORKER} minutes for a worker. {remedy}")

    def _listed(self) -> list[dict[str, Any]]:
        if time.monotonic() - self._counted_at > SECONDS_BETWEEN_COUNTS:
            with suppress(OSError):
                if self._client.status == "running":
                    workers = self._client.scheduler_info(n_workers=-1)["workers"]
                    self._counted, self._counted_at = list(workers.values()), time.monotonic()
                    return self._counted
            raise UnavailableError(
                f"Lost the Dask scheduler at {self._address}. What was finished is kept, "
                "so start it again and repeat the command."
            )
        return self._counted


@contextmanager
def connect(address: str) -> Iterator[Client]:
    # Dask logs a traceback for a lost connection, which is reported here in words.
    for name in ("distributed", "distributed.client"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    with _local() if address.strip().casefold() == LOCAL else _remote(address.strip()) as client:
        yield client


def _remote(address: str) -> Client:
    try:
        return Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except OSError as error:
        raise UnavailableError(
            f"Cannot reach a Dask scheduler at {address} ({error.__cause__ or error}). Check the "
            "address that `dask scheduler` printed, and the certificates if it uses TLS."
        ) from error
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f'The cluster "{address}" cannot be used: {str(error).rstrip(".")}. Give "{LOCAL}", '
            "or a scheduler's address, such as tcp://HOST:8786."
        ) from error


@contextmanager
def _local() -> Iterator[Client]:
    with ExitStack() as stack:
        # Dask cannot close a cluster that has half started.
        with interrupts_held():
            cluster = stack.enter_context(_start_cluster())
            client = stack.enter_context(Client(cluster, set_as_default=False))
            stack.callback(_kill_workers, cluster)
        yield client


@contextmanager
def interrupts_held() -> Iterator[None]:
    """Delay Ctrl-C until the block ends, and shield any process that is started in it."""
    if threading.current_thread() is not threading.main_thread() or os.name != "posix":
        yield
        return
    pressed = threading.Event()
    earlier = signal.signal(signal.SIGINT, lambda *_: pressed.set())
    # The first lock starts Python's resource tracker, which would otherwise start later and undo
    # the mask that children inherit.
    multiprocessing.get_context("spawn").Lock()
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        signal.signal(signal.SIGINT, earlier)
    if pressed.is_set():
        signal.raise_signal(signal.SIGINT)


def _start_cluster() -> LocalCluster:
    """Start one worker for each core, listening on loopback only."""
    return LocalCluster(
        host="127.0.0.1",
        n_workers=usable_cores(),
        threads_per_worker=1,
        memory_limit=0,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        silence_logs=logging.CRITICAL,
        preload=LEAVE_CTRL_C_TO_THE_CLIENT,
    )


def _kill_workers(cluster: LocalCluster) -> None:
    """Kill the workers, since a polite shutdown would wait for their trainings to end."""
    for nanny in list(cluster.workers.values()):
        nanny.close_gracefully()
        if nanny.pid:
            with suppress(psutil.Error):
                psutil.Process(nanny.pid).kill()
