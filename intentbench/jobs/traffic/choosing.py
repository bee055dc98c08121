"""Chooses the texts most worth adding to the training data."""

from collections.abc import Sequence

import numpy as np

from intentbench.encoders.vectors import Vectors, unit
from intentbench.jobs.traffic.answered import AnsweredLog, quantiles
from intentbench.jobs.traffic.sampling import draw, sure_to_be_drawn
from intentbench.models.similarity import nearest

# The choice is made within a sample of this many texts, which bounds its time and memory.
POOL = 3000


def choose_for_training(
    log: AnsweredLog,
    vectors: Vectors,
    examples: Vectors,
    intents: Sequence[str | None],
    size: int,
) -> list[int]:
    """The indices of up to `size` texts of the log, the most useful first.

    `vectors` are the log's, and `examples` the training rows'. Each step picks the text that brings
    the most messages closer to an example, counting earlier picks as examples. That gain is scaled
    by how near the text is to an intent, so that few labels are spent on out-of-scope messages.
    """
    pool_size = max(POOL, size)
    pool = np.sort(draw(log, pool_size, seed=0))
    counts, sure = log.counts[pool], sure_to_be_drawn(log.counts, pool_size)
    stands_for = log.counts[~sure].sum() / max((~sure[pool]).sum(), 1)
    weights = np.where(sure[pool], counts, stands_for).astype(np.float32)

    points = vectors[pool]
    similarity = points @ points.T
    covered = np.maximum(nearest(points, examples)[1][:, 0], 0)
    gains = np.maximum(similarity - covered, 0) @ weights
    to_an_intent = nearest(points, _intent_centres(examples, intents))[1][:, 0]
    relevance = quantiles(to_an_intent, np.ones_like(counts))

    chosen: list[int] = []
    free = ~log.is_trained_on[pool]
    while free.any() and len(chosen) < size:
        best = int(np.where(free, gains * relevance, -np.inf).argmax())
        chosen.append(int(pool[best]))
        free[best] = False
        closer = np.flatnonzero(similarity[best] > covered)
        before, covered[closer] = covered[closer], similarity[best, closer]
        gains -= (np.clip(similarity[:, closer], before, covered[closer]) - before) @ weights[
            closer
        ]
    return chosen


def _intent_centres(examples: Vectors, intents: Sequence[str | None]) -> Vectors:
    names = np.array([intent or "" for intent in intents])
    return unit(
        np.stack([examples[names == name].sum(axis=0) for name in np.unique(names) if name])
    )
