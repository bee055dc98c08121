"""Keeps a converted network in the cache, since making it takes longer than a small training."""

import zlib
from collections.abc import Callable
from contextlib import suppress

from intentbench.core.errors import InputError
from intentbench.support.cache import cache_root, mark_used
from intentbench.support.replacing import replacing

CHECKSUM_BYTES = 4


def converted_graph(key: str, convert: Callable[[], bytes]) -> bytes:
    """What `convert` gives, from the cache if it is there and whole."""
    path = cache_root() / "encoders" / f"{key[:32]}.graph"
    with suppress(OSError), path.open("rb", buffering=0) as file:
        checksum, graph = file.read(CHECKSUM_BYTES), file.read()
        if graph and checksum == _checksum(graph):
            mark_used(path)
            return graph
    graph = convert()
    # A server often has nowhere to write, and then converts at each start.
    with suppress(InputError), replacing(path) as scratch:
        scratch.write_bytes(_checksum(graph) + graph)
    return graph


def _checksum(graph: bytes) -> bytes:
    return zlib.crc32(graph).to_bytes(CHECKSUM_BYTES)
