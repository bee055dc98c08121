"""Where intentbench keeps things."""

import os
from contextlib import suppress
from pathlib import Path

import platformdirs

from intentbench.core.errors import InputError

_PACKAGE = Path(__file__).parent.parent


def bundled(name: str) -> Path:
    """A folder that ships inside the wheel, and lies beside the package in a checkout."""
    in_wheel = _PACKAGE / "_bundled" / name
    return in_wheel if in_wheel.is_dir() else _PACKAGE.parent / name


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
