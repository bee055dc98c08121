import shutil

import numpy as np
import pytest

from intentbench.core.errors import InputError
from intentbench.encoders.encoder import load_encoder
from intentbench.encoders.onnx_network import SafetensorsNetwork
from intentbench.registry.loading import bundled_registry
from tests.models.contract import ModelContract


class TestFast(ModelContract):
    @pytest.fixture
    def entry(self, encoder):
        return bundled_registry().model("fast")


@pytest.fixture(scope="module")
def tiny_encoder(encoder, tmp_path_factory):
    transformers = pytest.importorskip("transformers")
    folder = tmp_path_factory.mktemp("tiny-encoder")
    shape = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    transformers.set_seed(0)
    transformers.BertModel(transformers.BertConfig(intermediate_size=32, **shape)).save_pretrained(
        folder
    )
    encoder.tokenizer.save(str(folder / "tokenizer.json"))
    return str(folder)


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-5), ("int8", 0.02)])
def test_a_graph_written_from_safetensors_computes_what_transformers_does(
    tiny_encoder, precision, tolerance
):
    import torch
    from transformers import BertModel

    ids, mask = np.array([[101, 7, 900, 102], [101, 55, 102, 0]]), np.array([[1] * 4, [1, 1, 1, 0]])

    ours = load_encoder(tiny_encoder, "safetensors", precision).network.token_states(ids, mask)

    with torch.inference_mode():
        network = BertModel.from_pretrained(tiny_encoder)
        theirs = network(torch.tensor(ids), torch.tensor(mask), output_hidden_states=True)
    for layer, expected in zip(ours, theirs.hidden_states[1:], strict=True):
        assert layer[mask == 1] == pytest.approx(expected.numpy()[mask == 1], abs=tolerance)


@pytest.mark.parametrize(
    "damage", [lambda held: held[:-100], lambda held: b"\xff" * 8 + held[8:]], ids=["cut", "header"]
)
def test_damaged_token_vectors_are_named(tiny_encoder, damage, tmp_path):
    weights = shutil.copytree(tiny_encoder, tmp_path / "copy") / "model.safetensors"
    weights.write_bytes(damage(weights.read_bytes()))

    with pytest.raises(InputError, match="safetensors: is damaged"):
        SafetensorsNetwork(str(weights.parent))._inputs(np.array([[101, 102]]))


class TestOtherEncoders(ModelContract):
    @pytest.fixture(params=["best", "fast-multilingual"])
    def entry(self, request, tiny_encoder):
        entry = bundled_registry().model(request.param)
        return entry.with_settings({"encoders": [tiny_encoder] * len(entry.settings["encoders"])})
