"""Encoders by name."""

from functools import lru_cache

from intentbench.encoders.encoder import Encoder
from intentbench.encoders.onnx_network import OnnxNetwork

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9"


@lru_cache(maxsize=4)
def load_encoder(model: str = DEFAULT_ENCODER) -> Encoder:
    """One encoder per process, so that folds and seeds share its loaded weights."""
    return Encoder(OnnxNetwork(model))
