"""Rewrites training data in another format."""

from pathlib import Path

from intentbench.core.errors import InputError, warn
from intentbench.core.rows import Row
from intentbench.data.formats.writers import write_rows
from intentbench.data.outputs import Output
from intentbench.engine.resolving import DataSource, inputs_of, open_data
from intentbench.registry.base import ReadOptions
from intentbench.registry.catalogue import Registry


def convert(
    data: DataSource,
    out: str | Path,
    to: str | None = None,
    *,
    overwrite: bool = False,
    options: ReadOptions | None = None,
    registry: Registry | None = None,
) -> list[Row]:
    """Write the training rows of `data` to the file `out`, and return them.

    `to` is `"rasa-yaml"`, `"csv"` or `"jsonl"`, and by default follows the suffix of `out`. Only
    texts and intents are written. An existing file is replaced only with `overwrite`.
    """
    source = open_data(data, None, options, registry)
    rows, described = list(source.split().train), len(source.split().descriptions)
    if not rows:
        raise InputError(f"{source.label}: has only descriptions, and no examples to write.")
    output = Output(out, reads=inputs_of(source), overwrite=overwrite)
    write_rows(rows, output.path, to)
    if described:
        warn(f"{out}: leaves behind the descriptions ({described:,}). Keep the original.")
    if source.annotations:
        warn(
            f"{out}: holds texts and intents only, and leaves behind the data's entity and "
            f"slot annotations ({source.annotations:,}). Keep the original if you need them."
        )
    return rows
