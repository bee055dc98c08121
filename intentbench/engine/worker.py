"""What a cluster's worker is sent, and what it does with it. It needs no file of the client's."""

import importlib
import os
import pickle
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from intentbench.core.errors import InputError
from intentbench.engine.cache import StoredAnswers, find_result
from intentbench.engine.keys import code_of
from intentbench.engine.tasks import Task, run_here
from intentbench.models.handle import ModelHandle

# Trainings share their process's random generators, so a worker's threads take turns.
_one_training = threading.Lock()


@dataclass(frozen=True)
class RemoteTask:
    """A task, packed for a worker.

    `sources` is the project's own model code. `paths` are local files that the settings name.
    """

    task: Task
    code_digest: str
    sources: Mapping[str, bytes]
    paths: Sequence[str]

    @classmethod
    def of(cls, task: Task, handle: ModelHandle) -> Self:
        code = code_of(handle)
        return cls(
            replace(task, siblings=partial(tuple, list(task.also_answered(handle)))),
            code.digest,
            {} if code.is_installed else code.own,
            [str(path) for path in task.entry.named_paths()],
        )


@dataclass(frozen=True)
class RemoteResult:
    """What a worker sends back. `model` is its own digest of the model."""

    result: StoredAnswers
    siblings: Sequence[StoredAnswers | None]
    cached: bool
    model: str


def run_remote(pickled: bytes) -> RemoteResult | None:
    """Run a `RemoteTask`, on a worker. Returns `None` if a file is missing there.

    The client then trains by itself. The task comes as bytes, since Dask would otherwise search
    each of its rows for futures.
    """
    remote: RemoteTask = pickle.loads(pickled)
    task = remote.task
    if not all(map(os.path.exists, remote.paths)):
        return None
    with _one_training, _importable(remote.sources):
        handle = task.handle()
        if not remote.sources and code_of(handle).digest != remote.code_digest:
            raise InputError(
                f'A worker has other code for the model "{task.model}" than this machine has. '
                "Install the same version everywhere, and restart the workers."
            )
        keys = task.keys(handle)
        result, cached = run_here(task)
    siblings = [find_result(keys.result(each)) for each in task.siblings()]
    return RemoteResult(result, siblings, cached, keys.model)


@contextmanager
def _importable(sources: Mapping[str, bytes]) -> Iterator[None]:
    """Make `sources` importable for one task only, since the next may bring an edited version."""
    with TemporaryDirectory(prefix="intentbench-") as folder:
        for name, text in sources.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(text)
        path = [*sys.path]
        sys.path.insert(0, folder)
        importlib.invalidate_caches()
        try:
            yield
        finally:
            sys.path[:] = path
            packages = {Path(name).parts[0].removesuffix(".py") for name in sources}
            for module in [name for name in sys.modules if name.partition(".")[0] in packages]:
                del sys.modules[module]
