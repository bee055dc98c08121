import sys

import pytest

import intentbench
from intentbench.engine.experiment import Experiment, run_all


@pytest.mark.parametrize("texts", [[], ["where is a bike", "hello", "hello"]])
def test_asking_answers_each_text_once_and_nothing_else(texts):
    entry = intentbench.load_registry().model("tfidf")
    asking = Experiment.asking(intentbench.load_split("example"), "tfidf", entry, texts)

    [evaluation] = run_all([asking])

    assert list(evaluation.predictions) == sorted(set(texts))
    assert (len(evaluation.trials[0].answers), evaluation.folds) == (len(set(texts)), None)


@pytest.mark.parametrize(
    ("toml", "model", "home"),
    [
        ("", "beside:answer", "project"),
        ('[models.mine]\nclass = "beside:answer"', "mine", "project"),
        ('[models.mine]\nclass = "beside:answer"', "mine", "elsewhere"),
    ],
)
def test_a_project_in_another_folder_is_named_by_a_string(tmp_path, monkeypatch, toml, model, home):
    """A module is imported from beside the project's file, or from the working folder."""
    for folder in ("project", "elsewhere"):
        (tmp_path / folder).mkdir()
    (tmp_path / "project/intentbench.toml").write_text(toml)
    (tmp_path / home / "beside.py").write_text("def answer(text): return 'find_bike'")
    monkeypatch.chdir(tmp_path / "elsewhere")
    monkeypatch.setattr(sys, "path", [*sys.path])
    sys.modules.pop("beside", None)

    registry = intentbench.load_registry("../project/intentbench.toml")
    [summary] = intentbench.run("example", model, registry=registry)

    assert {each.intent for each in summary.evaluation.predictions.values()} == {"find_bike"}
