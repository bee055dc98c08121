"""HINT3-style subsets, which drop near-duplicates within each intent (Arora et al. 2020)."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from intentbench.core.rows import Row, by_intent, canonical_order

Embed = Callable[[Sequence[str]], NDArray[np.float32]]

# With the default encoder, this keeps about as many rows as HINT3's own subsets do.
NEAR_DUPLICATE_COSINE = 0.8


def distinct_subset(
    rows: Sequence[Row], embed: Embed, cosine: float = NEAR_DUPLICATE_COSINE
) -> list[Row]:
    """The rows that are not near an earlier kept row of their intent, and all out-of-scope rows.

    `embed` gives unit vectors.
    """
    ordered = canonical_order(rows)
    texts = [row.text for row in ordered]
    vector_of = dict(zip(texts, embed(texts), strict=True))
    kept: list[Row] = []
    for group in by_intent(ordered).values():
        vectors = np.stack([vector_of[row.text] for row in group])
        dropped = np.zeros(len(group), dtype=bool)
        for position, row in enumerate(group):
            if not dropped[position]:
                kept.append(row)
                dropped |= vectors @ vectors[position] > cosine
    return kept + [row for row in ordered if row.intent is None]
