"""What each shard of a pytest run found, and the verdict on them all."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from intentbench.core.errors import InputError
from intentbench.engine.recorded_runs import RecordedRun
from intentbench.support.documents import Document, Record

FILE_PATTERN = "intentbench-shard-*-of-*.json"


class Case(Record):
    """A finished case, as a shard's file and the report list it."""

    name: str
    measured: str = ""
    expected: str = ""
    status: str = "failed"
    message: str = ""

    @property
    def failed(self) -> bool:
        return self.status == "failed"


class ShardResult(Document):
    """The file that one shard writes: its cases, its recorded runs and pytest's exit status.

    `selection` is a digest of how all the cases were divided, which is the same in every shard.
    """

    KIND = "intentbench shard"
    SEALED = True

    number: int
    count: int
    selection: str
    exit_status: int
    cases: list[Case]
    runs: list[RecordedRun]

    @property
    def file_name(self) -> str:
        return f"intentbench-shard-{self.number}-of-{self.count}.json"


@dataclass(frozen=True)
class Merged:
    """The cases and recorded runs of all the shards of one pytest run."""

    cases: list[Case]
    runs: list[RecordedRun]

    @property
    def passed(self) -> bool:
        return not any(case.failed for case in self.cases)


def merge_shards(*paths: str | Path, record_to: str | Path | None = None) -> Merged:
    """Join the results of `pytest --ib-shard K/N` into one verdict.

    `paths` are the shards' files, or folders to search for them; by default, the working folder.
    The shards' recorded runs are added to this machine's cache, and to `record_to` if it is given.
    """
    files = {file.resolve(): file for path in paths or ["."] for file in _files(Path(path))}
    shards = {file: ShardResult.read(file) for file in files.values()}
    _check_whole(shards)
    cases = [case for shard in shards.values() for case in _cases(shard)]
    every_run = (run for shard in shards.values() for run in shard.runs)
    newest = {
        (run.provenance.model, run.split, run.inputs, run.provenance.seed): run
        for run in sorted(every_run, key=lambda run: run.provenance.created)
    }
    for run in newest.values():
        run.keep()
        if record_to is not None:
            run.keep(Path(record_to))
    return Merged(sorted(cases, key=lambda case: case.name), list(newest.values()))


def _files(path: Path) -> list[Path]:
    found = sorted(path.rglob(FILE_PATTERN)) if path.is_dir() else [path]
    if not found:
        raise InputError(f"{path}: holds no {FILE_PATTERN}. `pytest --ib-shard K/N` writes them.")
    return found


def _cases(shard: ShardResult) -> list[Case]:
    """A shard's cases, plus a failed one if pytest failed without any, as when interrupted."""
    if shard.exit_status == 0 or any(case.failed for case in shard.cases):
        return shard.cases
    message = f"pytest exited with {shard.exit_status}. Look in that job's output."
    return [*shard.cases, Case(name=f"shard {shard.number}/{shard.count}", message=message)]


def _check_whole(shards: Mapping[Path, ShardResult]) -> None:
    """Raise an `InputError` unless these are exactly the shards of one run."""
    (first_path, first), *_ = shards.items()
    paths: dict[int, Path] = {}
    for path, shard in shards.items():
        if (shard.count, shard.selection) != (first.count, first.selection):
            raise InputError(
                f"{path}: is not from the same run as {first_path}. Give every job the same "
                "commit, the same N and the same pytest options, and remove older shards' files."
            )
        if paths.setdefault(shard.number, path) != path:
            raise InputError(f"{path}: is the same shard as {paths[shard.number]}. Keep one.")
    if missing := [str(number) for number in range(1, first.count + 1) if number not in paths]:
        raise InputError(
            f"Of {first.count} shards, these are missing: {', '.join(missing)}. "
            "Run them, or check that their jobs kept their files."
        )
