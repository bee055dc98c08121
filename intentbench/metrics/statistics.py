"""Intervals, and tests of whether a difference is more than noise."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import NormalDist, stdev

import numpy as np
from numpy.typing import NDArray

from intentbench.core.rows import Answer, Row

Interval = tuple[float, float]

CONFIDENCE_LEVEL = 0.95
SIGNIFICANCE = 0.05
# Over several seeds, the exact test's work grows with the square of the flips. Beyond this many,
# the normal curve is as good.
MOST_FLIPS_COUNTED = 20_000


def spread(scores: Sequence[float]) -> float | None:
    """The sample standard deviation, or `None` for a single score."""
    return stdev(scores) if len(scores) > 1 else None


def harmonic_mean(first: float, second: float) -> float:
    return 2 * first * second / (first + second) if first + second else 0.0


def standard_error(share: float, rows: int) -> float:
    """The standard error of a share that was measured on `rows` independent rows."""
    return math.sqrt(share * (1 - share) / rows)


def wilson_interval(share: float, rows: int) -> Interval:
    """A share's 95% interval by Wilson's method, which holds for few rows and near 0 or 1.

    SciPy's needs a whole number of right rows, which a mean over seeds is not.
    """
    z = NormalDist().inv_cdf((1 + CONFIDENCE_LEVEL) / 2)
    centre = rows * share + z**2 / 2
    reach = z * math.sqrt(rows * share * (1 - share) + z**2 / 4)
    low, high = ((centre + each) / (rows + z**2) for each in (-reach, reach))
    return low if share > 0 else 0.0, high if share < 1 else 1.0


def wins(
    first: Sequence[Sequence[Answer]], second: Sequence[Sequence[Answer]]
) -> NDArray[np.int64]:
    """The table that `paired_over_seeds` takes, from each side's answers under each seed.

    A row's repeats and perturbed forms are won or lost together, so they add up to one utterance.
    """
    won: dict[Row, Counter[int]] = defaultdict(Counter)
    for sign, side in ((1, first), (-1, second)):
        for seed, answers in enumerate(side):
            for each in answers:
                if each.row.intent is not None:
                    won[each.row.unperturbed][seed] += sign * (each.predicted == each.row.intent)
    table = [[each[seed] for seed in range(len(first))] for each in won.values()]
    return np.array(table, dtype=np.int64).reshape(-1, len(first))


def paired_p_value(lost: int, gained: int) -> float:
    """`paired_over_seeds` for one seed: whether a row is as likely to be lost as gained."""
    return paired_over_seeds(np.repeat([[-1], [1]], [lost, gained], axis=0))


def paired_over_seeds(differences: NDArray[np.int64]) -> float:
    """The two-sided p of a test that two models are equally accurate.

    `differences` has a row for each utterance and a column for each seed: 1 where only the first
    model is right, -1 where only the second is, and otherwise 0. The test gives each utterance's
    total a random sign, which for one seed is McNemar's exact test. Seeds that only repeat the
    same answers therefore add no evidence, and variation between seeds counts against the lead.
    """
    totals = differences.sum(axis=1)
    by_rows = float(totals @ totals)
    if not totals.sum():
        return 1.0
    lead = abs(totals.sum()) * np.sqrt(by_rows / (by_rows + _variance_by_seeds(differences)))
    sizes = np.abs(totals[totals != 0])
    if sizes.max() > 1 and sizes.sum() > MOST_FLIPS_COUNTED:
        return float(2 * NormalDist().cdf(-lead / np.sqrt(by_rows)))
    chances = _chances_of_sums(sizes)
    sums = np.arange(len(chances)) * 2 - (len(chances) - 1)
    return min(1.0, float(chances[np.abs(sums) >= np.floor(lead + 1e-9)].sum()))


def _variance_by_seeds(differences: NDArray[np.int64]) -> float:
    """The variance that the seeds add to the table's total, by a two-way analysis of variance."""
    rows, seeds = differences.shape
    if min(rows, seeds) < 2:
        return 0.0
    within = differences - differences.mean(axis=1, keepdims=True)
    by_seed = within.mean(axis=0)
    residual = ((within - by_seed) ** 2).sum() / ((rows - 1) * (seeds - 1))
    return max(0.0, float(rows * seeds * (rows * by_seed.var(ddof=1) - residual)))


def _chances_of_sums(sizes: NDArray[np.int64]) -> NDArray[np.float64]:
    """At position k, the chance that the sizes which draw a plus sign add up to k."""
    from scipy.special import gammaln

    chances = np.ones(1)
    for size, count in Counter(sizes.tolist()).items():
        spaced = np.zeros(size * count + 1)
        # The binomial distribution, without scipy.stats, which takes half a second to import.
        factorials = gammaln(np.arange(1, count + 2))
        spaced[::size] = np.exp(factorials[-1] - factorials - factorials[::-1] - count * np.log(2))
        chances = np.convolve(chances, spaced)
    return chances
