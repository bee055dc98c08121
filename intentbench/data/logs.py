"""Reads a log, whole or in batches: what a bot's users wrote, with no labels."""

import codecs
import datetime
import io
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any

from intentbench.core.errors import InputError, MalformedError, warn_at
from intentbench.data.dates import Logged, read_days, refuse_dates_alone
from intentbench.data.formats import limits
from intentbench.data.formats.source import (
    JSON_SUFFIXES,
    OPENS_AS_JSON,
    Archive,
    Source,
    is_zip,
    open_source,
    unreadable,
)
from intentbench.data.formats.tables import files
from intentbench.data.formats.tables.grid import Grid, TableRow, is_missing
from intentbench.data.formats.tables.headers import Choice, DataTable
from intentbench.data.formats.utterances import clean
from intentbench.data.memory import as_grid, is_table
from intentbench.data.speakers import EVERY_ROW
from intentbench.data.transcripts import (
    json_messages,
    log_separator,
    opens_as_a_table,
    split_log,
    table_messages,
    typed_messages,
)
from intentbench.data.typed import typed_layout
from intentbench.registry.base import NO_OPTIONS, ReadOptions

Log = str | Path | Iterable[Any]

STANDARD_INPUT = "-"
BYTES_PER_READ = 1 << 16
MESSAGES_PER_BATCH = 1024
# A table is streamed in pieces. Each is read below the top rows, which settle its columns.
TOP_ROWS = 100
LINES_PER_PIECE = 20_000

_EXPECTED = (
    "Give a .txt file with a message on each line, a table with a text column, or a log of Rasa, "
    "Dialogflow or Watson."
)
_TRAINING_SUFFIXES = (".yml", ".yaml", ".md", ".lu")
_DELIMITED_SUFFIXES = (".csv", ".tsv")


@dataclass(frozen=True, slots=True)
class Message:
    """What a user wrote, where it was read, and the day it was sent if the log says."""

    text: str
    file: str = ""
    line: int = 0
    date: datetime.date | None = None

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}"


def read_log(path: Path, options: ReadOptions = NO_OPTIONS) -> list[Message]:
    """The users' messages in a log, in order and with their repeats.

    Only the options `text_column`, `user_rows` and `encoding` apply. No message is an error.
    """
    source = open_source(path, options.encoding)
    if source is None:
        raise InputError(f"{path}: is a folder, but a log is one file. {_EXPECTED}")
    return _as_messages(_logged(source, options), source.name)


def log_name(log: Log) -> str:
    return str(log) if isinstance(log, str | Path) else "<log>"


def open_log(log: Log, options: ReadOptions = NO_OPTIONS) -> list[Message]:
    """The messages of a path, a DataFrame, a `datasets.Dataset` or a list of texts."""
    if isinstance(log, str | Path):
        return read_log(Path(log), options)
    if is_table(log):
        grid = as_grid(log, log_name(log))
    else:
        texts = ["" if is_missing(text) else text for text in log]
        if not all(isinstance(text, str) for text in texts):
            raise InputError("The log is not a list of texts. Give one, a DataFrame or a path.")
        records = [TableRow(line, [text]) for line, text in enumerate(texts, start=1)]
        grid = Grid(log_name(log), records, ["text"])
    return _as_messages(table_messages([grid], options), grid.file)


def _as_messages(logged: Sequence[Logged], file: str) -> list[Message]:
    limits.ROWS.check(len(logged), file)
    if not logged:
        raise InputError(f"{file}: holds no messages. {_EXPECTED}")
    refuse_dates_alone(logged, file)
    return _cleaned(logged, file, read_days(logged, file))


def _cleaned(
    logged: Sequence[Logged], file: str, days: Iterable[datetime.date | None]
) -> list[Message]:
    most = limits.LENGTH.most
    long = [each.line for each in logged if len(each.text) > most]
    warn_at(file, long, f"read only the first {most:,} characters of a longer message.")
    return [
        Message(clean(each.text.lstrip()[:most], file, each.line), file, each.line, day)
        for each, day in zip(logged, days, strict=False)
    ]


def read_tables(source: Source, choice: Choice) -> list[DataTable]:
    """The tables of a file that is laid out as a log is, such as a sheet of messages to label."""
    return [split_log(grid, choice) for grid in _grids(source, choice)]


def _grids(source: Source, choice: Choice) -> list[Grid]:
    if source.data.startswith(files.PARQUET_SIGNATURE):
        return files.read_parquet(source)
    if not is_zip(source):
        return files.read_delimited(source, log_separator(source.name, source.lines, choice))
    if not Archive(source).is_workbook:
        raise InputError(
            f"{source.name}: is a zip, but not an xlsx workbook. Unpack or convert it."
        )
    return files.read_workbook(source)


def _is_binary(source: Source) -> bool:
    return source.data.startswith(files.PARQUET_SIGNATURE) or is_zip(source)


def _logged(source: Source, options: ReadOptions) -> list[Logged]:
    choice = options.text_column
    if _is_binary(source):
        return table_messages(_grids(source, choice), options)
    if source.suffix in _TRAINING_SUFFIXES:
        raise InputError(f"{source.name}: is named like training data, not a log. {_EXPECTED}")
    is_named_json = source.suffix in JSON_SUFFIXES
    if source.text.strip() and (is_named_json or OPENS_AS_JSON.match(source.text)):
        try:
            return json_messages(source.json_document, options)
        except MalformedError:
            if is_named_json:
                raise
    if source.suffix in _DELIMITED_SUFFIXES or opens_as_a_table(source.name, source.lines, choice):
        return table_messages(_grids(source, choice), options)
    lines = _plain(source.lines, first=1)
    if layout := typed_layout(source.lines):
        return typed_messages(source.name, lines, layout, options)
    _refuse_conditions(source.name, options)
    return lines


def _refuse_conditions(file: str, options: ReadOptions) -> None:
    if set(options.user_rows) - {EVERY_ROW}:
        raise InputError(
            f"{file}: --user-rows cannot choose among its lines, since no speakers were found. "
            'Start each turn as "User: hello" does, or drop the option if users wrote every line.'
        )


def _plain(lines: list[str], first: int) -> list[Logged]:
    numbered = enumerate(lines, start=first)
    return [Logged(line, number) for number, line in numbered if line.lstrip("\ufeff").strip()]


def stream_log(log: str | Path, options: ReadOptions) -> Iterator[list[Message]]:
    """The messages that `read_log` gives, in batches and without their dates.

    Plain text, CSV and TSV are read as they come. Any other kind of log has to be read whole.
    """
    is_piped = str(log) == STANDARD_INPUT
    path, is_empty = Path("standard input" if is_piped else log), True
    if is_piped and sys.stdin is None:
        raise InputError("Standard input is closed. Pipe messages in, or give --file a path.")
    try:
        with nullcontext(sys.stdin.buffer) if is_piped else path.open("rb") as file:
            for piece in _pieces(path, file, options):
                logged = iter(piece)
                while batch := list(islice(logged, MESSAGES_PER_BATCH)):
                    if is_empty:
                        refuse_dates_alone(batch, str(path))
                    is_empty = False
                    yield _cleaned(batch, str(path), repeat(None))
    except OSError as error:
        raise unreadable(path, error) from error
    if is_empty:
        raise InputError(f"{path}: holds no messages. {_EXPECTED}")


def _pieces(path: Path, file: Any, options: ReadOptions) -> Iterable[list[Logged]]:
    first, choice = file.read1(BYTES_PER_READ), options.text_column
    if not _is_text(Source(path, lambda: first), options.encoding):
        data = first + file.read(limits.FILE_SIZE.most)
        limits.FILE_SIZE.check(len(data), str(path))
        return [_logged(Source(path, lambda: data, options.encoding), options)]
    rest = iter(partial(file.read1, BYTES_PER_READ), b"")
    blocks = _lines(chain([first], rest), path, options.encoding or "UTF-8")
    top = next(blocks, [])
    top[:1] = [line.removeprefix("\ufeff") for line in top[:1]]
    blocks = chain([top], blocks)
    if path.suffix.lower() in _DELIMITED_SUFFIXES or opens_as_a_table(str(path), top, choice):
        return _table_pieces(str(path), chain.from_iterable(blocks), options)
    _refuse_conditions(str(path), options)
    return _plain_pieces(blocks)


def _is_text(start: Source, encoding: str | None) -> bool:
    """Whether a file that starts with these bytes can be read line by line."""
    if start.suffix in (*JSON_SUFFIXES, *_TRAINING_SUFFIXES) or _is_binary(start):
        return False
    try:
        text = codecs.getincrementaldecoder(encoding or "UTF-8")().decode(start.data)
    except (LookupError, TypeError, ValueError):
        return False
    text = text.removeprefix("\ufeff")
    return not ("\0" in text or OPENS_AS_JSON.match(text) or typed_layout([text]))


def _lines(blocks: Iterable[bytes], path: Path, encoding: str) -> Iterator[list[str]]:
    """The whole lines that each block of bytes brings."""
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
    count, unfinished = 0, ""
    for block in chain(blocks, [b""]):
        try:
            text = decoder.decode(block, final=not block)
        except UnicodeDecodeError as error:
            line = count + 1 + error.object.count(b"\n", 0, error.start)
            raise InputError(
                f"{path}:{line}: not {encoding} text. Save it as UTF-8, or give --encoding."
            ) from error
        *lines, unfinished = (unfinished + text).split("\n")
        count += len(lines)
        limits.UNBROKEN.check(len(unfinished), f"{path}:{count + 1}")
        if lines:
            yield lines
    if unfinished:
        yield [unfinished]


def _plain_pieces(blocks: Iterable[list[str]]) -> Iterator[list[Logged]]:
    first = 1
    for lines in blocks:
        yield _plain(lines, first)
        first += len(lines)


def _table_pieces(file: str, lines: Iterator[str], options: ReadOptions) -> Iterator[list[Logged]]:
    """The messages of a CSV or TSV file, a piece at a time."""
    if not (first := list(islice(lines, files.LINES_SAMPLED))):
        return
    separator = log_separator(file, first, options.text_column)
    top: list[TableRow] = []
    for grid in files.stream_delimited(file, chain(first, lines), separator, LINES_PER_PIECE):
        done, grid.rows = top[-1].line if top else 0, top + grid.rows
        yield [each for each in table_messages([grid], options) if each.line > done]
        top = grid.rows[:TOP_ROWS]
