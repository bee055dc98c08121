"""Records what reading some data gave, and how each file was understood."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from intentbench.core.rows import Row
from intentbench.registry.base import FileOptions, PinnedFile, ReadOptions


@dataclass
class Reading:
    """The result of reading the file, folder or zip at `path`: its rows, and how they were read."""

    path: Path
    rows: list[Row] = field(default_factory=list)
    # For each file that was read, the options that say how, with nothing left to guess.
    files: dict[Path, FileOptions] = field(default_factory=dict)
    # The files of a folder that hold no training data.
    skipped: list[Path] = field(default_factory=list)
    # The skipped files that might hold some after all, by their paths inside the folder.
    doubted: list[str] = field(default_factory=list)
    # Entities and slots that the files mark, and that rows do not keep.
    annotations: int = 0

    @property
    def formats(self) -> Counter[str]:
        """How many files were read in each format."""
        return Counter(options.format or "" for options in self.files.values())


def pinned(options: ReadOptions, readings: Sequence[Reading], folder: Path) -> ReadOptions:
    """`options`, with all that the `readings` guessed filled in. Paths are relative to `folder`."""
    if any(reading.path not in reading.files for reading in readings):  # a folder or a zip
        doubted = [path for reading in readings for path in reading.doubted]
        options = options.model_copy(update={"leave_out": (*(options.leave_out or ()), *doubted)})
    files = {path: found for reading in readings for path, found in reading.files.items()}
    kinds = [found.model_dump(exclude_none=True) for found in files.values()]
    # In a folder, a format filters the files. Pinning a table's would exclude any table added
    # later.
    given = {reading.path for reading in readings}
    loose = {path for path, found in files.items() if path in given or found.table_shape}
    is_uniform = all(kind == kinds[0] for kind in kinds) and loose <= given
    if is_uniform and all(map(_is_harmless_elsewhere, files.values())):
        return options.model_copy(update=kinds[0])
    pins = [
        PinnedFile(path=_seen_from(folder, path), **kind)
        for path, kind in zip(files, kinds, strict=True)
        if path in loose
    ]
    rest = {found.format for path, found in files.items() if path not in loose}
    name = rest.pop() if len(rest) == 1 else options.format
    return options.model_copy(update={"format": name, "per_file": tuple(pins)})


def _is_harmless_elsewhere(found: FileOptions) -> bool:
    """Whether a test set that is added later would be refused under these options, not misread."""
    by_name = not any(isinstance(each, int) for each in (found.text_column, found.intent_column))
    return by_name and found.table_shape in (None, "rows") and found.split_cells in (None, "none")


def _seen_from(folder: Path, path: Path) -> str:
    whole, folder = path.absolute(), folder.absolute()
    return (whole.relative_to(folder) if whole.is_relative_to(folder) else whole).as_posix()
