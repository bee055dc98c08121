"""Rewrite training data in another format."""

from pathlib import Path

from intentbench.api.runs import load_split
from intentbench.data.formats.writers import write_rows
from intentbench.data.rows import Row
from intentbench.errors import InputError
from intentbench.registry.base import ReadOptions
from intentbench.registry.catalogue import Registry


def convert(
    data: str | Path,
    out: str | Path,
    to: str | None = None,
    *,
    overwrite: bool = False,
    options: ReadOptions | None = None,
    registry: Registry | None = None,
) -> list[Row]:
    """Write the training rows to `out`, in the format `to` or else that of its suffix."""
    out = Path(out)
    rows = list(load_split(data, options=options, registry=registry).train)
    if out.exists():
        sources = {Path(data), *map(Path, {row.file for row in rows})}
        if any(source.exists() and out.samefile(source) for source in sources):
            raise InputError(
                f"{out}: is part of the data, and would lose all but its texts and intents. "
                "Write to another file."
            )
        if not overwrite:
            raise InputError(f"{out}: already exists. Choose another name, or add --overwrite.")
    write_rows(rows, out, to)
    return rows
