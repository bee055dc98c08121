"""Statistics over scores."""

import math
from collections.abc import Sequence
from statistics import fmean, stdev, variance

from intentbench.errors import InputError


def spread(scores: Sequence[float]) -> float | None:
    """The sample standard deviation, which one score cannot give."""
    return stdev(scores) if len(scores) > 1 else None


def harmonic_mean(first: float, second: float) -> float:
    return 2 * first * second / (first + second) if first + second else 0.0


def standard_error(share: float, rows: int) -> float:
    """Of a share of `rows` independent rows."""
    return math.sqrt(share * (1 - share) / rows)


def welch_p_value(first: Sequence[float], second: Sequence[float]) -> float:
    """The two-sided p of Welch's t-test that two models' scores over seeds have one mean."""
    from scipy import stats

    if min(len(first), len(second)) < 2:
        raise InputError("A t-test needs at least two seeds of each model.")
    if variance(first) == variance(second) == 0:
        return float(first[0] == second[0])
    summaries = [
        figure for each in (first, second) for figure in (fmean(each), stdev(each), len(each))
    ]
    return float(stats.ttest_ind_from_stats(*summaries, equal_var=False).pvalue)
