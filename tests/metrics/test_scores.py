import warnings

import pytest
from hypothesis import given
from scipy import stats
from sklearn import metrics as reference

from intentbench.data.rows import Answer, Row
from intentbench.errors import InputError
from intentbench.metrics.scores import SWEEP, score
from intentbench.metrics.statistics import harmonic_mean, spread, welch_p_value
from tests.strategies import answer_lists, confidences

OOS = "out of scope"


def answered(answers, threshold):
    gold = [answer.row.intent or OOS for answer in answers]
    return gold, [OOS if a.confidence < threshold else a.predicted or OOS for a in answers]


@given(answers=answer_lists, threshold=confidences)
def test_every_metric_agrees_with_scikit_learn(answers, threshold):
    inside = [answer for answer in answers if answer.row.intent]
    outside = [answer for answer in answers if not answer.row.intent]
    expected = dict.fromkeys(score(answers).keys() - {"calibration_error"})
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
        if inside and outside:
            expected["auroc"] = reference.roc_auc_score(
                [bool(a.row.intent) for a in answers], [a.confidence for a in answers]
            )

    ours = score(answers, threshold)

    assert {metric: ours[metric] for metric in expected} == pytest.approx(expected)


@given(answers=answer_lists, threshold=confidences)
def test_metrics_stay_in_range(answers, threshold):
    for metric, figure in score(answers, threshold).items():
        assert figure is None or (-1 if metric.endswith("mcc") else 0) <= figure <= 1


def test_a_confidence_at_the_threshold_is_answered():
    answers = [Answer(Row("a", "zoo"), "zoo", 0.3), Answer(Row("b", "zoo"), "zoo", 0.2999)]

    assert score(answers, SWEEP[2])["in_scope_accuracy"] == 0.5


def test_calibration_error_weighs_each_bins_gap_by_its_rows():
    sure = [Answer(Row("a", "zoo"), guess, 0.9) for guess in ("zoo", "zoo", "bank")]
    unsure = [Answer(Row("b", "zoo"), "zoo", 0.5), Answer(Row("c", None), "zoo", 1.0)]

    expected = 3 / 4 * (0.9 - 2 / 3) + 1 / 4 * (1 - 0.5)
    assert score(sure + unsure)["calibration_error"] == pytest.approx(expected)


def test_statistics_over_seeds():
    ours, theirs = [0.81, 0.83, 0.80, 0.84, 0.82], [0.70, 0.79, 0.75]

    assert welch_p_value(ours, theirs) == pytest.approx(
        stats.ttest_ind(ours, theirs, equal_var=False).pvalue
    )
    assert (welch_p_value([1, 1], [1, 1]), welch_p_value([1, 1], [0, 0])) == (1, 0)
    assert (spread([0.5]), spread([0.4, 0.6])) == (None, pytest.approx(0.02**0.5))
    assert (harmonic_mean(0.6, 0.3), harmonic_mean(0, 0)) == (pytest.approx(0.4), 0)
    with pytest.raises(InputError, match="two seeds"):
        welch_p_value([0.8], theirs)
