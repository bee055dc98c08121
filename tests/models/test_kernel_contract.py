import pytest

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


class TestTorchEncoders(ModelContract):
    @pytest.fixture(params=["best", "fast-multilingual"])
    def entry(self, request, tiny_encoder):
        entry = bundled_registry().model(request.param)
        return entry.with_settings({"encoders": [tiny_encoder] * len(entry.settings["encoders"])})
