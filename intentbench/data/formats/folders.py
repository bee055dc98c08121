"""The files of a folder or zip that may hold training data."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path, PurePosixPath

from intentbench.data.formats import limits
from intentbench.data.formats.archive import Archive
from intentbench.data.formats.projects import RasaProjects
from intentbench.data.formats.source import Loader, Source, read_file, unreadable
from intentbench.registry.formats import Format
from intentbench.registry.loading import bundled_formats

TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".xlsx", ".xlsm", ".parquet")
DOCUMENT_SUFFIXES = (".yml", ".yaml", ".json", ".md", ".lu")
# Opened to see whether they are fastText, Botium, Alexa or seq.in.
TEXT_SUFFIXES = (".txt", ".in", ".train", ".valid", ".dev", ".test", ".ft")

_TOOL_FOLDERS = ("__MACOSX", "__pycache__", "node_modules", "site-packages")


def is_opened(path: Path, formats: Mapping[str, Format]) -> bool:
    """Whether a file with this name is opened when its folder or zip is read."""
    return path.suffix.lower() in (*DOCUMENT_SUFFIXES, *TABLE_SUFFIXES, *TEXT_SUFFIXES) or any(
        path.absolute().match(glob) for entry in formats.values() for glob in entry.extra_files
    )


def would_read(folder: Path, file: Path, formats: Mapping[str, Format] | None = None) -> bool:
    """Whether a training file at `file`, which need not exist, is opened when `folder` is read.

    `formats` are those of a project's registry, whose own may open further files.
    """
    if not folder.is_dir():
        return False
    target = file.resolve()
    # Links give one file several names, and any of them may be the one that is read.
    paths = []
    for parent, names in _listing(folder):
        paths += [parent / name for name in names if (parent / name).resolve() == target]
        if target.is_relative_to(real := parent.resolve()):
            parts = target.relative_to(real).parts
            if parts and not any(map(_is_ignored, parts)) and not (real / parts[0]).is_dir():
                paths.append(parent.joinpath(*parts))
    projects = RasaProjects(folder, folder_sources(folder, None))
    return any(
        is_opened(path, formats or bundled_formats()) and not projects.leave_out(path)
        for path in paths
    )


def folder_sources(folder: Path, encoding: str | None) -> Iterator[Source]:
    paths = (parent / name for parent, names in _listing(folder) for name in names)
    files = ((path, partial(read_file, path)) for path in paths if not path.is_fifo())
    return _sources(files, encoding, on_disk=True)


def zip_sources(path: Path, archive: Archive, encoding: str | None) -> Iterator[Source]:
    files = []
    for info in archive.members:
        parts = PurePosixPath(info.filename.replace("\\", "/").lstrip("/")).parts
        if not any(map(_is_ignored, parts)):
            files.append((path.joinpath(*parts), partial(archive.read, info)))
    return _sources(files, encoding, on_disk=False)


def _sources(
    files: Iterable[tuple[Path, Loader]], encoding: str | None, *, on_disk: bool
) -> Iterator[Source]:
    """The files as `Source`s, sorted so that a folder and its zip give rows in the same order."""
    ordered = sorted(files, key=lambda file: file[0].parts)
    listing: dict[Path, dict[str, Loader]] = defaultdict(dict)
    for path, load in ordered:
        listing[path.parent][path.name] = load
    return (Source(path, load, encoding, listing, on_disk) for path, load in ordered)


def _listing(folder: Path) -> Iterator[tuple[Path, list[str]]]:
    """Each folder that is entered, with the names of its files."""

    def refuse(error: OSError) -> None:
        raise unreadable(error.filename, error)

    visited = set()
    count = 0
    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        real = Path(parent).resolve()
        if real in visited or "pyvenv.cfg" in files:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not _is_ignored(name))
        count += len(files) + len(folders)
        limits.FILES.check(count, str(folder))
        yield Path(parent), [name for name in files if not _is_ignored(name)]


def _is_ignored(name: str) -> bool:
    """Whether a name is that of a hidden file, a lock file, a README, a baseline or a cache."""
    hidden = name.startswith((".", "~$")) and name != ".."
    ours = name.startswith("intentbench") and "baseline" in name
    return hidden or ours or name in _TOOL_FOLDERS or name.lower() == "readme.md"
