"""The cache of results, and the lock that keeps two processes from doing one training."""

import platform
from contextlib import AbstractContextManager, suppress
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import Field, JsonValue

from intentbench.core.errors import InputError, counted
from intentbench.support.cache import cache_folder, mark_used
from intentbench.support.documents import Document, Record, version
from intentbench.support.hardware import usable_cores
from intentbench.support.progress import announce

SECONDS_TO_WAIT_IN_SILENCE = 3


def _machine() -> str:
    return f"{platform.system()} {platform.machine()}, {counted(usable_cores(), 'core')}"


class Provenance(Record):
    """Where predictions came from. It holds no setting's value, since one may be a secret."""

    model: str
    model_class: str
    settings_digest: str
    seed: int
    packages: dict[str, str]
    details: dict[str, JsonValue]
    intentbench: str = Field(default_factory=lambda: version("intentbench"))
    python: str = Field(default_factory=platform.python_version)
    machine: str = Field(default_factory=_machine)
    created: str = Field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))


class StoredAnswers(Record):
    """One training's answers, as the cache stores them and a cluster's workers send them.

    `predicted` and `confidence` have one item for each test row, in order.
    """

    predicted: list[str | None]
    confidence: list[float]
    fit_seconds: float
    # The seconds that single queries took, or `None` if they were not timed.
    latencies: list[float] | None
    # What the model warned of while it trained and answered.
    warnings: list[str]
    provenance: Provenance


class CacheEntry(Document):
    KIND = "intentbench cached result"
    SEALED = True

    key: str
    result: StoredAnswers


def find_result(key: str, *, timed: bool = False) -> StoredAnswers | None:
    """The cached result, or `None` if it is missing, damaged or lacks the timings asked for."""
    try:
        cached = CacheEntry.read(_path(key))
    except InputError:
        return None
    mark_used(_path(key))
    is_enough = cached.result.latencies is not None or not timed
    return cached.result if cached.key == key and is_enough else None


def keep_result(key: str, result: StoredAnswers) -> None:
    CacheEntry(key=key, result=result).write(_path(key))


def sole_trainer(training: str, label: str) -> AbstractContextManager[object]:
    """Lock a training, waiting for any other process that holds it. A dead one releases it."""
    lock = FileLock(cache_folder("locks") / f"{training[:32]}.lock")
    try:
        with suppress(Timeout):
            return lock.acquire(timeout=SECONDS_TO_WAIT_IN_SILENCE)
        announce(f"Waiting for another process, which is training {label}.")
        return lock.acquire()
    except OSError as error:
        raise InputError(
            f"{lock.lock_file}: cannot write to the cache ({error.strerror}). "
            "Set INTENTBENCH_CACHE to a folder that you can write to."
        ) from error


def _path(key: str) -> Path:
    return cache_folder("results") / f"{key}.v{CacheEntry.VERSION}.json"
