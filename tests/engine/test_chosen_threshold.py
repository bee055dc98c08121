"""The threshold that `train` chooses, and the commands that share it."""

import pytest

import intentbench
from intentbench.core.rows import Answer, Row
from intentbench.engine.experiment import ChosenThreshold
from intentbench.registry.loading import bundled

TRAIN, TEST = (bundled("example") / name for name in ("train.csv", "test.csv"))


def right_answers(confidences, intents=2):
    names = [f"intent {number % intents}" for number in range(len(confidences))]
    return [Answer(Row("", n), n, each) for n, each in zip(names, confidences, strict=True)]


@pytest.mark.parametrize(
    ("intents", "chosen"), [(2, (0.1, 99, 1999)), (45, (0.1, 99, 1999)), (90, (0.05, 49, 1999))]
)
def test_it_spends_a_share_of_the_right_answers_that_shrinks_for_a_broad_bot(intents, chosen):
    confidences = [min(1, (number + 0.5) / 1000) for number in range(1, 2000)]

    assert ChosenThreshold.of(right_answers(confidences, intents)) == chosen


def test_wrong_answers_and_refusals_do_not_move_it():
    others = [Answer(Row("", "a"), "b", 0.1), Answer(Row("", None), None, 0.1)] * 20

    assert ChosenThreshold.of([*right_answers([0.6] * 19), *others]) == (0.6, 0, 19)


@pytest.mark.parametrize(("confidences", "value"), [([0.6] * 18, 0), ([], 0), ([1] * 99, 0.8)])
def test_too_few_answers_give_none_and_sure_ones_a_bounded_one(confidences, value):
    assert ChosenThreshold.of(right_answers(confidences)).value == value


def test_train_predict_run_and_traffic_share_one_threshold(tmp_path):
    chosen = intentbench.train(TRAIN, tmp_path / "bot", "tfidf").threshold

    assert 0 < chosen < 0.8
    assert intentbench.load_model(tmp_path / "bot").threshold == chosen
    assert intentbench.predict(tmp_path / "bot", "zzzz qqqq")[0].intent is None
    for how in ({}, {"test": TEST}, {"folds": 3}, {"perturb": "typos"}, {"seeds": 2}):
        assert intentbench.run(TRAIN, "tfidf", **how)[0].threshold == chosen, how
    assert intentbench.traffic(["a bike"], TRAIN, model="tfidf").at_threshold == chosen


def test_registered_splits_and_models_that_cannot_be_saved_keep_theirs():
    assert intentbench.run("example", "tfidf")[0].threshold == 0
    assert intentbench.run("example", "tfidf", threshold="auto")[0].threshold > 0
    assert intentbench.traffic(["a bike"], "example", model="tfidf").at_threshold == 0
    assert intentbench.run(TRAIN, lambda text: (None, 0.5), test=TEST)[0].threshold == 0


def test_the_plan_counts_the_trainings_that_choose_it():
    assert len(intentbench.plan(TRAIN, "tfidf", test=TEST)) == 6
    assert len(intentbench.plan(TRAIN, "tfidf", test=TEST, threshold=0)) == 1
    assert len(intentbench.plan(TRAIN, "tfidf")) == 5


def test_train_states_the_cost_and_takes_a_number_or_auto(cli, tmp_path):
    train = "train", TRAIN, "--model", "tfidf", "--out", tmp_path / "bot"

    assert "right answers" in " ".join(cli(*train, "--threshold", "auto").out.split())
    assert "It has no threshold" in cli(*train, "--threshold", "0").out
    refused = cli(*train, "--threshold", "high")
    assert (refused.status, "from 0 to 1, or auto" in refused.err) == (2, True)


def test_a_bot_with_one_example_of_each_intent_is_trained_with_none(tmp_path):
    rows = [("hello", "greet"), ("bye", "leave")]

    assert intentbench.train(rows, tmp_path / "bot", "tfidf").threshold == 0


def test_advice_from_training_data_allows_for_unknown_intents():
    [run] = intentbench.run(TRAIN, "tfidf")

    advice = intentbench.recommend_threshold(run, 0.05)

    assert advice.unknown == run.coverage.training.in_scope
    assert advice.rows == run.n_test + advice.unknown
    # With no threshold, every row that lacks its intent and is not refused is answered wrongly.
    assert advice.curve[0].wrong > 0.5
    assert advice.recommended.threshold > run.threshold
