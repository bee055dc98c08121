"""A sentence encoder: tokenise, batch by length, pool, and remember."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

from intentbench.encoders.store import EmbeddingStore
from intentbench.encoders.vectors import Vectors, unit
from intentbench.encoders.weights import reading
from intentbench.support.progress import progress

MAX_TOKENS = 128
# Tokenising all texts at once would take more memory than their vectors.
TEXTS_PER_CHUNK = 8192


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

    def token_states(self, token_ids: NDArray[np.int64]) -> list[Vectors]:
        """The middle and last layers' states, for a batch with no padding."""


class Encoder:
    def __init__(self, network: Network) -> None:
        self.network = network

    @cached_property
    def tokenizer(self) -> Tokenizer:
        with reading(self.network.model, "tokenizer.json") as path:
            tokenizer = Tokenizer.from_file(str(path))
        tokenizer.no_padding()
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

    def _encode(self, texts: list[str]) -> Iterator[dict[str, Vectors]]:
        encodings = self.tokenizer.encode_batch(texts)

        def encode(batch: list[int]) -> dict[str, Vectors]:
            vectors = self._pool([encodings[position].ids for position in batch])
            return dict(zip((texts[position] for position in batch), vectors, strict=True))

        pool = ThreadPoolExecutor(self.network.parallel_batches)
        try:
            yield from pool.map(encode, _batches(encodings, self.network.tokens_per_batch))
        finally:
            pool.shutdown(cancel_futures=True)

    def _pool(self, token_ids: list[list[int]]) -> Vectors:
        layers = self.network.token_states(np.array(token_ids, dtype=np.int64))
        # The start and end markers would drown a short utterance. An empty one has only them.
        words = slice(1, -1) if len(token_ids[0]) > 2 else slice(None)
        return unit(np.stack([states[:, words].sum(axis=1) for states in layers], axis=1))


def _by_length(text: str) -> tuple[int, str]:
    return len(text), text


def _batches(encodings: list[Encoding], tokens: int) -> Iterator[list[int]]:
    """Positions of texts with equally many tokens, so that no batch needs padding."""
    by_length: dict[int, list[int]] = defaultdict(list)
    for position, encoding in enumerate(encodings):
        by_length[len(encoding)].append(position)
    for length, positions in by_length.items():
        size = max(1, tokens // length)
        for start in range(0, len(positions), size):
            yield positions[start : start + size]
