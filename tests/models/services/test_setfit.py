import pytest

from intentbench.registry.loading import bundled_registry
from tests.models.contract import ROWS, ModelContract


@pytest.fixture(scope="module")
def tiny_encoder(tmp_path_factory):
    """One random layer over the contract's words, so the real library trains in a moment."""
    pytest.importorskip("setfit")
    import transformers

    folder = tmp_path_factory.mktemp("encoder")
    words = sorted({word for row in ROWS for word in row.text.split()})
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    vocabulary = {token: number for number, token in enumerate(tokens)}
    transformers.BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    transformers.set_seed(0)
    shape = transformers.BertConfig(
        vocab_size=len(tokens),
        hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=1,
        intermediate_size=32,
    )
    transformers.BertModel(shape).save_pretrained(folder)
    return str(folder)


class TestSetFit(ModelContract):
    @pytest.fixture
    def entry(self, tiny_encoder):
        settings = {"encoder": tiny_encoder, "iterations": 1}
        return bundled_registry().model("setfit").with_settings(settings)


def test_standard_output_holds_only_the_json(cli, tiny_encoder):
    settings = ["--set", f"encoder={tiny_encoder}", "--set", "iterations=1"]

    outcome = cli("run", "example/1-shot", "--model", "setfit", *settings, "--json")

    assert outcome.json["results"][0]["provenance"]["packages"].keys() >= {"setfit"}
