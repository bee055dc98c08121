import subprocess
import sys

import pytest

import intentbench
from intentbench.core.errors import InputError, ModelError
from tests.toy_models import TRAININGS

TOYS = """
[models.voter]
class = "tests.toy_models:WordVoter"
cache = true
[models.candidate-voter]
class = "tests.toy_models.CandidateVoter"
cache = true
[models.broken]
class = "tests.toy_models:Broken"
cache = true
"""


@pytest.fixture(autouse=True)
def toys(project):
    project(TOYS)
    TRAININGS.clear()


def run(data="example", model="voter", **arguments):
    [summary] = intentbench.run(data, model, **arguments)
    return summary


def test_a_second_run_trains_nothing_whatever_its_threshold():
    first, second = run(), run(threshold=0.95)

    assert (first.cached, second.cached, len(TRAININGS)) == (False, True, 1)
    assert first.metrics["accuracy"] == second.metrics["accuracy"]
    assert (first.metrics["oos_recall"], second.metrics["oos_recall"]) == (0, 1)


def test_a_setting_a_seed_or_a_row_makes_a_new_result(tmp_path):
    rows = tmp_path / "rows.csv"
    rows.write_text("text,intent\nlions,zoo\nloan,bank\n")
    test = [("lions roar", "zoo"), ("a loan", "bank")]
    run(rows, test=test)

    assert not run(rows, test=test, settings={"confidence": 0.5}).cached
    assert not run(rows, test=test, seeds=2).cached
    rows.write_text("text,intent\nlions,bank\nloan,zoo\n")
    assert not run(rows, test=test).cached
    assert len(TRAININGS) == 4


def test_editing_a_models_code_or_what_it_imports_makes_a_new_result(project, tmp_path):
    project("[models.mine]\nclass = 'mine:Constant'\ncache = true")
    (tmp_path / "mine.py").write_text(
        "from answers import ANSWER\n"
        "class Constant:\n"
        "    def fit(self, texts, intents, *, seed): pass\n"
        "    def predict(self, texts): return [(ANSWER, 1)] * len(texts)\n"
    )

    def is_cached(answer):
        (tmp_path / "answers.py").write_text(f"ANSWER = {answer!r}")
        command = [sys.executable, "-B", "-m", "intentbench", "run", "--model", "mine"]
        return (
            "(cached)" in subprocess.run(command, capture_output=True, check=True, text=True).stdout
        )

    assert [is_cached(each) for each in ("a", "a", "b")] == [False, True, False]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("example/full/difficult", "example"),
        ("example/kumar-1-shot/fsid", "example/kumar-1-shot/gfsid"),
    ],
)
def test_one_training_serves_every_test_set_of_its_split(first, second):
    run(first, "candidate-voter")

    assert run(second, "candidate-voter").cached
    assert len(TRAININGS) == 1


def test_a_model_that_takes_no_candidates_is_trained_on_them_alone():
    run("example/kumar-1-shot/fsid")

    [(_, intents, _)] = TRAININGS
    assert intents == sorted(intentbench.load_split("example/kumar-1-shot").novel)
    assert not run("example/kumar-1-shot/gfsid").cached


def test_no_test_row_reaches_training():
    summary = run("example/5-shot", seeds=3)

    tested = {answer.row.text for answer in summary.evaluation.trials[0].answers}
    assert [seed for *_, seed in TRAININGS] == [0, 1, 2]
    assert len({tuple(texts) for texts, *_ in TRAININGS}) == 3
    assert not any(tested & set(texts) for texts, *_ in TRAININGS)
    assert summary.spread["accuracy"] > 0


@pytest.mark.parametrize(
    "damage", [lambda text: text[:99], lambda text: text.replace("find_bike", "find_dock", 1)]
)
def test_a_damaged_result_is_made_again(cache, damage):
    first = run()
    for file in (cache / "results").iterdir():
        file.write_text(damage(file.read_text()))

    second = run()

    assert (second.cached, second.metrics) == (False, first.metrics)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("crash", "failed to train, so it has no score: RuntimeError: the loss is NaN"),
        ("memory", "too little memory"),
        ("short", "gave 0 predictions for 90 texts"),
        ("nan", "a confidence from 0 to 1"),
        ("number", "an intent's name"),
    ],
)
def test_a_broken_model_is_an_error_and_leaves_no_result(cache, fault, message):
    with pytest.raises(ModelError, match=message):
        run(model="broken", settings={"fault": fault})
    assert not list((cache / "results").iterdir())


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        ("voter", {"confidense": 1}, 'Did you mean "confidence"?'),
        ("voter", {"confidence": "high"}, "should be a valid number"),
        ("broken", {}, "missing a required argument: 'fault'"),
    ],
)
def test_settings_are_checked_before_training(model, settings, message):
    with pytest.raises(InputError, match=message):
        run(model=model, settings=settings)
