"""The result cache."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock

from intentbench.errors import InputError
from intentbench.results.result import Result
from intentbench.support.digest import digest
from intentbench.support.documents import Document
from intentbench.support.files import cache_folder


class CachedResult(Document):
    KIND = "intentbench cached result"

    checksum: str
    result: Result


def find_result(key: str) -> Result | None:
    """Nothing if it is absent or damaged, so that it is made again."""
    try:
        cached = CachedResult.read(_path(key))
    except InputError:
        return None
    return cached.result if cached.checksum == _checksum(key, cached.result) else None


def keep_result(key: str, result: Result) -> None:
    CachedResult(checksum=_checksum(key, result), result=result).write(_path(key))


@contextmanager
def sole_trainer(training: str) -> Iterator[None]:
    """Wait for any other process that is doing this training. Its death frees the lock."""
    path = cache_folder("locks") / f"{training[:32]}.lock"
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(path))
        except OSError as error:
            raise InputError(
                f"{path}: cannot write to the cache ({error.strerror}). "
                "Set INTENTBENCH_CACHE to a folder that you can write to."
            ) from error
        yield


def _path(key: str) -> Path:
    return cache_folder("results") / f"{key}.v{CachedResult.VERSION}.json"


def _checksum(key: str, result: Result) -> str:
    return digest(key, result.model_dump(mode="json"))
