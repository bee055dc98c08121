"""The paired test behind "is it really better?"."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

import intentbench
from intentbench.metrics import statistics
from intentbench.metrics.statistics import paired_over_seeds
from intentbench.metrics.summary import Lead


def table(won, lost, drawn=5, seeds=1):
    return np.repeat([[1]] * won + [[-1]] * lost + [[0]] * drawn, seeds, axis=1)


@given(st.integers(1, 40), st.integers(0, 40), st.integers(1, 4))
def test_seeds_that_repeat_one_another_give_mcnemars_p(won, lost, seeds):
    expected = binomtest(won, won + lost).pvalue

    assert paired_over_seeds(table(won, lost, seeds=seeds)) == pytest.approx(expected)


@given(st.lists(st.integers(-2, 2), min_size=1, max_size=7))
def test_it_is_the_share_of_all_choices_of_sign(totals):
    wins = [[np.sign(total), total - np.sign(total)] for total in totals]
    # Each utterance has a twin with the seeds swapped, so that neither seed is luckier.
    differences = np.array(wins + [each[::-1] for each in wins])
    sums = np.array(list(product((1, -1), repeat=2 * len(totals)))) @ differences.sum(axis=1)

    assert paired_over_seeds(differences) == pytest.approx(
        np.mean(np.abs(sums) >= abs(2 * sum(totals)))
    )


def test_one_lucky_seed_is_no_lead():
    lucky = np.hstack([table(30, 0, 70), table(0, 0, 100, seeds=2)])
    steady = np.column_stack([np.roll(table(10, 0, 90).ravel(), 10 * seed) for seed in range(3)])

    assert paired_over_seeds(steady) < 1e-6
    # The seeds' totals are 30, 0 and 0: a mean of 10 with a standard error of 10.
    assert paired_over_seeds(lucky) == pytest.approx(0.36, abs=0.08)


def test_equal_models_are_seldom_told_apart_though_each_seed_has_its_luck():
    random = np.random.default_rng(0)

    def right(hardness):
        return random.random((200, 5)) < hardness + random.normal(0, 0.04, 5)

    rows = [random.uniform(0.2, 0.9, (200, 1)) for _ in range(300)]
    p_values = [paired_over_seeds(right(each).astype(int) - right(each)) for each in rows]

    assert 0.01 < np.mean(np.array(p_values) < 0.05) < 0.1


def test_the_normal_curve_takes_over_smoothly(monkeypatch):
    differences = table(540, 460, seeds=2)
    exact = paired_over_seeds(differences)
    monkeypatch.setattr(statistics, "MOST_FLIPS_COUNTED", 999)

    assert exact != paired_over_seeds(differences) == pytest.approx(exact, rel=0.12)
    assert paired_over_seeds(table(540, 460)) == pytest.approx(exact), "one seed is always exact"


def test_noise_ends_at_five_percent():
    assert [Lead("d", "a", "b", 0.1, p).beyond_noise for p in (0.0499, 0.05)] == [True, False]


@pytest.mark.filterwarnings("ignore:.*match no intent of the data")
def test_the_leader_meets_each_other_model_on_distinct_in_scope_rows():
    test = [(f"text {number}", "a") for number in (*range(10), 0)] + [("other", None)]

    def right_below(count):
        return lambda text: "a" if text[-1].isdigit() and int(text[-1]) < count else "b"

    models = {"worst": lambda _: None, "best": right_below(9), "close": right_below(7)}

    assert intentbench.run(None, models, test=test, seeds=2).leads == [
        Lead("<test>", "best", "close", pytest.approx(2 / 11), pytest.approx(0.5)),
        Lead("<test>", "best", "worst", pytest.approx(10 / 11), pytest.approx(2 / 2**9)),
    ]
    assert intentbench.run(None, models, test=[("other", None)]).leads == []


@pytest.mark.filterwarnings("ignore:.*match no intent of the data")
def test_a_lead_that_rests_on_one_repeated_text_could_be_noise():
    test = [("often", "a")] * 20 + [(f"text {number}", "a") for number in range(10)]
    models = {"one": lambda t: "ab"[t != "often"], "ten": lambda t: "ab"[t == "often"]}

    [lead] = intentbench.run(None, models, test=test).leads

    assert (lead.model, lead.p_value) == ("one", pytest.approx(1))
