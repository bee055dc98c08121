"""Writes files atomically. For a user's files, `data.outputs` adds further checks."""

import os
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from intentbench.core.errors import InputError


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
    """Write UTF-8 text atomically."""
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")
