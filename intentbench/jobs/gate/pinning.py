"""Shows how `init` read the data, and records it so that later runs read it the same way."""

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import tomlkit

from intentbench.core.errors import listing, quoted
from intentbench.core.rows import Row, RowCounts
from intentbench.data.formats.reader import Reading, pinned, read
from intentbench.registry.base import FileOptions, ReadOptions
from intentbench.registry.catalogue import Registry

ROWS_SHOWN = 3


def pin_reading(
    paths: Sequence[Path],
    options: ReadOptions,
    registry: Registry,
    folder: Path,
    on_read: Callable[[Reading], None] | None = None,
) -> ReadOptions:
    """Read `paths`, and return `options` with everything that had to be guessed filled in.

    Paths in the result are relative to `folder`.
    """

    def read_all(options: ReadOptions) -> tuple[list[Reading], list[Warning | str]]:
        with warnings.catch_warnings(record=True, action="always") as caught:
            readings = [read(path, options, registry.formats) for path in paths]
        return readings, [each.message for each in caught]

    readings, said = read_all(options)
    settled = pinned(options, readings, folder)
    # The gate's own reading repeats every warning but those about a guess.
    repeated = set(map(str, read_all(settled)[1])) if said else set()
    for message in said:
        if str(message) not in repeated:
            warnings.warn(message, stacklevel=2)
    if on_read:
        for reading in readings:
            on_read(reading)
    return settled


def inline(fields: dict[str, Any]) -> dict[str, Any]:
    """A gate's fields, with `per_file` as inline tables.

    As `[[...]]` sections they would capture any field that the user adds below them.
    """
    files = tomlkit.array().multiline(True)
    for pin in fields.get("per_file", ()):
        table = tomlkit.inline_table()
        table.update({"path": pin["path"]} | pin)
        files.append(table)
    return fields | {"per_file": files} if files else fields


def reading_text(reading: Reading) -> str:
    formats = " and ".join(
        name if len(reading.files) == 1 else f"{name} ({count:,} of its files)"
        for name, count in reading.formats.items()
    )
    lines = [f"Read {reading.path} as {formats}: {RowCounts.of(reading.rows)}."]
    lines += dict.fromkeys(
        f"  {_table_text(options)}" for options in reading.files.values() if options.table_shape
    )
    lines += [
        f"  {row.place}  {quoted(row.text)} -> {row.intent or 'out of scope'}"
        for row in _spread(reading.rows)
    ]
    if reading.ignored:
        names = (str(path.relative_to(reading.path)) for path in reading.ignored)
        lines.append(f"  Not read: {listing(names)}.")
    return "\n".join(lines)


def _table_text(options: FileOptions) -> str:
    """A table's options, as the fields that `init` records for it."""
    flags = options.model_dump(exclude={"format"}, exclude_none=True)
    return ", ".join(f"{name.replace('_', ' ')}: {value}" for name, value in flags.items())


def _spread(rows: Sequence[Row]) -> list[Row]:
    """The first row, the last, and some between. A misread file often shows at one end."""
    last = len(rows) - 1
    return [
        rows[at] for at in sorted({last * step // (ROWS_SHOWN - 1) for step in range(ROWS_SHOWN)})
    ]
