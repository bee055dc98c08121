"""What a user sees when a model cannot run."""

import json
import shutil
from pathlib import Path

import pytest

pytest.importorskip("torch")

import huggingface_hub
import torch

from intentbench.core.errors import InputError, ModelError, UnavailableError
from intentbench.encoders import devices
from intentbench.models.neural.training import Optimiser
from intentbench.splits.split import Split
from tests.models.contract import ROWS

BOT = Split("bot", ROWS)


@pytest.fixture
def folder(tiny, tmp_path):
    return Path(shutil.copytree(tiny("bert"), tmp_path / "model"))


@pytest.mark.usefixtures("without_torch")
def test_a_missing_extra_is_named(cli):
    outcome = cli("run", "--model", "nli-fsl")

    assert outcome.status == 2
    assert "`torch` extra" in outcome.err


def test_weights_that_cannot_be_downloaded_are_named(fitted, monkeypatch):
    def offline(*_, **__):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)

    with pytest.raises(UnavailableError, match="of acme/bert from the Hugging Face Hub"):
        fitted("bert-base", BOT, weights="acme/bert@abc")


@pytest.mark.parametrize("name", ["config.json", "tokenizer.json", "model.safetensors"])
def test_a_damaged_or_missing_file_is_named(name, fitted, folder):
    (folder / name).write_text("{ half")
    with pytest.raises(InputError, match=f"{name}: is damaged"):
        fitted("bert-base", BOT, weights=str(folder))

    (folder / name).unlink()
    with pytest.raises(InputError, match=f"has no {name}"):
        fitted("bert-base", BOT, weights=str(folder))


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"model_type": "gpt2"}, '"gpt2" model that cannot be trained here.*distilbert'),
        ({"hidden_act": "relu"}, "with GELU"),
        ({"num_hidden_layers": 3}, r"do not fit its config.json \(at layers.2"),
    ],
)
def test_another_architecture_is_refused(change, problem, fitted, folder):
    config = folder / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))

    with pytest.raises(InputError, match=problem):
        fitted("bert-base", BOT, weights=str(folder))


@pytest.mark.parametrize(("share", "work"), [(0.5, "load"), (1.5, "train")])
def test_too_little_memory_is_refused_before_the_work(share, work, fitted, folder, monkeypatch):
    size = (folder / "model.safetensors").stat().st_size
    monkeypatch.setattr(devices, "free_bytes", lambda _: share * size)

    with pytest.raises(ModelError, match=f"Too little memory to {work}.*smaller model"):
        fitted("bert-base", BOT, weights=str(folder))


def test_a_containers_limit_counts(tmp_path, monkeypatch):
    monkeypatch.setattr(devices, "CONTROL_GROUP", tmp_path)
    (tmp_path / "memory.max").write_text("max\n")
    assert devices.free_bytes(torch.device("cpu")) > 0

    (tmp_path / "memory.max").write_text("1000\n")
    assert devices.free_bytes(torch.device("cpu")) == 0


def test_a_failed_allocation_is_too_little_memory(fitted, monkeypatch):
    monkeypatch.setattr(Optimiser, "update", lambda *_: torch.empty(2**60, dtype=torch.uint8))

    with pytest.raises(ModelError, match="has too little memory to train"):
        fitted("bert-base", BOT)


@pytest.mark.parametrize(
    ("name", "settings", "problem"),
    [
        ("bert-base", {"epochs": 0}, 'setting "epochs"'),
        ("bert-base", {"device": "tpu"}, 'no device "tpu"'),
        ("bert-base", {"device": "cpu:first"}, 'no device "cpu:first"'),
        ("nli-fsl", {"template": "no place"}, 'setting "template"'),
        ("nli-fsl", {"train_on": "nothing"}, "was not trained for NLI"),
        ("sman", {"ways": 1}, 'setting "ways"'),
        ("sman", {"vectors": "absent.vec"}, "absent.vec: cannot be read"),
    ],
)
def test_a_bad_setting_is_named(name, settings, problem, fitted):
    with pytest.raises(InputError, match=problem):
        fitted(name, BOT, **settings)


@pytest.mark.parametrize("device", ["cpu", "cpu:0", "cpu:3"])
def test_the_cpu_is_found_under_any_number(device, fitted):
    handle = fitted("bert-base", BOT, epochs=1, device=device)

    assert handle.model.details()["device"] == "cpu"


def test_candidates_that_were_never_trained_are_refused(fitted):
    with pytest.raises(InputError, match="No candidate is an intent"):
        fitted("bert-base", BOT, epochs=1).predict(["zoo"], ["Zoo"])
