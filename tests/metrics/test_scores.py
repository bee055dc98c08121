import warnings
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

from intentbench.core.rows import Answer, Row
from intentbench.metrics.scores import score
from tests.strategies import answer_lists, confidences

OOS = "out of scope"
SWEEP = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


def answered(answers, threshold):
    gold = [answer.row.intent or OOS for answer in answers]
    return gold, [OOS if a.confidence < threshold else a.predicted or OOS for a in answers]


@given(answers=answer_lists, threshold=confidences)
def test_every_metric_agrees_with_scikit_learn(answers, threshold):
    inside = [answer for answer in answers if answer.row.intent]
    outside = [answer for answer in answers if not answer.row.intent]
    expected = dict.fromkeys(score(answers).keys() - {"auroc", "calibration_error"})
    with warnings.catch_warnings(action="ignore"):
        if inside:
            gold, guess = answered(inside, 0)
            intents = sorted({*gold, *guess} - {OOS})
            sweep = [reference.accuracy_score(*answered(inside, each)) for each in SWEEP]
            expected["accuracy"] = reference.accuracy_score(gold, guess)
            expected["macro_f1"] = reference.f1_score(gold, guess, labels=intents, average="macro")
            expected["in_scope_accuracy"] = reference.accuracy_score(*answered(inside, threshold))
            expected["max_in_scope_accuracy"] = max(sweep)
        if outside:
            expected["oos_recall"] = reference.accuracy_score(*answered(outside, threshold))
        if len({answer.row.intent for answer in answers}) > 1:
            expected["mcc"] = reference.matthews_corrcoef(*answered(answers, threshold))
            expected["max_mcc"] = max(
                reference.matthews_corrcoef(*answered(answers, each)) for each in SWEEP
            )

    ours = score(answers, threshold)

    assert {metric: ours[metric] for metric in expected} == pytest.approx(expected)


@given(answers=answer_lists)
def test_auroc_agrees_with_scikit_learn_where_every_answer_is_an_intent(answers):
    answers = [Answer(each.row, each.predicted or "zoo", each.confidence) for each in answers]
    in_scope = [answer.row.intent is not None for answer in answers]

    ours = score(answers)["auroc"]

    if len(set(in_scope)) < 2:
        assert ours is None
    else:
        sureness = [answer.confidence for answer in answers]
        assert ours == pytest.approx(reference.roc_auc_score(in_scope, sureness))


@given(answers=answer_lists, threshold=confidences)
def test_metrics_stay_in_range(answers, threshold):
    scores = score(answers, threshold)

    assert (scores["accuracy"] is not None) == any(each.row.intent for each in answers)
    for metric, figure in scores.items():
        assert figure is None or (-1 if metric.endswith("mcc") else 0) <= figure <= 1


def test_a_confidence_at_the_threshold_is_answered():
    answers = [Answer(Row("a", "zoo"), "zoo", 0.3), Answer(Row("b", "zoo"), "zoo", 0.2999)]

    assert score(answers, 0.3)["in_scope_accuracy"] == 0.5


def test_with_no_threshold_every_guess_is_answered():
    assert score([Answer(Row("a", "zoo"), "zoo", 0.0)])["in_scope_accuracy"] == 1


@pytest.mark.parametrize(
    ("inside", "outside", "max_mcc", "max_in_scope_accuracy"),
    [(0.09, 0.01, 0, 0), (0.1, 0.09, 1, 1), (0.55, 0.51, 0, 1), (0.9, 0.89, 1, 1), (1, 0.9, 0, 1)],
)
def test_the_sweep_tries_the_tenths_from_one_to_nine(
    inside, outside, max_mcc, max_in_scope_accuracy
):
    ours = score([Answer(Row("a", "zoo"), "zoo", inside), Answer(Row("b", None), "zoo", outside)])

    assert (ours["max_mcc"], ours["max_in_scope_accuracy"]) == (max_mcc, max_in_scope_accuracy)


def test_a_system_that_is_always_wrong_has_an_mcc_of_minus_one():
    swapped = [Answer(Row("a", "zoo"), "bank", 1), Answer(Row("b", "bank"), "zoo", 1)]

    assert score(swapped)["mcc"] == -1


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 100)), min_size=1, max_size=60))
def test_calibration_error_is_the_mean_gap_in_fifteen_equal_bins(guesses):
    answers = [
        Answer(Row("text", "zoo"), "zoo" if right else "bank", percent / 100)
        for right, percent in guesses
    ]
    gaps = Counter()
    for right, percent in guesses:
        gaps[min(15 * percent // 100, 14)] += right - percent / 100

    expected = sum(map(abs, gaps.values())) / len(guesses)
    assert score(answers)["calibration_error"] == pytest.approx(expected)


def test_full_confidence_falls_in_the_last_bin():
    def error(confidence):
        answers = [Answer(Row("a", "zoo"), "bank", 1), Answer(Row("b", "zoo"), "zoo", confidence)]
        return score(answers)["calibration_error"]

    assert (error(0.94), error(0.93)) == pytest.approx(((1 - 0.06) / 2, (1 + 0.07) / 2))


@pytest.mark.parametrize(("intent", "confidence"), [("zoo", -0.01), ("zoo", 1.01), (None, 0.5)])
def test_calibration_needs_probabilities_on_in_scope_rows(intent, confidence):
    assert score([Answer(Row("a", intent), "zoo", confidence)])["calibration_error"] is None


def test_calibration_error_weighs_each_bins_gap_by_its_rows():
    sure = [Answer(Row("a", "zoo"), guess, 0.9) for guess in ("zoo", "zoo", "bank")]
    unsure = [Answer(Row("b", "zoo"), "zoo", 0.5), Answer(Row("c", None), "zoo", 1.0)]

    expected = 3 / 4 * (0.9 - 2 / 3) + 1 / 4 * (1 - 0.5)
    assert score(sure + unsure)["calibration_error"] == pytest.approx(expected)
