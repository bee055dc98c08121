"""Whether one model's lead in accuracy over another is beyond noise."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from intentbench.core.rows import Row
from intentbench.engine.evaluation import Evaluation
from intentbench.metrics.summary import Summary

SIGNIFICANCE = 0.05
# The exact test's work grows with the square of this, and the normal curve is as good beyond it.
MOST_FLIPS_COUNTED = 20_000


@dataclass(frozen=True)
class Lead:
    """`model` is `accuracy` ahead of the model `over`, as a fraction of the in-scope rows."""

    data: str
    model: str
    over: str
    accuracy: float
    p_value: float

    @property
    def beyond_noise(self) -> bool:
        return self.p_value < SIGNIFICANCE


def leads(summaries: Sequence[Summary]) -> list[Lead]:
    """On each piece of data, the most accurate model against each of the others."""
    scored: dict[str, list[tuple[float, Summary]]] = defaultdict(list)
    for each in summaries:
        if (accuracy := each.metrics["accuracy"]) is not None:
            scored[each.data].append((accuracy, each))
    found = []
    for data, rivals in scored.items():
        (best, leader), *others = sorted(rivals, key=lambda rival: -rival[0])
        for accuracy, other in others:
            p_value = paired_over_seeds(_differences(leader.evaluation, other.evaluation))
            found.append(Lead(data, leader.model, other.model, best - accuracy, p_value))
    return found


def paired_over_seeds(differences: NDArray[np.int64]) -> float:
    """The two-sided p that two models are as accurate, from a row of wins for each utterance.

    A win is 1, a loss -1 and a draw 0, with a column for each seed. An utterance's total is given
    a random sign, which for one seed is McNemar's exact test; so more seeds that only repeat the
    same answers add no evidence. Luck that a seed brings to all utterances counts against the lead.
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
    """Of the grand total: what the seeds add to the rows' own noise, by a two-way analysis."""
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


def _differences(first: Evaluation, second: Evaluation) -> NDArray[np.int64]:
    """The repeats of a row are won or lost together, so they are added up into one utterance."""
    wins: dict[Row, Counter[int]] = defaultdict(Counter)
    for sign, evaluation in ((1, first), (-1, second)):
        for seed, trial in enumerate(evaluation.trials):
            for each in trial.answers:
                if each.row.intent is not None:
                    wins[each.row][seed] += sign * (each.predicted == each.row.intent)
    seeds = range(len(first.trials))
    table = [[each[seed] for seed in seeds] for each in wins.values()]
    return np.array(table, dtype=np.int64).reshape(-1, len(seeds))
