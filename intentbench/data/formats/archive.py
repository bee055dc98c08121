"""Reads zips in memory. Nothing is extracted, so a malicious member cannot be written to disk."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy

from intentbench.core.errors import InputError
from intentbench.data.formats import limits
from intentbench.data.formats.source import Source

_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")
_DIRECTORY_ENTRY = b"PK\x01\x02"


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
