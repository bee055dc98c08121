"""The files and folders that a command writes for its user."""

import os
import re
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from intentbench.core.errors import InputError
from intentbench.data.formats import limits
from intentbench.support.cache import SCRATCH
from intentbench.support.replacing import explaining_failure, replacing, write_text

# Hidden folders inside an output folder, for new contents: while being written, and once complete.
_PARTIAL, _WHOLE = ".intentbench-partial", ".intentbench-whole"
# What file managers and git add to a folder.
_BYSTANDER = re.compile(r"\.DS_Store|\._.+|Thumbs\.db|desktop\.ini|\.git(attributes|ignore|keep)")

# Tells from a file's bytes whether it is an earlier output of some kind.
Recogniser = Callable[[bytes], object]


class Output:
    """A file that a command will write. The one rule for what it may replace is here.

    It never replaces an input, nor becomes one. Without `overwrite`, it replaces only an empty
    file, or one that `is_earlier` recognises as an earlier output of the same kind.

    Create it before the work starts, so that a mistyped path wastes no long run and destroys no
    data. The write is atomic: a kill leaves the old file or the new one.
    """

    def __init__(
        self,
        path: str | Path,
        *,
        reads: Iterable[Path],
        is_earlier: Recogniser | None = None,
        overwrite: bool = False,
    ) -> None:
        self.path = Path(path)
        with explaining_failure(self.path):
            if self.path.is_dir() or not self.path.name:
                raise InputError(f'"{path}" names a folder or nothing. Give the name of a file.')
            _refuse_inputs(self.path, self.path, reads)
            if self.path.is_file() or not self.path.exists():
                _probe(self.path)
            old = b"" if overwrite else held_by(self.path)
        if old and not (is_earlier and is_earlier(old)):
            kind = ", and is not what this wrote earlier" if is_earlier else ""
            raise InputError(
                f"{path}: already exists{kind}. Choose another name, remove the file, or give the "
                "command --overwrite."
            )

    def write_text(self, text: str) -> None:
        write_text(self.path, text)

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Yield a path for a library to write, which then takes this file's place."""
        with replacing(self.path) as scratch:
            yield scratch


class OutputFolder:
    """A folder whose files are all replaced together. `marker` is a file that it always holds.

    There is no portable way to swap two folders atomically. So the new files are first completed in
    a hidden folder inside it, where `current_contents` finds them until all have been moved.
    """

    def __init__(self, path: str | Path, marker: str, *, reads: Iterable[Path]) -> None:
        self.path = Path(path)
        with explaining_failure(self.path):
            _refuse_inputs(self.path, self.path / marker, reads)
            _probe(self.path / marker)

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Yield an empty folder, whose files then replace all that this one holds."""
        partial = self.path / _PARTIAL
        with explaining_failure(self.path):
            self._put_in_place()
            try:
                partial.mkdir(mode=0o700, parents=True)
                yield partial
                partial.rename(self.path / _WHOLE)
            finally:
                shutil.rmtree(partial, ignore_errors=True)
            self._put_in_place()

    def _put_in_place(self) -> None:
        whole, partial = self.path / _WHOLE, self.path / _PARTIAL
        shutil.rmtree(partial, ignore_errors=True)
        if not whole.is_dir():
            return
        names = files_in(whole)
        for name in set(files_in(self.path)) - set(names):
            (self.path / name).unlink()
        for name in names:
            with replacing(self.path / name) as scratch:
                shutil.copyfile(whole / name, scratch)
        shutil.rmtree(whole.rename(partial))


def held_by(path: Path) -> bytes:
    """What writing to `path` would destroy, as far as the limit on a file's size."""
    if not path.is_file():
        return b""
    with explaining_failure(path), path.open("rb") as file:
        return file.read(min(path.stat().st_size, limits.FILE_SIZE.most))


def current_contents(folder: Path) -> Path:
    """The folder to read an `OutputFolder` from, which is consistent even after a killed write."""
    return folder / _WHOLE if os.path.isdir(folder / _WHOLE) else folder  # noqa: PTH112, Path.is_dir raises on long text


def files_in(folder: Path) -> list[str]:
    """The names of an `OutputFolder`'s files, less leftovers and what other programs add."""
    names = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return sorted(
        name.as_posix()
        for name in names
        if name.parts[0] not in {_PARTIAL, _WHOLE}
        and not (re.match(SCRATCH, name.name) or _BYSTANDER.fullmatch(name.name))
    )


def _refuse_inputs(output: Path, file: Path, reads: Iterable[Path]) -> None:
    from intentbench.data.formats.folders import would_read
    from intentbench.registry.loading import load_registry

    for source in filter(os.path.exists, dict.fromkeys(reads)):
        if output.exists() and output.samefile(source):
            raise InputError(
                f"{output}: is read by this command, and would be lost. Write somewhere else."
            )
        if not source.is_dir():
            continue
        # A link is read by its own name, and its target may lie in the folder too.
        for place in (os.path.abspath, os.path.realpath):
            folder, inside = Path(place(source)), Path(place(file))
            if inside.is_relative_to(folder) and would_read(
                folder, inside, load_registry().formats
            ):
                raise InputError(
                    f"{output}: is in {source}, so it would be read as data from then on. "
                    "Write outside that folder."
                )


def _probe(file: Path) -> None:
    """Raise unless a file can be created at this path. Nothing is left behind."""
    folders = Path(os.path.realpath(file)).parents
    # Not by `tempfile`, which on Windows takes a refusal for a clash of names, and tries on.
    probe = next(folder for folder in folders if folder.exists()) / f".{uuid.uuid4().hex}.probe"
    probe.touch(exist_ok=False)
    probe.unlink()
