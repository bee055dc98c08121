"""Scores by intent, confusions and intervals, each against another way to reach it."""

import random
from statistics import fmean

import numpy as np
import pytest
from hypothesis import given
from scipy import stats
from sklearn.metrics import precision_recall_fscore_support

from intentbench.core.rows import Answer, Row
from intentbench.metrics.intents import confusions, intent_scores
from intentbench.metrics.scores import intervals, score
from tests.strategies import answer_lists


def answers_of(*counted):
    """From triples of a count, an intent and a guess."""
    return [
        Answer(Row(f"text {number}", intent), guess, 0.9)
        for count, intent, guess in counted
        for number in range(count)
    ]


def wilson(right, rows):
    return pytest.approx(tuple(stats.binomtest(right, rows).proportion_ci(0.95, "wilson")))


@given(answers=answer_lists)
def test_each_intents_scores_agree_with_scikit_learn(answers):
    answers += answers_of((1, "zoo", "zoo"))
    inside = [answer for answer in answers if answer.row.intent]
    gold, guess = [each.row.intent for each in inside], [each.predicted or "" for each in inside]
    intents = sorted({*gold, *guess} - {""})
    expected = precision_recall_fscore_support(
        gold, guess, labels=intents, average=None, zero_division=np.nan
    )

    ours = intent_scores(answers)

    by_name = sorted(ours, key=lambda each: each.intent)
    assert [each.intent for each in by_name] == intents
    figures = [(each.precision, each.recall, each.f1, each.rows) for each in by_name]
    np.testing.assert_allclose(np.array(figures, dtype=float).T, expected)
    assert [each.guesses for each in by_name] == [guess.count(intent) for intent in intents]
    lost = [sum(a.row.intent == each.intent != a.predicted for a in answers) for each in ours]
    assert [each.lost for each in ours] == lost == sorted(lost, reverse=True)
    assert fmean(each.f1 for each in ours) == pytest.approx(score(answers)["macro_f1"])


def test_an_intents_interval_is_that_of_its_recall():
    zoo, never_asked = intent_scores(answers_of((3, "zoo", "zoo"), (4, "zoo", "bank")))

    assert (zoo.recall_interval, never_asked.recall_interval) == (wilson(3, 7), None)


@given(answers=answer_lists)
def test_every_in_scope_mistake_is_in_the_one_confusion_of_its_pair(answers):
    mistakes = [each for each in answers if each.row.intent not in (None, each.predicted)]

    found = confusions(answers)

    assert sum(len(pair.answers) for pair in found) == len(mistakes)
    for pair in found:
        own = [each for each in answers if each.row.intent == pair.intent]
        assert pair.answers == [each for each in own if each.predicted == pair.predicted]
        assert pair.rows == len(own)


def test_confusions_come_by_count_and_then_by_name():
    answers = answers_of(
        (1, "zoo", "bank"),
        (1, "bank", "zoo"),
        (1, "bank", "ATM"),
        (1, "bank", None),
        (2, "zoo", "music"),
        (5, "zoo", "zoo"),
    )

    assert [str(pair) for pair in confusions(answers)] == [
        "zoo -> music (2 of 8)",
        "bank -> (out of scope) (1 of 3)",
        "bank -> ATM (1 of 3)",
        "bank -> zoo (1 of 3)",
        "zoo -> bank (1 of 8)",
    ]


def test_each_share_has_the_interval_of_its_own_rows():
    answers = answers_of((14, "zoo", "zoo"), (4, "zoo", "bank"), (3, None, None), (4, None, "zoo"))
    answers += [Answer(Row("unsure", "zoo"), "zoo", 0.2)] * 2

    found = intervals(answers, score(answers, 0.5))

    assert found["accuracy"] == wilson(16, 20)
    assert found["in_scope_accuracy"] == wilson(14, 20)
    assert found["oos_recall"] == wilson(3, 7)


def test_a_metric_that_the_rows_cannot_give_has_no_interval():
    outside, inside = answers_of((3, None, None)), answers_of((1, "zoo", "zoo"))

    assert intervals(outside, score(outside)).keys() == {"oos_recall"}
    assert intervals(inside, score(inside)).keys() == {"accuracy", "in_scope_accuracy", "macro_f1"}


def macro_f1(pairs):
    gold, guess = zip(*pairs, strict=True)
    return fmean(
        2 * pairs.count((intent, intent)) / (gold.count(intent) + guess.count(intent))
        for intent in {*gold, *guess} - {None}
    )


@pytest.mark.parametrize(
    "counted",
    [
        [(30, "zoo", "zoo"), (20, "zoo", "bank"), (25, "bank", "bank"), (5, "bank", "zoo")],
        [(20, "zoo", "zoo"), (25, "zoo", None), (6, "bank", "bank"), (9, "bank", None)],
        [(20, "zoo", "zoo"), (6, "zoo", "a"), *((1, name, name) for name in "abcdef")],
    ],
    ids=["mistakes", "refusals", "tiny intents"],
)
def test_the_interval_of_macro_f1_has_the_spread_of_a_bootstrap_over_rows(counted):
    answers = answers_of(*counted)
    pairs = [(answer.row.intent, answer.predicted) for answer in answers]
    generator = random.Random(0)
    resampled = [macro_f1(generator.choices(pairs, k=len(pairs))) for _ in range(3000)]
    low, median, high = np.quantile(resampled, [0.025, 0.5, 0.975])
    expected = np.minimum(macro_f1(pairs) + np.array([low, high]) - median, 1)
    answers += answers_of((30, None, "zoo"))

    found = intervals(answers, score(answers))["macro_f1"]

    # Either bootstrap's own noise is about a fiftieth of the width.
    assert found == pytest.approx(expected, abs=(high - low) / 16)
    assert found == intervals(answers[::-1], score(answers))["macro_f1"]


@pytest.mark.parametrize(("mean_of_seeds", "end"), [(0.0, 0), (1.0, 1)])
def test_the_interval_of_macro_f1_stops_at_zero_and_one(mean_of_seeds, end):
    answers = answers_of((5, "zoo", "zoo"), (5, "zoo", None))

    found = intervals(answers, score(answers) | {"macro_f1": mean_of_seeds})

    assert found["macro_f1"][end] == mean_of_seeds
