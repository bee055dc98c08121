"""Measures and prunes the cache."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from intentbench.core.errors import InputError
from intentbench.support.cache import KINDS, CachedFile, cached_files, prunable, remove

DEFAULT_UNUSED_DAYS = 30


@dataclass(frozen=True)
class CacheUsage:
    """The number and total size of the cached files of one kind."""

    kind: str
    files: int
    bytes: int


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
    files = prunable(kinds, unused_days, max_bytes)
    for file in () if dry_run else files:
        remove(file)
    return _by_kind(files)


def _by_kind(files: Iterable[CachedFile]) -> list[CacheUsage]:
    sizes: dict[str, list[int]] = {kind: [] for kind in KINDS}
    for file in files:
        sizes[file.kind].append(file.size)
    return [CacheUsage(kind, len(each), sum(each)) for kind, each in sizes.items()]
