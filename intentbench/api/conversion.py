"""Rewrite training data in another format."""

from pathlib import Path

from intentbench.api.runs import open_data
from intentbench.data.formats.writers import write_rows
from intentbench.data.outputs import Output
from intentbench.data.rows import Row
from intentbench.errors import InputError
from intentbench.registry.base import ReadOptions
from intentbench.registry.catalogue import Registry
from intentbench.results.inputs import data_inputs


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
    source = open_data(data, None, options, registry)
    rows = list(source.split().train)
    output = Output(out, reads=data_inputs(source))
    if output.path.is_file() and not overwrite:
        raise InputError(f"{out}: already exists. Choose another name, or add --overwrite.")
    write_rows(rows, output.path, to)
    return rows
