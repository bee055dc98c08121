"""Encoders by name."""

from functools import lru_cache
from typing import Literal

from intentbench.encoders.encoder import Encoder
from intentbench.encoders.onnx_network import OnnxNetwork, OnnxPrecision

Runtime = Literal["onnx", "torch"]

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9"


def load_encoder(
    model: str = DEFAULT_ENCODER, runtime: Runtime = "onnx", precision: OnnxPrecision = "float32"
) -> Encoder:
    """One encoder per process, so that folds and seeds share its loaded weights.

    `precision` is for ONNX. Torch chooses its own, by the hardware.
    """
    return _load(model, runtime, precision if runtime == "onnx" else "float32")


@lru_cache(maxsize=4)
def _load(model: str, runtime: Runtime, precision: OnnxPrecision) -> Encoder:
    if runtime == "onnx":
        return Encoder(OnnxNetwork(model, precision))
    from intentbench.encoders.torch_network import TorchNetwork

    return Encoder(TorchNetwork(model))
