"""Where intentbench keeps things, and how it writes them."""

import os
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from intentbench.errors import InputError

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
    """Pruning goes by this time. A read-only cache still serves."""
    with suppress(OSError):
        os.utime(path)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` in one step, so a crash loses nothing.

    A file keeps its mode and owner, and a symbolic link keeps pointing at it.
    """
    with explaining_failure(path):
        if path.is_char_device() or path.is_fifo():
            # Such as /dev/stdout, which can be written to but must not be replaced.
            yield path
            return
        target = Path(os.path.realpath(path))
        scratch = target.with_name(f".{uuid.uuid4().hex}.{target.name}")
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            old = target.stat() if target.exists() else None
            if old:
                # What was private stays so while it is being written.
                scratch.touch(0o600)
            yield scratch
            if old:
                _inherit_access(scratch, old)
            scratch.replace(target)
        finally:
            with suppress(OSError):
                scratch.unlink()


@contextmanager
def explaining_failure(path: Path) -> Iterator[None]:
    """Turns the system's refusal to write `path` into an error that a user can act on."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{path}: cannot write ({error.strerror or error}). "
            "Check the path, its permissions and the free disk space."
        ) from error


def _inherit_access(file: Path, old: os.stat_result) -> None:
    if hasattr(os, "chown"):
        # Only root may give a file away.
        with suppress(OSError):
            os.chown(file, old.st_uid, old.st_gid)
    file.chmod(stat.S_IMODE(old.st_mode))


def write_text(path: Path, text: str) -> None:
    """Write UTF-8, whole or not at all."""
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")
