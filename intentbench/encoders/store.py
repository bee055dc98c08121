"""Embeddings, kept by encoder and text, so that retraining encodes only what changed."""

import hashlib
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from intentbench.core.errors import InputError
from intentbench.support.cache import cache_folder, mark_used
from intentbench.support.digest import digest

Outcome = TypeVar("Outcome")

# Raise this when a vector comes to mean something else.
FORMAT_VERSION = 2
SECONDS_TO_WAIT_FOR_A_WRITER = 120
# The most work that a killed process loses.
SECONDS_BETWEEN_WRITES = 3.0


class EmbeddingStore(AbstractContextManager["EmbeddingStore"]):
    """One encoder's cached vectors, in a SQLite file that processes can share. It has no text."""

    def __init__(self, encoder: str) -> None:
        self._path = cache_folder("embeddings") / f"{digest(FORMAT_VERSION, encoder)[:32]}.sqlite"
        self._connection: sqlite3.Connection | None = None
        self._unwritten: dict[str, NDArray[np.float32]] = {}
        self._written_at = time.monotonic()
        mark_used(self._path)

    def __exit__(self, *exception: object) -> None:
        try:
            self._write()
        finally:
            self._close()

    def get(self, texts: Iterable[str]) -> dict[str, NDArray[np.float32]]:
        """The vectors that are there and whole."""

        def read(connection: sqlite3.Connection) -> dict[str, NDArray[np.float32]]:
            found = {}
            connection.execute("BEGIN")
            for text in set(texts):
                key = _key(text)
                query = "SELECT vector, checksum FROM vectors WHERE text = ?"
                vector, checksum = connection.execute(query, (key,)).fetchone() or (None, None)
                if isinstance(vector, bytes) and zlib.crc32(key + vector) == checksum:
                    found[text] = np.frombuffer(vector, dtype="<f4")
            return found

        return self._transact(read)

    def put(self, vectors: Mapping[str, NDArray[np.float32]]) -> None:
        """Adds vectors. They are written every few seconds, and on leaving, even after Ctrl-C."""
        self._unwritten |= vectors
        if time.monotonic() - self._written_at >= SECONDS_BETWEEN_WRITES:
            self._write()

    def _write(self) -> None:
        vectors, self._unwritten = self._unwritten, {}
        pairs = [(_key(text), vector.astype("<f4").tobytes()) for text, vector in vectors.items()]
        if rows := [(key, vector, zlib.crc32(key + vector)) for key, vector in pairs]:
            self._transact(lambda db: db.executemany("REPLACE INTO vectors VALUES (?, ?, ?)", rows))
        self._written_at = time.monotonic()

    def _transact(self, work: Callable[[sqlite3.Connection], Outcome]) -> Outcome:
        try:
            try:
                with self._open() as connection:
                    return work(connection)
            except sqlite3.DatabaseError as error:
                if error.sqlite_errorcode not in {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB}:
                    raise
                self._close()
                self._path.unlink(missing_ok=True)
                with self._open() as connection:
                    return work(connection)
        except (sqlite3.Error, OSError) as error:
            raise InputError(
                f"{self._path}: cannot keep embeddings here ({error}). Free some disk space, or "
                "set INTENTBENCH_CACHE to a folder that you can write to."
            ) from error

    def _open(self) -> sqlite3.Connection:
        if self._connection is None:
            self._connection = sqlite3.connect(self._path, timeout=SECONDS_TO_WAIT_FOR_A_WRITER)
            self._connection.execute(
                "CREATE TABLE IF NOT EXISTS vectors (text BLOB PRIMARY KEY, vector, checksum)"
            )
        return self._connection

    def _close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None


def _key(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()
