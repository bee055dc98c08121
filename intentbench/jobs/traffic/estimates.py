"""Shares of the whole log, estimated from the labelled texts."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.special import betaincinv

from intentbench.jobs.traffic.answered import Bools, Floats, Ints, quantiles
from intentbench.jobs.traffic.evidence import Evidence

TAIL = 0.025
MOST_BANDS = 5
FEWEST_LABELS_IN_A_BAND = 15


@dataclass(frozen=True)
class Estimate:
    """An estimated share from 0 to 1, with the two ends of its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Failure:
    """An intent whose messages the bot gets wrong. `intent` is None for out of scope.

    `share` is the estimated share of all messages that are such mistakes. `wrong` and `labelled`
    count the sheet's rows, and `taken_for` is the commonest wrong guess.
    """

    intent: str | None
    share: float
    wrong: int
    labelled: int
    taken_for: str | None


def share_right(evidence: Evidence, *, in_scope_only: bool = False) -> Estimate | None:
    """The share of messages whose guess is right, or `None` if no label applies."""
    counted = evidence.labelled & (evidence.in_scope | (not in_scope_only))
    if not counted.any():
        return None
    value = float(np.average(evidence.right[counted], weights=weights(evidence)[counted]))
    low = min(_extremes(evidence.assuming(right=False), in_scope_only))
    high = max(_extremes(evidence.assuming(right=True), in_scope_only))
    return Estimate(value, min(low, value), max(high, value))


def failures(evidence: Evidence, labels: Mapping[int, str | None]) -> list[Failure]:
    """The intents with a mistake, those that cost the most messages first."""
    weight = weights(evidence)
    sizes = Counter(labels.values())
    mistakes = defaultdict(list)
    for number, label in sorted(labels.items()):
        if not evidence.right[number]:
            mistakes[label].append(number)
    found = [
        Failure(
            intent,
            float(weight[numbers].sum() / weight.sum()),
            len(numbers),
            sizes[intent],
            Counter(evidence.log.guesses[number] for number in numbers).most_common(1)[0][0],
        )
        for intent, numbers in mistakes.items()
    ]
    return sorted(found, key=lambda failure: (-failure.share, failure.intent or ""))


def weights(evidence: Evidence) -> Floats:
    """How many of the log's messages each labelled text stands for.

    An exact text stands for its own. Sampled texts share the messages of their confidence band.
    """
    counts, pool = evidence.log.counts, ~evidence.exact
    weight = np.where(evidence.exact & evidence.labelled, counts, 0.0)
    if pool.any():
        bands, sampled = _bands(evidence), evidence.sampled[pool]
        each = np.bincount(bands, counts[pool]) / np.bincount(bands, sampled)
        weight[pool] = each[bands] * sampled
    return weight


def _bands(evidence: Evidence) -> Ints:
    """The confidence band of each text that is not exact.

    The bands are of equal size, and as many as have enough labels each.
    """
    pool = ~evidence.exact
    ranks = quantiles(evidence.log.confidence[pool], evidence.log.counts[pool])
    for count in range(MOST_BANDS, 1, -1):
        _, bands = np.unique((ranks * count).astype(np.intp), return_inverse=True)
        if np.bincount(bands, evidence.sampled[pool]).min() >= FEWEST_LABELS_IN_A_BAND:
            return bands
    return np.zeros(len(ranks), dtype=np.intp)


def _extremes(evidence: Evidence, in_scope_only: bool) -> list[float]:
    """The share right at each end of the intervals for the sampled part's accuracy and size."""
    everything = np.ones_like(evidence.exact)
    counted = evidence.in_scope if in_scope_only else everything
    counts = evidence.log.counts * evidence.exact
    right, total = counts[evidence.right & counted].sum(), counts[counted].sum()
    pool = evidence.log.messages - counts.sum()
    if not pool:
        return [float(right / total)]
    accuracies = _interval(evidence, evidence.right, counted)
    sizes = _interval(evidence, counted, everything) if in_scope_only else (1.0,)
    return [
        float((right + accuracy * size * pool) / (total + size * pool))
        for accuracy, size in product(accuracies, sizes)
        if total or size
    ]


def _interval(evidence: Evidence, hits: Bools, among: Bools) -> tuple[float, float]:
    """The interval of a share in the sampled part, after Korn and Graubard (1998).

    It is Clopper and Pearson's, for a simple random sample that would be as precise.
    """
    sampled, counts = evidence.sampled, evidence.log.counts
    hits, among = hits[sampled], among[sampled]
    if not among.any():
        return 0.0, 1.0
    weight = weights(evidence)[sampled]
    weight /= weight[among].sum()
    share = float(np.clip(weight[hits & among].sum(), 0, 1))
    bands = _bands(evidence)[sampled[~evidence.exact]]
    residuals = weight * among * (hits - share)
    groups = [residuals[bands == band] for band in np.unique(bands)]
    variance = sum(len(group) * group.var(ddof=1) for group in groups if len(group) > 1)
    # Add one miss's variance to both, so that a band with no mistakes does not look certain.
    one_miss = 1 / among.sum() ** 2
    gain = (share * (1 - share) / among.sum() + one_miss) / (variance + one_miss)
    unlabelled = 1 - counts[sampled].sum() / counts[~evidence.exact].sum()
    size = among.sum() * gain / unlabelled
    successes, misses = share * size, (1 - share) * size
    low = betaincinv(successes, misses + 1, TAIL) if successes > 1e-9 else 0.0
    high = betaincinv(successes + 1, misses, 1 - TAIL) if misses > 1e-9 else 1.0
    return float(low), float(high)
