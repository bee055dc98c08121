"""The cache's folder: where it is, and whether its files may be reused."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

import platformdirs

from intentbench.core.errors import InputError

# How the name of a scratch file begins.
SCRATCH = r"\.[0-9a-f]{32}\."
_reuse = ContextVar("reuse", default=True)
_kept: ContextVar[list[Path]] = ContextVar("kept")


def cache_root() -> Path:
    root = os.environ.get("INTENTBENCH_CACHE") or platformdirs.user_cache_dir("intentbench")
    return Path(root).expanduser()


def cache_folder(*parts: str) -> Path:
    """A folder of the cache, created if need be."""
    folder = cache_root().joinpath(*parts)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"{folder}: cannot create the cache ({error.strerror}). "
            "Set INTENTBENCH_CACHE to a folder that you can write to."
        ) from error
    return folder


def mark_used(path: Path) -> None:
    """Record that a file was just used, so that pruning keeps it. A read-only cache is fine."""
    with suppress(OSError):
        os.utime(path)


@contextmanager
def reusing(allowed: bool) -> Iterator[None]:
    """Unless `allowed`, no earlier result, checkpoint or reply is used within this block."""
    token = _reuse.set(allowed and may_reuse())
    try:
        yield
    finally:
        _reuse.reset(token)


def may_reuse() -> bool:
    return _reuse.get()


@contextmanager
def keeping_until_done() -> Iterator[None]:
    """Files given to `keep_until_done` are removed when this block ends, unless it is cut short."""
    files: list[Path] = []
    token = _kept.set(files)
    try:
        yield
    finally:
        _kept.reset(token)
    for file in files:
        file.unlink(missing_ok=True)


def keep_until_done(file: Path) -> bool:
    """Leave the file to an enclosing `keeping_until_done`, and say whether there is one."""
    if (files := _kept.get(None)) is not None:
        files.append(file)
    return files is not None
