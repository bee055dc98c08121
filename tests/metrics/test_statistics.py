"""Each statistic against SciPy's."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from intentbench.metrics.statistics import (
    harmonic_mean,
    paired_p_value,
    spread,
    standard_error,
    wilson_interval,
)

SHARES = [(0, 1), (1, 1), (0, 7), (1, 7), (3, 10), (9, 10), (10, 10), (450, 500), (3080, 3080)]


@pytest.mark.parametrize(("right", "rows"), SHARES)
def test_wilson_interval(right, rows):
    expected = stats.binomtest(right, rows).proportion_ci(0.95, "wilson")

    assert wilson_interval(right / rows, rows) == pytest.approx(tuple(expected))


def test_a_mean_over_seeds_gets_the_interval_of_wilsons_formula():
    assert wilson_interval(26.5 / 75, 75) == pytest.approx((0.2547, 0.4662), abs=1e-4)
    assert wilson_interval(0.5, 1) == pytest.approx((0.0546, 0.9454), abs=1e-4)


def test_rounding_never_puts_a_share_outside_its_interval():
    for rows in range(1, 200):
        assert wilson_interval(0, rows)[0] == 0
        assert wilson_interval(1, rows)[1] == 1


@pytest.mark.parametrize(("right", "rows"), SHARES[2:])
def test_standard_error(right, rows):
    expected = stats.sem([1] * right + [0] * (rows - right), ddof=0)

    assert standard_error(right / rows, rows) == pytest.approx(expected)


@pytest.mark.parametrize(("lost", "gained"), [(1, 0), (0, 6), (5, 4), (3, 3), (30, 14), (2, 200)])
def test_paired_p_value(lost, gained):
    expected = stats.binomtest(lost, lost + gained).pvalue

    assert paired_p_value(lost, gained) == pytest.approx(expected, rel=1e-9)


def test_no_flip_is_no_evidence():
    assert paired_p_value(0, 0) == 1


def test_spread_is_the_sample_standard_deviation():
    assert (spread([0.5]), spread([0.4, 0.6])) == (None, pytest.approx(0.02**0.5))


@given(first=st.integers(0, 100), second=st.integers(0, 100))
def test_harmonic_mean(first, second):
    assert harmonic_mean(first, second) == pytest.approx(stats.hmean([first, second]))
