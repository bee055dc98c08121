"""The engine on an NVIDIA GPU. Every other test of it asks for the CPU."""

import pytest

pytest.importorskip("torch")

import numpy as np
import torch

from intentbench.core.errors import InputError
from intentbench.encoders import torch_network
from intentbench.encoders.devices import as_memory_error
from intentbench.models.handle import ModelHandle
from intentbench.splits.split import Split
from tests.models.contract import ROWS, ModelContract
from tests.models.neural.test_contract import MODELS

pytestmark = [
    pytest.mark.skipif(not torch.cuda.is_available(), reason="it needs an NVIDIA GPU"),
    pytest.mark.usefixtures("retriever"),
]

BOT = Split("bot", ROWS)
# Of unequal lengths, so that attention needs its mask.
TEXTS = [" ".join([row.text] * (1 + number % 3)) for number, row in enumerate(ROWS)]


def confidences(handle):
    return [each.confidence for each in handle.predict(TEXTS)]


class TestOnAGpu(ModelContract):
    @pytest.fixture(params=MODELS)
    def entry(self, request, tiny_entry):
        kind, settings = MODELS[request.param]
        return tiny_entry(request.param, kind, **settings | {"device": "auto", "precision": "auto"})


@pytest.mark.parametrize("name", ["bert-base", "roberta-base", "use", "nli-fsl", "dnnc"])
def test_without_dropout_it_trains_as_the_cpu_does(name, fitted):
    kind, settings = MODELS[name]

    gpu, cpu = (fitted(name, BOT, kind, **settings, device=each) for each in ("cuda", "cpu"))

    assert gpu.model.details()["device"] == "cuda"
    assert gpu.model.losses[:10] == pytest.approx(cpu.model.losses[:10], abs=1e-3)


@pytest.mark.parametrize(("trains", "serves"), [("cuda", "cpu"), ("cpu", "cuda")])
@pytest.mark.parametrize("name", MODELS)
def test_a_saved_model_moves_between_devices(name, trains, serves, fitted, tiny_entry, tmp_path):
    kind, settings = MODELS[name]
    settings = settings | {"precision": "float32"}
    trained = fitted(name, BOT, kind, **settings, device=trains)
    loaded = ModelHandle(name, tiny_entry(name, kind, **settings, device=serves))

    trained.call("save", tmp_path)
    loaded.call("load", tmp_path)

    assert confidences(loaded) == pytest.approx(confidences(trained), abs=2e-3)


@pytest.mark.parametrize("name", ["bert-base", "diet", "sman"])
def test_an_interrupted_training_resumes(name, fitted, interrupt, updates):
    def fit():
        settings = MODELS[name][1] | {"device": "cuda", "precision": "auto"}
        return fitted(name, BOT, "dropping", **settings)

    unbroken = confidences(fit())
    interrupt(fit, at=5)
    updates.clear()

    assert confidences(fit()) == pytest.approx(unbroken, abs=2e-3)
    assert updates[0] == 5


@pytest.mark.parametrize("device", ["cuda", "cpu"])
def test_training_leaves_the_callers_generator_alone(device, fitted, tiny):
    tiny("dropping")
    before = torch.cuda.get_rng_state()

    fitted("bert-base", BOT, "dropping", epochs=2, device=device)

    assert torch.cuda.get_rng_state().equal(before)


def test_a_gpu_that_is_not_there_is_named(fitted):
    absent = f"cuda:{torch.cuda.device_count()}"

    with pytest.raises(InputError, match=f'no device "{absent}"'):
        fitted("bert-base", BOT, device=absent)


def test_a_full_gpu_is_a_memory_error():
    too_much = 2 * torch.cuda.mem_get_info()[1]

    with pytest.raises(MemoryError), as_memory_error():
        torch.empty(too_much, dtype=torch.uint8, device="cuda")


def test_a_frozen_encoder_gives_the_cpus_states(tiny, monkeypatch):
    ids, mask = np.array([[2, 7, 9, 3], [2, 8, 3, 1]]), np.array([[1, 1, 1, 1], [1, 1, 1, 0]])
    gpu = torch_network.TorchNetwork(tiny("bert"))
    monkeypatch.setattr(torch_network, "choose_device", lambda: torch.device("cpu"))
    cpu = torch_network.TorchNetwork(tiny("bert"))

    assert gpu.runtime.endswith("on cuda")
    np.testing.assert_allclose(gpu.token_states(ids, mask), cpu.token_states(ids, mask), atol=0.1)
