"""Reads rows from a file, a folder or a zip, and records how each file was understood."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from intentbench.core.errors import InputError, MalformedError, UnrecognisedError, listing, warn
from intentbench.core.rows import Description, Row
from intentbench.data.formats import described, folders
from intentbench.data.formats.catalogue import (
    CODED_READERS,
    DESCRIPTIONS,
    TABLE_READERS,
    Formats,
    check_fetched,
    check_format,
    documents,
    identify,
    own_formats,
    read_descriptions,
    read_entry,
)
from intentbench.data.formats.declared import recognises
from intentbench.data.formats.folders import (
    TABLE_SUFFIXES,
    TEXT_SUFFIXES,
    RasaProjects,
    folder_sources,
    is_opened,
    zip_sources,
)
from intentbench.data.formats.source import Archive, Source, is_zip, open_source
from intentbench.data.formats.tables import files, headers
from intentbench.data.formats.tables.grid import Grid
from intentbench.data.formats.tables.labelled import layouts, read_utterances, shared_options
from intentbench.data.formats.tables.layout import has_known_header, split_at_header
from intentbench.data.formats.utterances import Collector
from intentbench.registry.base import NO_OPTIONS, FileOptions, PinnedFile, ReadOptions
from intentbench.registry.loading import bundled_formats

_NOTHING_FOUND = "Check that it has both texts and intents, or name its format with --format."
_DESCRIBE = 'Give a table with the columns "intent" and "description", or a mapping of the two.'
_DELIMITED = ("csv", "tsv", "watson-csv")
_TEXT_FORMATS = ("alexa-txt", "botium-txt", "botpress-txt", "fasttext", "seq-in", *TABLE_READERS)
_UNOPENED_SUFFIXES = (".zip", ".xls", ".ods")


@dataclass
class Reading:
    """The result of reading the file, folder or zip at `path`: its rows, and how they were read."""

    path: Path
    rows: list[Row] = field(default_factory=list)
    # For each file that was read, the options that say how, with nothing left to guess.
    files: dict[Path, FileOptions] = field(default_factory=dict)
    # The files of a folder that hold no training data.
    ignored: list[Path] = field(default_factory=list)
    # The ignored files that might hold some after all, by their paths inside the folder.
    skipped: list[str] = field(default_factory=list)
    # Entities and slots that the files mark, and that rows do not keep.
    annotations: int = 0
    descriptions: list[Description] = field(default_factory=list)

    @property
    def formats(self) -> Counter[str]:
        """How many files were read in each format."""
        return Counter(options.format or "" for options in self.files.values())

    @property
    def has_tables(self) -> bool:
        return any(name in TABLE_READERS for name in self.formats)


def pinned(options: ReadOptions, readings: Sequence[Reading], folder: Path) -> ReadOptions:
    """`options`, with all that the `readings` guessed filled in. Paths are relative to `folder`."""
    if any(reading.path not in reading.files for reading in readings):  # a folder or a zip
        skipped = [path for reading in readings for path in reading.skipped]
        options = options.model_copy(update={"leave_out": (*(options.leave_out or ()), *skipped)})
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
        PinnedFile(path=seen_from(folder, path), **kind)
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


def seen_from(folder: Path, path: Path) -> str:
    """`path` as a TOML file in `folder` names it: relative, unless it is absolute and outside."""
    if path.is_absolute() and not path.is_relative_to(folder.absolute()):
        return path.as_posix()
    return Path(os.path.relpath(path, folder)).as_posix()


def read_rows(
    path: Path, options: ReadOptions = NO_OPTIONS, formats: Formats | None = None
) -> list[Row]:
    """The utterances in a file, folder or zip of any supported format, in the order written.

    `formats` are those of a project's registry, which may declare its own.
    """
    return read(path, options, formats).rows


def read(
    path: Path,
    options: ReadOptions = NO_OPTIONS,
    formats: Formats | None = None,
    *,
    as_test: bool = False,
) -> Reading:
    """Like `read_rows`, but returns a `Reading`, which also says how each file was read.

    A test set has no descriptions, and only a test set takes the test cases of a folder.
    """
    reader = _PathReader(path, options, own_formats(formats), as_test)
    source = open_source(path, options.encoding)
    if source is None:
        reader.add_many(partial(folder_sources, path, options.encoding))
    elif is_zip(source) and not (archive := Archive(source)).is_workbook:
        reader.add_many(partial(zip_sources, path, archive, options.encoding))
    else:
        reader.add_one(source)
    return reader.finish()


def read_test(path: Path, training: Reading, options: ReadOptions, formats: Formats) -> Reading:
    """Read a test set, detecting its format afresh if the training data's options do not fit."""
    try:
        return read(path, options, formats, as_test=True)
    except InputError:
        is_alike = any(
            found.table_shape and file.suffix == path.suffix
            for file, found in training.files.items()
        )
        if options.format and not is_alike and options.for_file(path) is options:
            with suppress(InputError):
                afresh = options.model_copy(update=dict(FileOptions()))
                return read(path, afresh, formats, as_test=True)
        raise


def read_described(path: Path, options: ReadOptions, formats: Formats) -> list[Description]:
    """The descriptions in the file or folder that `--descriptions` names."""
    options, own = ReadOptions(encoding=options.encoding), own_formats(formats)
    if (source := open_source(path, options.encoding)) is not None:
        name = None
        with suppress(UnrecognisedError):
            name = identify(source, own)
        entry = {**own, **bundled_formats()}.get(name or "")
        if not (entry and any(place.describes for place in entry.places)):
            options = options.model_copy(update={"format": DESCRIPTIONS})
    if not (found := read(path, options, formats).descriptions):
        raise InputError(f"{path}: holds no descriptions. {_DESCRIBE}")
    return found


class _PathReader:
    def __init__(self, path: Path, options: ReadOptions, own: Formats, as_test: bool) -> None:
        for each in (options, *options.per_file):
            check_format(each.format, own)
        self._path = path
        self._options = options
        self._own = own
        self._as_test = as_test
        self._entries = {**own, **bundled_formats()}
        self._collector = Collector(str(path), options)
        self._reading = Reading(path)
        self._skipped: dict[Path, InputError] = {}
        self._seen_as: dict[Path, str] = {}
        # Files of a folder that count only if it holds no bot's export.
        self._reserves: list[tuple[Path, Callable[[], None], str]] = []
        # Likewise, but a bot's export is expected to have them beside it.
        self._described: list[Callable[[], None]] = []

    def add_one(self, source: Source) -> None:
        options = self._options.for_file(source.path)
        check_fetched(source)
        self._add(source, options.format or identify(source, self._own), options)

    def add_many(self, members: Callable[[], Iterator[Source]]) -> None:
        """Read the files that are training data, and report any other that might have been."""
        projects = RasaProjects(self._path, members())
        seen, outside = [], []
        leads = {
            entry.front_matter.lower() for entry in self._entries.values() if entry.front_matter
        }
        skills = {each.path.parent for each in members() if each.path.name.lower() in leads}
        for source in members():
            seen.append(source.path)
            if self._inside(source.path) in (self._options.leave_out or ()):
                continue
            if source.path.name.lower() not in leads and not skills.isdisjoint(source.path.parents):
                self._add_attachment(source)
                continue
            if not projects.leave_out(source.path):
                self._add_member(source, projects)
                continue
            with suppress(InputError):
                name = self._member_format(source, NO_OPTIONS)
                if name not in (None, "json", "rasa-stories") and self._holds(name) == "utterances":
                    outside.append(self._inside(source.path))
        self._add_reserves()
        self._reading.ignored = [path for path in seen if path not in self._reading.files]
        if outside:
            warn(
                f"{self._path}: left out {listing(outside)}, since a Rasa project trains on its "
                "data/ folder alone. Name that folder to confirm it."
            )

    def finish(self) -> Reading:
        reading, skipped = self._reading, self._skipped
        reading.rows, reading.annotations = self._collector.finish(), self._collector.annotations
        described = list(self._collector.descriptions.values())
        reading.descriptions = [] if self._as_test else described
        if described and not (reading.rows or reading.descriptions):
            raise InputError(
                f"{self._path}: holds descriptions, and no test cases. Give a table of texts and "
                "the intent that each should get."
            )
        if not (reading.rows or described):
            named = self._options.for_file(self._path).format
            read_as = f" when read as {named}" if named else ""
            hint = _DESCRIBE if named == DESCRIPTIONS else _NOTHING_FOUND
            why = f"Left out {next(iter(skipped.values()))}" if skipped else hint
            ignored = listing(map(self._inside, reading.ignored))
            why += f" These files were not read: {ignored}." if ignored else ""
            raise InputError(f"{self._path}: holds no labelled utterances{read_as}. {why}")
        for path, problem in skipped.items():
            if self._options.leave_out is not None:
                raise InputError(f"{problem} {self._how_to_settle(path)}")
            warn(f"Left out {problem}")
        reading.skipped = list(map(self._inside, skipped))
        return reading

    def _how_to_settle(self, path: Path) -> str:
        name = self._inside(path)
        exclude = f'exclude the file by adding "{name}" to leave_out'
        if path not in self._seen_as:
            return f"If it is not training data, {exclude} in intentbench.toml."
        pin = f'{{ path = "{name}", format = "{self._seen_as[path]}" }}'
        return f"In intentbench.toml, {exclude}, or include it by adding {pin} to per_file."

    def _inside(self, path: Path) -> str:
        return path.relative_to(self._path).as_posix()

    def _holds(self, name: str | None) -> str:
        entry = self._entries.get(name or "")
        if name == DESCRIPTIONS or (entry and entry.describes):
            return "descriptions"
        return entry.holds if entry else "utterances"

    def _add_attachment(self, source: Source) -> None:
        """A skill's other files are its scripts and assets, and perhaps its test cases."""
        if self._as_test and source.suffix == ".json":
            with suppress(*() if b"should_trigger" in source.data else (InputError,)):
                if self._holds(name := identify(source, self._own)) == "test-cases":
                    self._add(source, name, self._options)

    def _add(self, source: Source, name: str, options: ReadOptions) -> None:
        if name in TABLE_READERS:
            self._add_tables(source, name, TABLE_READERS[name](source), options)
            return
        if name in CODED_READERS:
            self._collector.add(source.name, CODED_READERS[name](source))
        elif name == DESCRIPTIONS:
            self._collector.add(source.name, read_descriptions(source))
        else:
            entry = self._entries[name]
            utterances = read_entry(entry, source)
            self._collector.add(source.name, utterances, own_intents=entry.intent_per_file)
        self._reading.files[source.path] = FileOptions(format=name)

    def _add_tables(
        self, source: Source, name: str, grids: list[Grid], options: ReadOptions
    ) -> None:
        if self._is_table_of_descriptions(grids, options):
            self._add(source, DESCRIPTIONS, options)
            return
        if name == "watson-csv":
            columns = {"text_column": options.text_column or 1}
            options = options.model_copy(
                update=columns | {"intent_column": options.intent_column or 2}
            )
        tables = layouts(grids, options)
        for layout in tables:
            self._collector.add(layout.grid.file, read_utterances(layout))
        self._reading.files[source.path] = FileOptions(format=name, **shared_options(tables))

    def _is_table_of_descriptions(self, grids: list[Grid], options: ReadOptions) -> bool:
        is_open = not (self._as_test or options.text_column or options.table_shape)
        return is_open and described.is_only_descriptions(described.tables_of(grids))

    def _add_member(self, source: Source, projects: RasaProjects) -> None:
        options = self._options.for_file(source.path)
        try:
            name = self._member_format(source, options)
            if name is None:
                return
            if (holds := self._holds(name)) == "descriptions":
                self._described.append(partial(self._add, source, name, options))
            elif holds == "test-cases":
                if self._as_test or options.format == name:
                    self._add(source, name, options)
            elif doubt := self._doubt(source, name, options, projects):
                add = partial(self._add, source, name, options)
                self._reserves.append((source.path, add, f"{source.name}: {doubt}"))
            elif name in TABLE_READERS:
                self._add_member_table(source, name, options)
            else:
                self._add(source, name, options)
        except UnrecognisedError as error:
            # Configuration, stories and notes are expected beside the data.
            if folders.may_hold_utterances(source):
                self._skipped[source.path] = error
        except MalformedError as error:
            if source.suffix in TABLE_SUFFIXES or folders.is_damaged_training_data(source):
                raise
            if source.suffix not in TEXT_SUFFIXES:
                self._skipped[source.path] = error

    def _doubt(
        self, source: Source, name: str, options: ReadOptions, projects: RasaProjects
    ) -> str | None:
        """Why the bot's own platform would not train on a file, unless the options ask for it."""
        if name == "rasa-stories" and not options.format:
            return "holds stories. Name it with --test to test on them."
        if options.format and (options is not self._options or name in TABLE_READERS):
            return None
        if projects.pass_over(source):
            return (
                f"this project's Rasa does not read {source.suffix} files. If it is training data, "
                "convert it to YAML."
            )
        if source.suffix in TEXT_SUFFIXES and name not in (*_TEXT_FORMATS, *self._own):
            return f"is {name} under another suffix, as an old copy may be. Rename it to use it."
        return None

    def _add_member_table(self, source: Source, name: str, options: ReadOptions) -> None:
        grids = TABLE_READERS[name](source)
        add = partial(self._add_tables, source, name, grids, options)
        # The results of an earlier test would put every utterance in a second time.
        is_pinned = options.format and options is not self._options
        names = (split_at_header(grid, options).names for grid in grids)
        if not is_pinned and any(map(headers.PREDICTED.columns, names)):
            problem = "holds predictions. Name it directly to use it as training data."
            self._skipped[source.path] = InputError(f"{source.name}: {problem}")
            return
        reason = (
            f"{source.name}: no header names a text and an intent column. "
            "Add one if this table is training data."
        )
        if (
            is_pinned
            or options.table_shape
            or self._is_table_of_descriptions(grids, options)
            or any(has_known_header(grid, options) for grid in grids)
        ):
            add()
        elif source.suffix != ".json" or options.format:
            self._reserves.append((source.path, add, reason))
        else:
            raise UnrecognisedError(reason)

    def _add_reserves(self) -> None:
        has_export = not {*TABLE_READERS, DESCRIPTIONS}.issuperset(self._reading.formats)
        for add in () if has_export else self._described:
            add()
        has_export |= bool(self._described)
        for path, add, reason in self._reserves:
            try:
                if has_export:
                    raise UnrecognisedError(reason)
                add()
            except UnrecognisedError as error:
                self._skipped[path] = error

    def _member_format(self, source: Source, options: ReadOptions) -> str | None:
        """The format of a file in a folder, or `None` to skip it.

        `--format` acts as a filter here.
        """
        wanted = options.format
        if wanted in _DELIMITED and source.suffix in (".csv", ".tsv", ".txt"):
            check_fetched(source)
            return wanted
        if source.suffix in _UNOPENED_SUFFIXES:
            raise UnrecognisedError(f"{source.name}: not opened in a folder. Name it directly.")
        if not is_opened(source.path, self._entries):
            return None
        if source.suffix in TEXT_SUFFIXES and not folders.is_text(source):
            return None
        if wanted and wanted != self._options.format:  # per_file gives this file's format
            check_fetched(source)
            return wanted
        name = self._seen_as[source.path] = identify(source, self._own)
        is_table = source.suffix in TABLE_SUFFIXES or source.suffix == ".json"
        if name == "csv" and not is_table:
            if files.opens_with_header(source) or folders.is_labelled_list(source):
                raise UnrecognisedError(f"{source.name}: is a table. End its name in .csv or .tsv.")
            return None
        if wanted in (None, name):
            return name
        if (
            self._holds(wanted) == "descriptions"
            and name == "rasa-yaml"
            and wanted in self._entries
        ):
            # One file may hold both a project's flows and its examples.
            has_both = any(recognises(self._entries[wanted], root) for root in documents(source))
            return wanted if has_both else None
        if self._holds(name) != "utterances":
            return None
        if name not in ("json", "rasa-stories") or folders.may_hold_utterances(source):
            self._skipped[source.path] = InputError(
                f"{source.name}: is {name}, and only the format {wanted} was asked for."
            )
        return None
