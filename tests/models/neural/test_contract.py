import pytest

from tests.models.contract import ModelContract

TUNED = {"epochs": 15, "learning_rate": 5e-3}
ENTAILING = {"epochs": 1, "least_steps": 90, "learning_rate": 4e-3, "batch_size": 36}
EPISODIC = {"episodes": 12, "queries": 3, "shots": 3, "learning_rate": 3e-3}
MODELS = {
    "bert-base": ("bert", TUNED),
    "bert-large": ("bert", TUNED | {"precision": "bfloat16"}),
    "distilbert": ("distilbert", TUNED),
    "roberta-base": ("roberta", TUNED),
    "use": ("sentence", {"epochs": 20}),
    "bert-hint3": ("bert", TUNED | {"epochs": 8}),
    "diet": (None, {"epochs": 8}),
    "nli-fsl": ("bert", ENTAILING),
    "nli-fsl-shortlist": ("bert", ENTAILING | {"shortlist": 2}),
    "protobert": ("bert", TUNED | {"warmup_steps": 2}),
    "dnnc": ("nli", {"epochs": 40, "learning_rate": 4e-3, "shots": 3, "batch_size": 44}),
    "mlman": ("bert", EPISODIC),
    "hatt": ("bert", EPISODIC),
    "sman": ("bert", EPISODIC),
}


@pytest.mark.usefixtures("retriever")
class TestNeuralModels(ModelContract):
    @pytest.fixture(params=MODELS)
    def entry(self, request, tiny_entry):
        kind, settings = MODELS[request.param]
        return tiny_entry(request.param, kind, **settings)
