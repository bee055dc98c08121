"""The result cache."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from intentbench.core.errors import InputError
from intentbench.engine.result import Result
from intentbench.support.documents import Document
from intentbench.support.files import cache_folder, mark_used
from intentbench.support.progress import announce

SECONDS_TO_WAIT_IN_SILENCE = 3


class CachedResult(Document):
    KIND = "intentbench cached result"
    SEALED = True

    key: str
    result: Result


def find_result(key: str, *, timed: bool = False) -> Result | None:
    """The cached result, or `None` if it is missing, damaged or lacks the timings asked for."""
    try:
        cached = CachedResult.read(_path(key))
    except InputError:
        return None
    mark_used(_path(key))
    is_enough = cached.result.latencies is not None or not timed
    return cached.result if cached.key == key and is_enough else None


def keep_result(key: str, result: Result) -> None:
    CachedResult(key=key, result=result).write(_path(key))


@contextmanager
def sole_trainer(training: str, label: str) -> Iterator[None]:
    """Lock a training, waiting for any other process that holds it. A dead one releases it."""
    path = cache_folder("locks") / f"{training[:32]}.lock"
    with ExitStack() as stack:
        try:
            stack.enter_context(_acquired(FileLock(path), label))
        except OSError as error:
            raise InputError(
                f"{path}: cannot write to the cache ({error.strerror}). "
                "Set INTENTBENCH_CACHE to a folder that you can write to."
            ) from error
        yield


def _acquired(lock: BaseFileLock, label: str) -> AbstractContextManager[object]:
    try:
        return lock.acquire(timeout=SECONDS_TO_WAIT_IN_SILENCE)
    except Timeout:
        announce(f"Waiting for another process, which is training {label}.")
        return lock.acquire()


def _path(key: str) -> Path:
    return cache_folder("results") / f"{key}.v{CachedResult.VERSION}.json"
