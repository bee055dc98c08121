"""What the labels say of the whole log: the share that is right, and a threshold that is safe.

The threshold comes with a promise that few answers are wrong, with 90% confidence. Trying every
threshold and keeping the lowest that looks good would break that promise too often. So thresholds
are tested from strict to lax, in an order fixed before any label is looked at, and the first
failure ends the search (fixed-sequence testing, as in Angelopoulos et al. 2021, "Learn then Test").
A broken promise then needs one particular test to err.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from intentbench.core.threshold import clears
from intentbench.jobs.traffic.evidence import LabelEvidence
from intentbench.jobs.traffic.sampling import AnsweredLog, Bools, Floats, Ints, quantiles

TAIL = 0.025
MOST_BANDS = 5
FEWEST_LABELS_IN_A_BAND = 15

RISK = 0.1
CANDIDATES = 200
# The search starts at the threshold that answers this many labelled texts, times the square root
# of their number: 40 of 200. Any earlier, and one or two unlucky labels would end it.
START = 2.8
# This many unlabelled messages for each labelled one are as good as infinitely many.
ENDLESS = 200
LARGER_SAMPLES = (1.25, 1.5, 2, 3, 4, 6, 8, 12, 16, 25)


@dataclass(frozen=True)
class Estimate:
    """An estimated share from 0 to 1, with the two ends of its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class FailingIntent:
    """An intent whose messages the bot gets wrong. `intent` is None for out of scope.

    `share` is the estimated share of all messages that are such mistakes. `wrong` and `labelled`
    count the sheet's rows, and `taken_for` is the commonest wrong guess.
    """

    intent: str | None
    share: float
    wrong: int
    labelled: int
    taken_for: str | None


def share_right(evidence: LabelEvidence, *, in_scope_only: bool = False) -> Estimate | None:
    """The share of messages whose guess is right, or `None` if no label applies."""
    counted = evidence.labelled & (evidence.in_scope | (not in_scope_only))
    if not counted.any():
        return None
    value = float(np.average(evidence.right[counted], weights=weights(evidence)[counted]))
    low = min(_extremes(evidence.assuming(right=False), in_scope_only))
    high = max(_extremes(evidence.assuming(right=True), in_scope_only))
    return Estimate(value, min(low, value), max(high, value))


def failures(evidence: LabelEvidence, labels: Mapping[int, str | None]) -> list[FailingIntent]:
    """The intents with a mistake, those that cost the most messages first."""
    weight = weights(evidence)
    labels = {number: label for number, label in labels.items() if evidence.labelled[number]}
    sizes = Counter(labels.values())
    mistakes = defaultdict(list)
    for number, label in sorted(labels.items()):
        if not evidence.right[number]:
            mistakes[label].append(number)
    found = [
        FailingIntent(
            intent,
            float(weight[numbers].sum() / weight.sum()),
            len(numbers),
            sizes[intent],
            Counter(evidence.log.guesses[number] for number in numbers).most_common(1)[0][0],
        )
        for intent, numbers in mistakes.items()
    ]
    return sorted(found, key=lambda failure: (-failure.share, failure.intent or ""))


def weights(evidence: LabelEvidence) -> Floats:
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


def _bands(evidence: LabelEvidence) -> Ints:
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


def _extremes(evidence: LabelEvidence, in_scope_only: bool) -> list[float]:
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


def _interval(evidence: LabelEvidence, hits: Bools, among: Bools) -> tuple[float, float]:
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
    return share_interval(share, among.sum() * gain / unlabelled)


def share_interval(share: float, size: float) -> tuple[float, float]:
    """Clopper and Pearson's 95% interval, for a share of `size` rows that need not be whole."""
    from scipy.special import betaincinv

    successes, misses = share * size, (1 - share) * size
    low = betaincinv(successes, misses + 1, TAIL) if successes > 1e-9 else 0.0
    high = betaincinv(successes + 1, misses, 1 - TAIL) if misses > 1e-9 else 1.0
    return float(low), float(high)


@dataclass(frozen=True)
class Promise:
    """A threshold at which at most `max_wrong` of the answers are wrong, with 90% confidence.

    `answered` is the share of all messages that then get an answer.
    """

    max_wrong: float
    threshold: float
    answered: float


@dataclass(frozen=True)
class _Tally:
    """For each candidate threshold, from strict to lax, what it would answer."""

    thresholds: Floats
    messages: Floats
    surely_wrong: Floats  # messages that are labelled wrong, or doubtful
    unlabelled: Floats
    exact_wrong: Floats
    pool: Floats  # messages that the sampled texts stand for
    sampled: Floats
    sampled_wrong: Floats
    repeats: int  # the fewest messages that a text of the pool has


def promise(evidence: LabelEvidence, max_wrong: float) -> Promise | None:
    """The lowest threshold that can be promised to keep within `max_wrong`, if any can."""
    return _promise(_tally(evidence), max_wrong, evidence.log.messages)


def endless_log(confidence: Floats, right: Bools) -> LabelEvidence:
    """Some labelled answers as a sample of endless messages, for a promise about new ones."""
    size = len(right)
    log = AnsweredLog(
        [""] * 2 * size,
        np.repeat([1, ENDLESS], size),
        [None] * 2 * size,
        np.tile(confidence, 2),
        np.zeros(2 * size),
        never := np.zeros(2 * size, dtype=bool),
    )
    labelled = np.arange(2 * size) < size
    return LabelEvidence(log, never, labelled, never, np.tile(right, 2) & labelled, labelled)


def tightest_promise(evidence: LabelEvidence) -> Promise | None:
    """The promise with the lowest `max_wrong`, in whole percent, above which all can be made."""
    tally, tightest = _tally(evidence), None
    for percent in range(99, -1, -1):
        if not (made := _promise(tally, percent / 100, evidence.log.messages)):
            break
        tightest = made
    return tightest


def more_labels_needed(evidence: LabelEvidence, max_wrong: float) -> int | None:
    """About how many more labels would allow a promise, if they turn out as these did."""
    tally, sampled = _tally(evidence), int(evidence.sampled.sum())
    unlabelled = int((~evidence.labelled & ~evidence.log.is_trained_on).sum())
    for factor in LARGER_SAMPLES:
        larger = np.minimum(np.round(tally.sampled * factor), tally.pool // tally.repeats)
        wrong = np.round(tally.sampled_wrong * larger / np.maximum(tally.sampled, 1))
        if _kept(replace(tally, sampled=larger, sampled_wrong=wrong), max_wrong).any():
            return min(math.ceil(sampled * (factor - 1)), unlabelled)
    return None


def _promise(tally: _Tally, max_wrong: float, messages: int) -> Promise | None:
    kept = np.flatnonzero(_kept(tally, max_wrong))
    if not len(kept):
        return None
    lowest = kept[-1]
    answered = float(tally.messages[lowest] / messages)
    return Promise(max_wrong, float(tally.thresholds[lowest]), answered)


def _kept(tally: _Tally, max_wrong: float) -> Bools:
    """Which thresholds can be promised."""
    budget = np.floor(max_wrong * tally.messages + 1e-9)
    kept = tally.surely_wrong + tally.unlabelled <= budget
    if not tally.sampled.any():
        return kept
    allowed = _most_mistakes_allowed(tally, budget - tally.exact_wrong)
    enough = tally.sampled >= min(START * math.sqrt(tally.sampled[-1]), tally.sampled[-1])
    record = -1
    for at in np.flatnonzero(enough & (allowed >= 0)):
        # A test that allows no more mistakes than the last one would add risk of an early end.
        if allowed[at] > record or at == len(allowed) - 1:
            if tally.sampled_wrong[at] > allowed[at] or tally.surely_wrong[at] > budget[at]:
                break
            kept[at], record = True, allowed[at]
    return kept


def _most_mistakes_allowed(tally: _Tally, budget: Floats) -> Ints:
    """For each threshold, the most wrong answers in the sample that still pass the test.

    A log that is just over its budget would show that few with a probability of at most `RISK`.
    """
    from scipy import stats

    size = np.ceil(tally.pool / tally.repeats)[:, None]
    bad = np.clip(budget // tally.repeats + 1, 0, size[:, 0])[:, None]
    drawn = tally.sampled[:, None]
    mistakes = np.arange(int((drawn * bad / np.maximum(size, 1)).max()) + 1)
    # `pmf` and `cdf` work one element at a time, and are far slower on a large log.
    chances = np.exp(stats.hypergeom.logpmf(mistakes, size, bad, drawn))
    allowed = (np.cumsum(chances, axis=1) <= RISK).sum(axis=1) - 1
    return np.where(budget >= tally.pool, tally.sampled, allowed).astype(np.intp)


def _tally(evidence: LabelEvidence) -> _Tally:
    evidence = evidence.assuming(right=False)
    log, wrong = evidence.log, evidence.labelled & ~evidence.right
    thresholds = _candidates(log.confidence, log.counts)
    order = np.argsort(-log.confidence, kind="stable")
    answered = np.array([clears(log.confidence, each).sum() for each in thresholds], dtype=np.intp)

    def total(values: Ints | Bools) -> Floats:
        return np.asarray(np.cumsum(values[order], dtype=np.float64)[answered - 1])

    return _Tally(
        thresholds,
        messages=total(log.counts),
        surely_wrong=total(log.counts * wrong),
        unlabelled=total(log.counts * ~evidence.labelled),
        exact_wrong=total(log.counts * (wrong & evidence.exact)),
        pool=total(log.counts * ~evidence.exact),
        sampled=total(evidence.sampled),
        sampled_wrong=total(evidence.sampled & wrong),
        repeats=int(log.counts[~evidence.exact].min(initial=log.messages)),
    )


def _candidates(confidence: Floats, counts: Ints) -> Floats:
    """Thresholds spread evenly over the messages, short enough to type. Each answers something."""
    values = np.sort(np.repeat(confidence, counts * (confidence >= 0)))
    if not len(values):
        return values
    spread = np.unique(values[np.linspace(0, len(values) - 1, CANDIDATES).astype(np.intp)])
    for digits in range(2, 10):
        rounded = np.round(spread, digits)
        short = np.unique(np.round(rounded - (rounded > spread) * 10.0**-digits, digits))
        if len(short) >= len(spread) / 2:
            break
    # The lowest answers every message, as 0 does.
    return np.append(short[:0:-1], 0.0)
