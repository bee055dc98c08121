"""The cache's folder: where it is, whether its files may be reused, and which to prune."""

import os
import re
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from shutil import rmtree

import platformdirs

from intentbench.core.errors import InputError, suggest

# Only files with these names are ever removed, since the cache's folder may hold others.
KINDS = {
    "checkpoints": r"[0-9a-f]{32}\.safetensors",
    "checksums": r"[0-9a-f]{64}",
    "datasets": r"[0-9a-f]{16}-.+|huggingface",
    "embeddings": r"[0-9a-f]{32}\.sqlite",
    "encoders": r"[0-9a-f]{32}\.graph",
    "results": r"[0-9a-f]{64}\.v\d+\.json",
    "replies": r"[0-9a-f]+\.v\d+\.(jsonl|unfinished\.json)",
    "runs": r".+\.seed-\d+\.json",
}
# Replies cost money, and runs are the tables' measurements, so they are removed only if named.
PRECIOUS = ("replies", "runs")
SCRATCH = r"\.[0-9a-f]{32}\."
# A scratch file that is older than this was left by a killed process.
SECONDS_TO_WRITE = 3600
SECONDS_PER_DAY = 86_400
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


@dataclass(frozen=True)
class CachedFile:
    kind: str
    path: Path
    size: int
    last_used: float
    is_scratch: bool


def cached_files() -> Iterator[CachedFile]:
    for kind, pattern in KINDS.items():
        for path in (cache_root() / kind).glob("*/*" if kind == "runs" else "*"):
            # Another process may be replacing it.
            with suppress(FileNotFoundError):
                if name := re.fullmatch(f"({SCRATCH})?(?:{pattern})", path.name):
                    stats = [each.stat() for each in (path, *path.rglob("*"))]
                    size, used = sum(s.st_size for s in stats), max(s.st_mtime for s in stats)
                    yield CachedFile(kind, path, size, used, bool(name[1]))


def prunable(
    kinds: Collection[str], unused_days: float | None, max_bytes: int | None
) -> list[CachedFile]:
    """The files to remove: those unused for too long, then the least recently used if over size."""
    for kind in kinds:
        if kind not in KINDS:
            hint = suggest(kind, KINDS) or f" Choose from: {', '.join(KINDS)}."
            raise InputError(f'The cache has no kind "{kind}".{hint}')
    files = sorted(cached_files(), key=lambda file: file.last_used)
    total, now, chosen = sum(file.size for file in files), time.time(), []
    for file in files:
        age = now - file.last_used
        is_stale = unused_days is not None and age >= unused_days * SECONDS_PER_DAY
        is_excess = max_bytes is not None and total > max_bytes
        may_go = file.kind in kinds if kinds else file.kind not in PRECIOUS
        if age > SECONDS_TO_WRITE if file.is_scratch else may_go and (is_stale or is_excess):
            chosen.append(file)
            total -= file.size
    return chosen


def remove(file: CachedFile) -> None:
    try:
        if file.path.is_dir():
            rmtree(file.path)
        else:
            file.path.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"{file.path}: cannot be removed ({error.strerror}). Check its permissions."
        ) from error
