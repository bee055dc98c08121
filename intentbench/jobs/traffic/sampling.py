"""Draws the texts to label.

A text's chance is in proportion to how often it occurs, so every drawn text stands for equally
many messages. No weight needs to be stored, and none depends on the bot. The exception is a text
so frequent that it is sure to be drawn: it stands for its own messages alone.
"""

import numpy as np

from intentbench.jobs.traffic.answered import AnsweredLog, Bools, Ints

CONFIDENCE_BANDS = 20


def sure_to_be_drawn(counts: Ints, size: int) -> Bools:
    """The texts so frequent that every draw of `size` has them. The rarest never count as such."""
    order = np.argsort(-counts, kind="stable")
    descending = counts[order]
    from_here_on = np.cumsum(descending[::-1])[::-1]
    fills_a_row = descending * (size - np.arange(len(counts))) >= from_here_on
    sure = np.zeros(len(counts), dtype=bool)
    sure[order] = np.logical_and.accumulate(fills_a_row & (descending > descending[-1]))
    return sure


def draw(log: AnsweredLog, size: int, seed: int) -> Ints:
    """Up to `size` texts in the order of the sheet: the most frequent, then the rest at random.

    This is sequential Poisson sampling (Ohlsson 1998), so the top of a sheet is a sample too,
    and a larger draw with the same seed holds a smaller one. Its random numbers are spread evenly
    within each band of confidence, which gives every band its due share of the rows.
    """
    random = np.random.default_rng(seed)
    lots = np.empty(len(log.texts))
    for band in np.array_split(np.argsort(log.confidence, kind="stable"), CONFIDENCE_BANDS):
        lots[band] = (random.permutation(len(band)) + random.random(len(band))) / max(len(band), 1)
    keys = np.where(sure_to_be_drawn(log.counts, size), -log.counts, lots / log.counts)
    return np.argsort(keys, kind="stable")[:size]
