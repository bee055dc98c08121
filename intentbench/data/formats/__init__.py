"""Readers for the files that teams already have."""

import csv
from pathlib import Path

from intentbench.data.rows import Row
from intentbench.errors import InputError
from intentbench.registry.base import ReadOptions

FORMATS = ("csv", "tsv")


def records(path: Path, options: ReadOptions) -> list[tuple[int, dict[str, str]]]:
    try:
        with path.open(encoding=options.encoding or "utf-8-sig", newline="") as file:
            reader = csv.DictReader(file, delimiter="\t" if path.suffix == ".tsv" else ",")
            return [(reader.line_num, record) for record in reader]
    except (OSError, UnicodeError) as error:
        raise InputError(f"{path}: cannot read ({error}). Check it, and --encoding.") from error


def label(cell: str) -> str | None:
    return None if cell in ("", "NO_NODES_DETECTED") else cell


def read_rows(path: Path, options: ReadOptions = ReadOptions()) -> list[Row]:  # noqa: B008
    rows = [
        Row(
            record.get("text") or record["sentence"],
            label(record.get("intent") or record.get("label", "")),
            str(path),
            line,
        )
        for line, record in records(path, options)
    ]
    if not rows:
        raise InputError(f"{path}: holds no utterances. Add some.")
    return rows
