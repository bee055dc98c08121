"""What a case that does not go through a model's entry must have, or be skipped."""

from importlib.util import find_spec

from intentbench.core.errors import MissingExtraError
from intentbench.encoders.weights import weights_file


def require(entry, *peers):
    for module, extra in {"torch": "torch", **dict.fromkeys(peers, "peers")}.items():
        if find_spec(module) is None:
            raise MissingExtraError("This benchmark", extra)
    weights_file(entry.settings["weights"], "model.safetensors")
