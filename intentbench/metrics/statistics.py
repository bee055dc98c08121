"""Statistics over scores."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean, stdev, variance

from intentbench.core.errors import InputError

Interval = tuple[float, float]

CONFIDENCE_LEVEL = 0.95


def spread(scores: Sequence[float]) -> float | None:
    """The sample standard deviation, or `None` for a single score."""
    return stdev(scores) if len(scores) > 1 else None


def harmonic_mean(first: float, second: float) -> float:
    return 2 * first * second / (first + second) if first + second else 0.0


def standard_error(share: float, rows: int) -> float:
    """The standard error of a share that was measured on `rows` independent rows."""
    return math.sqrt(share * (1 - share) / rows)


def wilson_interval(share: float, rows: int) -> Interval:
    """A share's 95% interval by Wilson's method, which holds for few rows and near 0 or 1."""
    z = NormalDist().inv_cdf((1 + CONFIDENCE_LEVEL) / 2)
    weight = z**2 / rows
    centre = (share + weight / 2) / (1 + weight)
    reach = math.sqrt(weight * (share * (1 - share) + weight / 4)) / (1 + weight)
    return max(0.0, min(share, centre - reach)), min(1.0, max(share, centre + reach))


def paired_p_value(lost: int, gained: int) -> float:
    """The two-sided p of McNemar's exact test that a row is as likely to be lost as gained."""
    from scipy.special import bdtr

    if lost == gained:
        return 1.0
    return min(1.0, 2 * float(bdtr(min(lost, gained), lost + gained, 0.5)))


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
