"""One file to read, whether it lies on disk or in a zip."""

import os
import re
import stat
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

from intentbench.core.errors import InputError, MalformedError
from intentbench.data.formats import limits
from intentbench.data.formats.json_tree import parse_json
from intentbench.data.formats.tree import Node
from intentbench.data.formats.yaml_tree import parse_yaml

Loader = Callable[[], bytes]

_OPENS_WITH_BRACKET = re.compile(rb"[\s\0\xbb\xbf\xef\xfe\xff]*+[\[{]")

_NAME_THE_ENCODING = (
    "Save it as UTF-8, or name its encoding with --encoding: Excel on Windows writes cp1252 "
    'in Western Europe and the Americas, and utf-16 for "Unicode text".'
)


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
        return parse_json(self.text, self.name)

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
        if not _OPENS_WITH_BRACKET.match(data):  # indented JSON has many lines to a row
            limits.ROWS.check(data.count(b"\n") - 1, self.name)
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
