"""Reads a log in batches, so that memory use is constant and piped input is answered at once."""

import codecs
import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext, suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from intentbench.core.errors import InputError
from intentbench.data.formats import limits
from intentbench.data.formats.archive import is_zip
from intentbench.data.formats.source import Source, unreadable
from intentbench.data.formats.tables import parquet
from intentbench.data.formats.utterance import clean
from intentbench.data.logs import reader
from intentbench.data.logs.message import Logged, Message
from intentbench.data.logs.tables import Choice, opens_as_a_table
from intentbench.registry.base import ReadOptions

STANDARD_INPUT = "-"
BYTES_PER_READ = 1 << 16
MESSAGES_PER_BATCH = 1024
# A table is read in pieces. Each starts with its top rows, which settle its header and columns.
TOP_ROWS = 100
LINES_PER_PIECE = 20_000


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
                    is_empty = False
                    yield [_message(each, str(path)) for each in batch]
    except OSError as error:
        raise unreadable(path, error) from error
    if is_empty:
        raise InputError(f"{path}: holds no messages. {reader.EXPECTED}")


def _message(logged: Logged, file: str) -> Message:
    return Message(clean(logged.text, file, logged.line), file, logged.line)


def _pieces(path: Path, file: Any, options: ReadOptions) -> Iterable[list[Logged]]:
    first, choice = file.read1(BYTES_PER_READ), options.text_column
    if not _is_text(Source(path, lambda: first), options.encoding):
        data = first + file.read(limits.FILE_SIZE.most)
        limits.FILE_SIZE.check(len(data), str(path))
        return [reader.logged_in(Source(path, lambda: data, options.encoding), choice)]
    rest = iter(partial(file.read1, BYTES_PER_READ), b"")
    blocks = _lines(chain([first], rest), path, options.encoding or "UTF-8")
    top = next(blocks, [])
    blocks, opening = chain([top], blocks), _source(path, top)
    if opening.suffix in (".csv", ".tsv") or opens_as_a_table(opening, choice):
        return _table_pieces(path, chain.from_iterable(blocks), choice)
    return _plain_pieces(blocks)


def _is_text(start: Source, encoding: str | None) -> bool:
    """Whether a file that starts with these bytes can be read line by line."""
    if start.suffix in (*reader.JSON_SUFFIXES, *reader.TRAINING_SUFFIXES):
        return False
    if start.data.startswith(parquet.SIGNATURE) or is_zip(start):
        return False
    try:
        text = codecs.getincrementaldecoder(encoding or "UTF-8")().decode(start.data)
        return "\0" not in text and not reader.OPENS_AS_JSON.match(text.removeprefix("\ufeff"))
    except (LookupError, TypeError, ValueError):
        return False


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
    count = 0
    for lines in blocks:
        numbered = enumerate(lines, start=count + 1)
        yield [Logged(line, number) for number, line in numbered if line.lstrip("\ufeff").strip()]
        count += len(lines)


def _table_pieces(path: Path, lines: Iterator[str], choice: Choice) -> Iterator[list[Logged]]:
    """The messages of a CSV or TSV file, a piece at a time.

    Blank lines replace those already read, so that every row keeps its line number.
    """
    top: list[str] = []
    done, fresh = 0, _take(lines, LINES_PER_PIECE)
    while fresh:
        source = _source(path, [*top, *[""] * (done - len(top)), *fresh])
        limits.FILE_SIZE.check(len(source.data), source.name)
        if (following := next(lines, None)) is not None:
            starts = _row_starts(source, choice)
            if len(starts) <= TOP_ROWS:
                fresh += [following, *_take(lines, len(fresh))]
                continue
            top = top or fresh[: starts[TOP_ROWS] - 1]
        yield [each for each in reader.logged_in(source, choice) if each.line > done]
        done += len(fresh)
        fresh = [] if following is None else _take(chain([following], lines), LINES_PER_PIECE)


def _take(lines: Iterator[str], count: int) -> list[str]:
    """The next `count` lines, and more if needed to close a quoted cell that has line breaks."""
    taken = list(islice(lines, count))
    quotes = sum(line.count('"') for line in taken)
    for line in islice(lines, count if quotes % 2 else 0):
        taken.append(line)
        if (quotes := quotes + line.count('"')) % 2 == 0:
            break
    return taken


def _row_starts(source: Source, choice: Choice) -> list[int]:
    """The line on which each row starts, or none if the piece may have been cut inside a cell."""
    with suppress(InputError):
        [grid] = reader.read_grids(source, choice)
        # A TSV with an open quote is read without complaint, as one that quotes nothing.
        if grid.separator != "\t" or source.text.count('"') % 2 == 0:
            return [record.line for record in grid.records]
    return []


def _source(path: Path, lines: list[str]) -> Source:
    return Source(path, lambda: "\n".join(lines).encode(errors="surrogatepass"))
