"""One file to read, whether it lies on disk or in a zip."""

import io
import os
import re
import stat
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

from intentbench.core.errors import InputError, MalformedError
from intentbench.data.formats import limits
from intentbench.data.formats.tree import Node, parse_json, parse_yaml

Loader = Callable[[], bytes]

JSON_LINES_SUFFIXES = (".jsonl", ".ndjson")
JSON_SUFFIXES = (".json", *JSON_LINES_SUFFIXES)
OPENS_AS_JSON = re.compile(r'\s*+(?:\{\s*+["}]|\[\s*+["\[\]{])')

_FIRST_TWO_LINES = re.compile(r"\s*+(.*+)\s*+(.?)")
_OPENS_WITH_BRACKET = re.compile(rb"[\s\0\xbb\xbf\xef\xfe\xff]*+[\[{]")
_OPENS_WITH_RECORDS = re.compile(rb"[\s\xbb\xbf\xef]*+\{.*+(?<![,\[{])(?<![,\[{]\r)\s++\{")

_NAME_THE_ENCODING = (
    "Save it as UTF-8, or name its encoding with --encoding: Excel on Windows writes cp1252 "
    'in Western Europe and the Americas, and utf-16 for "Unicode text".'
)
_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")
_DIRECTORY_ENTRY = b"PK\x01\x02"


@dataclass
class Source:
    path: Path
    load: Loader
    encoding: str | None = None
    # The other files of the same folder or zip, by their parent folder and their name.
    listing: Mapping[Path, Mapping[str, Loader]] = field(default_factory=dict)
    on_disk: bool = False

    @cached_property
    def name(self) -> str:
        return str(self.path)

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    def neighbour(self, path: Path) -> "Source | None":
        load = self.listing.get(path.parent, {}).get(path.name)
        if load is None and self.on_disk and os.path.isfile(path):  # noqa: PTH113, never raises
            load = partial(read_file, path)
        return replace(self, path=path, load=load) if load else None

    def neighbours(self, folder: Path) -> "Iterator[Source]":
        for name, load in self.listing.get(folder, {}).items():
            yield replace(self, path=folder / name, load=load)

    @cached_property
    def data(self) -> bytes:
        return self.load()

    @cached_property
    def text(self) -> str:
        """The decoded file, with no byte-order mark and with `\\n` for every line end."""
        self._check_bytes()
        encoding = self.encoding or "UTF-8"
        try:
            text = self.data.decode(encoding)
        except LookupError:
            raise InputError(
                f'{self.name}: --encoding "{encoding}" is not a text encoding. '
                "Try one such as utf-8, cp1252 or utf-16."
            ) from None
        except ValueError as error:
            line = self.data.count(b"\n", 0, getattr(error, "start", 0)) + 1
            raise MalformedError(
                f"{self.name}:{line}: not {encoding} text. {_NAME_THE_ENCODING}"
            ) from error
        if "\0" in text:
            line = text.count("\n", 0, text.index("\0")) + 1
            raise MalformedError(
                f"{self.name}:{line}: holds a NUL character, so it is binary or not {encoding} "
                f"text. {_NAME_THE_ENCODING}"
            )
        return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")

    @cached_property
    def lines(self) -> list[str]:
        self._check_line_count()
        return self.text.split("\n")

    @cached_property
    def json(self) -> Node:
        self.check_value_count(",[{")
        return parse_json(self.text, self.name, is_whole_file=True)

    @cached_property
    def is_json_lines(self) -> bool:
        """Whether the first line is a whole value, and another line follows it."""
        lines = _FIRST_TWO_LINES.match(self.text)
        if not (lines and lines[2]):
            return False
        self.check_value_count(",[{")
        try:
            parse_json(lines[1], self.name)
        except MalformedError:
            # A fault in the first line is reported there, unless an indented document opens on it.
            goes_on = lines[1].rstrip().endswith(("[", "{", ","))
            return self.suffix in JSON_LINES_SUFFIXES and not goes_on
        return True

    def json_lines(self) -> Iterator[Node]:
        """The value on each line of a JSON Lines file."""
        self.check_value_count(",[{")
        for number, line in enumerate(self.lines, start=1):
            if line.strip():
                yield parse_json(line.removeprefix("\ufeff"), self.name, number)

    @cached_property
    def json_document(self) -> Node:
        """The file's JSON. JSON Lines count as one list."""
        return Node(list(self.json_lines()), self.name, 1) if self.is_json_lines else self.json

    @cached_property
    def yaml(self) -> list[Node]:
        self._check_line_count()
        limits.YAML_COMMAS.check(self.text.count(","), self.name)
        return parse_yaml(self.text, self.name)

    def check_value_count(self, separators: str) -> None:
        """Raise if the file has too many values, judging by its separators, before parsing it."""
        limits.VALUES.check(sum(map(self.text.count, separators)), self.name)

    def _check_bytes(self) -> None:
        """Refuse what is plainly past a limit before decoding, which can quadruple its size."""
        data, run = self.data, limits.UNBROKEN.most
        lines = data.count(b"\n") + (not data.endswith((b"\n", b"\0")))
        if _OPENS_WITH_RECORDS.match(data):
            limits.ROWS.check(lines, self.name)
        elif not _OPENS_WITH_BRACKET.match(data):  # indented JSON has many lines to a row
            limits.ROWS.check(lines - 1, self.name)  # the first may be a header
        for start in range(0, len(data) - run, run):
            if all(data.find(end, start, start + run) < 0 for end in b'\n\r"'):
                line = data.count(b"\n", 0, start) + 1
                raise limits.UNBROKEN.exceeded(f"{self.name}:{line}")

    def _check_line_count(self) -> None:
        limits.ROWS.check(self.text.count("\n") - 1, self.name)


def open_source(path: Path, encoding: str | None) -> Source | None:
    """The file at `path`, or None if a folder is there."""
    try:
        is_folder = stat.S_ISDIR(path.stat().st_mode)
    except OSError as error:
        raise unreadable(path, error) from error
    return None if is_folder else Source(path, partial(read_file, path), encoding, on_disk=True)


def read_file(path: Path) -> bytes:
    try:
        size = path.stat().st_size
        limits.FILE_SIZE.check(size, str(path))
        with path.open("rb") as file:
            data = file.read(size or limits.FILE_SIZE.most + 1)  # a pipe has no size
    except OSError as error:
        raise unreadable(path, error) from error
    limits.FILE_SIZE.check(len(data), str(path))
    return data


def unreadable(path: Path | str, error: OSError) -> InputError:
    return InputError(f"{path}: cannot read ({error.strerror}). Check the path and permissions.")


def is_zip(source: Source) -> bool:
    return source.data.startswith(_SIGNATURES)


class Archive:
    def __init__(self, source: Source) -> None:
        self._name = source.name
        limits.FILES.check(source.data.count(_DIRECTORY_ENTRY), source.name)
        with self._reporting_damage():
            self._zip = zipfile.ZipFile(io.BytesIO(source.data))
        self.members = [info for info in self._zip.infolist() if not info.filename.endswith("/")]
        unpacked = sum(info.file_size for info in self.members)
        limits.UNPACKED_SIZE.check(unpacked, source.name)
        if unpacked > limits.EXPANSION_APPLIES_FROM:
            limits.EXPANSION.check(unpacked // len(source.data), source.name)

    @property
    def is_workbook(self) -> bool:
        return any(info.filename == "xl/workbook.xml" for info in self.members)

    def read(self, info: zipfile.ZipInfo) -> bytes:
        limits.FILE_SIZE.check(info.file_size, f"{self._name}/{info.filename}")
        with self._reporting_damage():
            if info.flag_bits & 1:
                raise zipfile.BadZipFile("it needs a password")
            # The other methods unpack without a bound on memory.
            if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise zipfile.BadZipFile("it is not compressed with Deflate")
            # Asking for one byte too many exposes a member that understates its size.
            probe = copy(info)
            probe.file_size += 1
            with self._zip.open(probe) as member:
                data = member.read(probe.file_size)
            if len(data) != info.file_size:
                raise zipfile.BadZipFile("a member is not of its stated size")
        return data

    @contextmanager
    def _reporting_damage(self) -> Iterator[None]:
        damage = (zipfile.BadZipFile, zlib.error, EOFError, OverflowError, RuntimeError, ValueError)
        try:
            yield
        except damage as error:
            raise InputError(
                f"{self._name}: cannot unpack ({error or 'it is cut short'}). "
                "Export it again, or unpack it and name the folder."
            ) from error
