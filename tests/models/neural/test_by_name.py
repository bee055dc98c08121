"""Pretrained weights are a model by their name alone."""

import shutil
from pathlib import Path

import pytest

import intentbench
from tests import toys

ROWS = toys.bot(count=4)


@pytest.fixture
def weights(tiny, one_thread, tmp_path):
    """The folders of a plain transformer, and of the same as a sentence-transformers model."""
    encoder = shutil.copytree(tiny("bert"), tmp_path / "encoder")
    Path(encoder, "modules.json").write_text("[]")
    return {"plain": tiny("bert"), "encoder": str(encoder)}


@pytest.mark.parametrize(
    ("kind", "settings", "made"),
    [
        ("plain", {"epochs": 1}, "FineTuned"),
        ("plain", {"use": "frozen"}, "KernelModel"),
        ("encoder", {}, "KernelModel"),
        ("encoder", {"use": "fine-tuned", "epochs": 1}, "FineTuned"),
    ],
)
def test_an_encoder_stays_frozen_and_any_other_is_fine_tuned(
    weights, tmp_path, kind, settings, made
):
    trained = intentbench.train(ROWS, tmp_path / "model", weights[kind], settings=settings)

    loaded = intentbench.load_model(tmp_path / "model")

    assert type(trained.model).__name__ == made
    assert loaded.predict(["bookg"]) == [pytest.approx(trained.predict(["bookg"])[0])]


def test_its_results_are_cached_and_its_settings_checked(weights, cli):
    def run(*flags):
        return cli("run", "example/2-shot", "--model", weights["encoder"], "--json", *flags)

    assert [run().json["results"][0]["cached"] for _ in range(2)] == [False, True]
    assert 'no setting "epochs"' in run("--set", "epochs=1").err
