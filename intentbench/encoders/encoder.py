"""A sentence encoder: tokenise, batch by length, pool, and remember."""

import hashlib
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cached_property, lru_cache
from typing import Literal, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

from intentbench.core.errors import InputError
from intentbench.encoders.weights import read_tokenizer
from intentbench.support.cache import cache_folder, mark_used
from intentbench.support.digest import digest
from intentbench.support.progress import progress

Vectors = NDArray[np.float32]
Runtime = Literal["onnx", "safetensors", "torch"]
OnnxPrecision = Literal["float32", "int8"]
Outcome = TypeVar("Outcome")

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9"
MAX_TOKENS = 128
# Tokenising all texts at once would take more memory than their vectors.
TEXTS_PER_CHUNK = 8192
# A call to the network costs about as much as this many more tokens in a batch.
TOKENS_PER_CALL = 16

# Raise this when a stored vector comes to mean something else.
FORMAT_VERSION = 2
SECONDS_TO_WAIT_FOR_A_WRITER = 120
# The most work that a killed process loses.
SECONDS_BETWEEN_WRITES = 3.0

_is_live = ContextVar("is_live", default=False)


def unit(vectors: Vectors) -> Vectors:
    """Scaled to length 1 along the last axis. A zero vector stays zero."""
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
    scaled: Vectors = vectors / np.maximum(lengths, np.float32(1e-9))
    return scaled


@contextmanager
def live_queries() -> Iterator[None]:
    """Within this block, texts are a bot's traffic: they come a few at a time, and seldom again.

    Their vectors are not stored, which would fill the disk with traces of what users wrote.
    """
    token = _is_live.set(True)
    try:
        yield
    finally:
        _is_live.reset(token)


def is_live() -> bool:
    return _is_live.get()


class Network(Protocol):
    """A transformer that loads its weights on first use."""

    model: str
    runtime: str
    parallel_batches: int
    tokens_per_batch: int

    @property
    def identity(self) -> str:
        """All that decides its output."""

    def load(self) -> None: ...

    def token_states(
        self, token_ids: NDArray[np.int64], mask: NDArray[np.int64] | None = None
    ) -> list[Vectors]:
        """The middle and last layers' states. `mask` is 0 where a batch is padded."""


class Encoder:
    """Turns texts into vectors with a network, and keeps them in the cache."""

    def __init__(self, network: Network) -> None:
        self.network = network

    @cached_property
    def tokenizer(self) -> Tokenizer:
        tokenizer = read_tokenizer(self.network.model)
        tokenizer.enable_truncation(MAX_TOKENS)
        return tokenizer

    def embed(self, texts: Sequence[str]) -> Vectors:
        """A unit vector for each text, from the last layer."""
        return self.embed_layers(texts)[:, -1].copy()

    def embed_layers(self, texts: Sequence[str]) -> Vectors:
        """For each text, the mean token state of the middle and last layers, at unit length.

        A lone text is a live query: it skips the store, which would only add to its latency.
        """
        if len(texts) == 1:
            return self._pool([self.tokenizer.encode(texts[0]).ids])
        texts = list(map(self._as_tokenised, texts))
        if is_live():
            self.network.load()
            batches = self._encode(list(dict.fromkeys(texts)), padding=TOKENS_PER_CALL)
            vectors = {text: vector for batch in batches for text, vector in batch.items()}
            return np.stack([vectors[text] for text in texts])
        with EmbeddingStore(self.network.identity) as store:
            known = store.get(texts)
            missing = sorted({text for text in texts if text not in known}, key=_by_length)
            if missing:
                self.network.load()
            with progress("Embedding", sum(map(len, missing))) as advance:
                for start in range(0, len(missing), TEXTS_PER_CHUNK):
                    for batch in self._encode(missing[start : start + TEXTS_PER_CHUNK]):
                        store.put(batch)
                        known |= batch
                        advance(sum(map(len, batch)))
        return np.stack([known[text].reshape(2, -1) for text in texts])

    def _as_tokenised(self, text: str) -> str:
        """In lower case if the encoder ignores case, so that such variants are encoded once."""
        # A bracket may start a special token, such as [SEP], whose case matters.
        is_plain = text.isascii() and "[" not in text and "<" not in text
        return text.lower() if is_plain and self._ignores_case else text

    @cached_property
    def _ignores_case(self) -> bool:
        return bool(self.tokenizer.encode("Is It").ids == self.tokenizer.encode("is it").ids)

    def _encode(self, texts: list[str], padding: int = 0) -> Iterator[dict[str, Vectors]]:
        encodings = self.tokenizer.encode_batch(texts)

        def encode(batch: list[int]) -> dict[str, Vectors]:
            vectors = self._pool([encodings[position].ids for position in batch])
            return dict(zip((texts[position] for position in batch), vectors, strict=True))

        pool = ThreadPoolExecutor(self.network.parallel_batches)
        try:
            yield from pool.map(encode, _batches(encodings, self.network.tokens_per_batch, padding))
        finally:
            pool.shutdown(cancel_futures=True)

    def _pool(self, token_ids: list[list[int]]) -> Vectors:
        """The vectors of one batch, whose first text is the longest."""
        width = len(token_ids[0])
        if len(token_ids[-1]) == width:
            return _mean_states(self.network.token_states(np.array(token_ids, dtype=np.int64)))
        lengths = list(map(len, token_ids))
        mask = np.arange(width) < np.array(lengths)[:, None]
        padded = np.zeros(mask.shape, dtype=np.int64)
        padded[mask] = np.concatenate(token_ids)
        layers = self.network.token_states(padded, mask.astype(np.int64))
        return np.vstack(
            [
                _mean_states([states[row : row + 1, :length] for states in layers])
                for row, length in enumerate(lengths)
            ]
        )


def _mean_states(layers: list[Vectors]) -> Vectors:
    # The start and end markers would drown a short utterance. An empty one has only them.
    words = slice(1, -1) if layers[0].shape[1] > 2 else slice(None)
    return unit(np.stack([states[:, words].sum(axis=1) for states in layers], axis=1))


def _by_length(text: str) -> tuple[int, str]:
    return len(text), text


def _batches(encodings: list[Encoding], tokens: int, padding: int) -> Iterator[list[int]]:
    """Positions of texts of about one length, longest first, with at most `padding` in a batch."""
    lengths = list(map(len, encodings))
    batch: list[int] = []
    padded = 0
    for position in sorted(range(len(lengths)), key=lambda each: -lengths[each]):
        if batch:
            width = lengths[batch[0]]
            padded += width - lengths[position]
            if padded > padding or (len(batch) + 1) * width > tokens:
                yield batch
                batch, padded = [], 0
        batch.append(position)
    if batch:
        yield batch


def load_encoder(
    model: str = DEFAULT_ENCODER, runtime: Runtime = "onnx", precision: OnnxPrecision = "float32"
) -> Encoder:
    """One encoder per process, so that folds and seeds share its loaded weights.

    ONNX Runtime runs both an `onnx` export and a plain BERT's `safetensors`, at `precision`. Torch
    chooses its own, by the hardware.
    """
    return _load(model, runtime, "float32" if runtime == "torch" else precision)


@lru_cache(maxsize=4)
def _load(model: str, runtime: Runtime, precision: OnnxPrecision) -> Encoder:
    if runtime != "torch":
        from intentbench.encoders.onnx_network import OnnxNetwork, SafetensorsNetwork

        return Encoder((OnnxNetwork if runtime == "onnx" else SafetensorsNetwork)(model, precision))
    from intentbench.encoders.torch_network import TorchNetwork

    return Encoder(TorchNetwork(model))


class EmbeddingStore(AbstractContextManager["EmbeddingStore"]):
    """One encoder's cached vectors, so that retraining encodes only what changed.

    They are in a SQLite file that processes can share. It has no text.
    """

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
