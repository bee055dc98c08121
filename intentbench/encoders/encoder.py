"""A sentence encoder: tokenise, batch by length, pool, and remember."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

from intentbench.encoders.store import EmbeddingStore
from intentbench.encoders.vectors import Vectors, unit
from intentbench.encoders.weights import read_tokenizer
from intentbench.support.progress import progress

MAX_TOKENS = 128
# Tokenising all texts at once would take more memory than their vectors.
TEXTS_PER_CHUNK = 8192
# A call to the network costs about as much as this many more tokens in a batch.
TOKENS_PER_CALL = 16

_is_live = ContextVar("is_live", default=False)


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
