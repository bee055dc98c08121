"""Warns when an option for reading files, such as --text-column, had no effect."""

import warnings
from collections.abc import Collection, Iterable
from pathlib import Path

from intentbench.core.errors import DataWarning
from intentbench.data.formats.catalogue import VENDOR_READERS, identify
from intentbench.data.formats.problems import UnrecognisedError
from intentbench.data.formats.source import open_source
from intentbench.registry.base import ReadOptions

_COLUMN_OPTIONS = ("text_column", "intent_column", "table_shape", "split_cells")
_BINARY_SUFFIXES = (".parquet", ".xlsx", ".xlsm")


def warn_of_idle_options(name: str, options: ReadOptions, files: Collection[str]) -> None:
    """Warn of each given option that applies to none of the `files`. A named split has no files."""
    given = [field for field, value in options if value not in (None, (), [])]
    if not files:
        _warn(name, given, "reading a file of your own, and this is a named split")
        return
    columns = [field for field in given if field in _COLUMN_OPTIONS]
    if columns and all(_is_export(Path(file), options) for file in files):
        _warn(name, columns, "reading a table, and this is a bot's export")
    if options.encoding and all(Path(file).suffix.lower() in _BINARY_SUFFIXES for file in files):
        _warn(name, ["encoding"], "reading a text file, and this is a binary one")


def _is_export(file: Path, options: ReadOptions) -> bool:
    if options.format:
        return options.format in VENDOR_READERS
    if file.is_file() and (source := open_source(file, options.encoding)):
        try:
            return identify(source) in VENDOR_READERS
        except UnrecognisedError:  # it was read, so its format is the project's own
            return True
    # A member of a zip, or a sheet of a workbook, cannot be opened by its name.
    return file.suffix.lower() in (".json", ".yml", ".yaml", ".lu")


def _warn(name: str, fields: Iterable[str], purpose: str) -> None:
    for field in fields:
        flag = f"--{field.replace('_', '-')}"
        message = f"{name}: {flag} has no effect. It is for {purpose}."
        warnings.warn(message, DataWarning, stacklevel=4)
