"""The paired test: whether two sets of answers to the same rows differ by more than noise."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from intentbench.core.rows import Answer, Row

SIGNIFICANCE = 0.05
# The exact test's work grows with the square of this, and the normal curve is as good beyond it.
MOST_FLIPS_COUNTED = 20_000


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
    if np.abs(totals).sum() > MOST_FLIPS_COUNTED:
        from scipy.special import ndtr

        return float(2 * ndtr(-lead / np.sqrt(by_rows)))
    chances = _chances_of_sums(np.abs(totals[totals != 0]))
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
        plus = np.arange(count + 1)
        ways = gammaln(count + 1) - gammaln(plus + 1) - gammaln(count - plus + 1)
        spaced = np.zeros(size * count + 1)
        spaced[::size] = np.exp(ways - count * np.log(2))
        chances = np.convolve(chances, spaced)
    return chances
