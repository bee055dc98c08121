"""Read rows from a file, a folder or a zip."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from intentbench.data.formats.archive import Archive, is_zip
from intentbench.data.formats.catalogue import TABLE_READERS, VENDOR_READERS, check_format, identify
from intentbench.data.formats.collect import Collector
from intentbench.data.formats.folders import (
    DOCUMENT_SUFFIXES,
    TABLE_SUFFIXES,
    folder_sources,
    zip_sources,
)
from intentbench.data.formats.problems import MalformedError, UnrecognisedError, listing, warn
from intentbench.data.formats.projects import RasaProjects
from intentbench.data.formats.source import Source, open_source
from intentbench.data.formats.tables import headers
from intentbench.data.formats.tables.grid import Grid
from intentbench.data.formats.tables.layout import column_names, has_known_header
from intentbench.data.formats.tables.utterances import layouts, read_utterances
from intentbench.data.rows import Row
from intentbench.errors import InputError
from intentbench.registry.base import ReadOptions

NO_OPTIONS = ReadOptions()

_NOTHING_FOUND = "Check that it has both texts and intents, or name its format with --format."
_DELIMITED = ("csv", "tsv", "watson-csv")
_UNOPENED_SUFFIXES = (".zip", ".xls", ".ods")
_TRAINING_WORDS = re.compile(rb"intent|nlu|utterance|usersays|trainingphrases", re.IGNORECASE)


def read_rows(path: Path, options: ReadOptions = NO_OPTIONS) -> list[Row]:
    """The utterances in a file, folder or zip of any supported format, in the order written."""
    check_format(options.format)
    collector = Collector(str(path), options)
    passed_over: list[InputError] = []
    source = open_source(path, options.encoding)
    if source is None:
        members = partial(folder_sources, path, options.encoding)
        passed_over = _read_many(_training_files(path, members), options, collector)
    elif is_zip(source) and not (archive := Archive(source)).is_workbook:
        members = partial(zip_sources, path, archive, options.encoding)
        passed_over = _read_many(_training_files(path, members), options, collector)
    else:
        _read_one(source, options, collector)
    rows = collector.finish()
    if not rows:
        read_as = f" when read as {options.format}" if options.format else ""
        why = f"Left out {passed_over[0]}" if passed_over else _NOTHING_FOUND
        raise InputError(f"{path}: holds no labelled utterances{read_as}. {why}")
    for problem in passed_over:
        warn(f"Left out {problem}")
    return rows


def _training_files(top: Path, members: Callable[[], Iterator[Source]]) -> Iterator[Source]:
    projects = RasaProjects(top, members())
    copies = []
    for source in members():
        if not projects.leave_out(source.path):
            yield source
            continue
        with suppress(InputError):
            if _member_format(source, NO_OPTIONS) in (*VENDOR_READERS, "csv", "xlsx"):
                copies.append(str(source.path.relative_to(top)))
    if copies:
        warn(
            f"{top}: left out {listing(copies)}, since a Rasa project trains on its data/ "
            "folder alone. Name that folder to confirm it."
        )


def _read_one(source: Source, options: ReadOptions, collector: Collector) -> None:
    name = options.format or identify(source)
    if name in VENDOR_READERS:
        collector.add(source.name, VENDOR_READERS[name](source))
    else:
        _add_tables(TABLE_READERS[name](source), options, collector)


def _add_tables(grids: list[Grid], options: ReadOptions, collector: Collector) -> None:
    if options.format == "watson-csv":
        options = ReadOptions(
            text_column=options.text_column or 1, intent_column=options.intent_column or 2
        )
    for layout in layouts(grids, options):
        collector.add(layout.grid.file, read_utterances(layout))


def _read_many(
    sources: Iterable[Source], options: ReadOptions, collector: Collector
) -> list[InputError]:
    """Read what is training data, and return the reasons for any doubtful file left out."""
    passed_over: list[InputError] = []
    unheaded: list[list[Grid]] = []
    has_export = False
    for source in sources:
        try:
            name = _member_format(source, options)
            if name in VENDOR_READERS:
                collector.add(source.name, VENDOR_READERS[name](source))
                has_export = True
            elif name is not None:
                grids = TABLE_READERS[name](source)
                if _holds_predictions(grids, options):
                    problem = "holds predictions. Name it directly to use it as training data."
                    passed_over.append(InputError(f"{source.name}: {problem}"))
                elif any(has_known_header(grid, options) for grid in grids):
                    _add_tables(grids, options, collector)
                elif source.suffix != ".json" or options.format:
                    unheaded.append(grids)
        except UnrecognisedError as error:
            # Configuration, stories and notes are expected beside the data; a table is not.
            if source.suffix not in DOCUMENT_SUFFIXES:
                passed_over.append(error)
        except MalformedError as error:
            if source.suffix in TABLE_SUFFIXES or _may_be_training_data(source):
                raise
            passed_over.append(error)
    for grids in filter(None, unheaded):
        try:
            if has_export:
                raise UnrecognisedError(
                    f"{grids[0].file}: no header names a text and an intent column. "
                    "Add one if this table is training data."
                )
            _add_tables(grids, options, collector)
        except UnrecognisedError as error:
            passed_over.append(error)
    return passed_over


def _member_format(source: Source, options: ReadOptions) -> str | None:
    """The format of a file in a folder, or None. There, `--format` picks among the files."""
    wanted = options.format
    if wanted in _DELIMITED:
        return wanted if source.suffix in (".csv", ".tsv", ".txt") else None
    if source.suffix in _UNOPENED_SUFFIXES and not wanted:
        raise UnrecognisedError(f"{source.name}: not opened in a folder. Name it directly.")
    if source.suffix not in (*DOCUMENT_SUFFIXES, *TABLE_SUFFIXES):
        return None
    name = identify(source)
    return name if wanted in (None, name) else None


def _holds_predictions(grids: list[Grid], options: ReadOptions) -> bool:
    """The results of an earlier test would put every utterance in a second time."""
    return any(headers.PREDICTED.columns(column_names(grid, options)) for grid in grids)


def _may_be_training_data(source: Source) -> bool:
    """Damage to such a file must stop the run, while a broken settings file need not."""
    near_path = "/".join(source.path.parts[-3:]).encode(errors="replace")
    content = source.data.replace(b"\0", b"")
    return source.suffix == ".lu" or any(map(_TRAINING_WORDS.search, (near_path, content)))
