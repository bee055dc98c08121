"""Measures and prunes the cache."""

import re
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from shutil import rmtree

from intentbench.core.errors import InputError, suggest
from intentbench.support.cache import SCRATCH, cache_root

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
# A scratch file that is older than this was left by a killed process.
SECONDS_TO_WRITE = 3600
SECONDS_PER_DAY = 86_400
DEFAULT_UNUSED_DAYS = 30


@dataclass(frozen=True)
class CacheUsage:
    """The number and total size of the cached files of one kind."""

    kind: str
    files: int
    bytes: int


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


def cache_usage() -> list[CacheUsage]:
    """The size of each kind of cached file. Weights are in Hugging Face's cache, not counted."""
    return _by_kind(cached_files())


def prune_cache(
    *,
    unused_days: float | None = None,
    max_bytes: int | None = None,
    kinds: Collection[str] = (),
    dry_run: bool = False,
) -> list[CacheUsage]:
    """Remove cached files, and return how much of each kind was removed.

    It removes files unused for `unused_days`, and the least recently used down to `max_bytes`. With
    neither limit, it removes those unused for 30 days. `kinds` restricts it to those kinds, and
    `replies` and `runs` are removed only if named there. `dry_run` removes nothing.
    """
    if not ((unused_days or 0) >= 0 and (max_bytes or 0) >= 0):
        raise InputError("An age or a size cannot be negative. Give 0 to remove everything.")
    if unused_days is None and max_bytes is None:
        unused_days = DEFAULT_UNUSED_DAYS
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
    for file in () if dry_run else chosen:
        _remove(file)
    return _by_kind(chosen)


def _remove(file: CachedFile) -> None:
    try:
        if file.path.is_dir():
            rmtree(file.path)
        else:
            file.path.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"{file.path}: cannot be removed ({error.strerror}). Check its permissions."
        ) from error


def _by_kind(files: Iterable[CachedFile]) -> list[CacheUsage]:
    sizes: dict[str, list[int]] = {kind: [] for kind in KINDS}
    for file in files:
        sizes[file.kind].append(file.size)
    return [CacheUsage(kind, len(each), sum(each)) for kind, each in sizes.items()]
