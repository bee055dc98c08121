"""Join the shards of a pytest run."""

from collections.abc import Iterator
from pathlib import Path

from intentbench.core.errors import InputError
from intentbench.jobs.shards.merging import FILE_PATTERN, Merged, ShardResult, merge


def merge_shards(*paths: str | Path, record_to: str | Path | None = None) -> Merged:
    """Join the results of `pytest --ib-shard K/N` into one verdict.

    `paths` are the shards' files, or folders to search for them; by default, the working folder.
    The shards' recorded runs are added to this machine's cache, and to `record_to` if it is given.
    """
    files = {file.resolve(): file for path in paths or ["."] for file in _files(Path(path))}
    merged = merge({file: ShardResult.read(file) for file in files.values()})
    for run in merged.runs:
        run.keep()
        if record_to is not None:
            run.keep(Path(record_to))
    return merged


def _files(path: Path) -> Iterator[Path]:
    found = sorted(path.rglob(FILE_PATTERN)) if path.is_dir() else [path]
    if not found:
        raise InputError(f"{path}: holds no {FILE_PATTERN}. `pytest --ib-shard K/N` writes them.")
    yield from found
