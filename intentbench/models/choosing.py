"""From a score for every intent to one prediction."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from intentbench.models.protocol import Prediction


def most_probable(
    logits: NDArray[np.floating[Any]],
    intents: Sequence[str],
    candidates: Sequence[str] | None = None,
) -> list[Prediction]:
    """Each row's best candidate, with its softmax probability among the candidates."""
    if candidates is not None:
        allowed = set(candidates)
        logits = np.where([intent in allowed for intent in intents], logits, -np.inf)
    best = logits.argmax(axis=1)
    confidence = 1 / np.exp(logits - logits.max(axis=1, keepdims=True)).sum(axis=1)
    return [
        Prediction(intents[column], float(value))
        for column, value in zip(best, confidence, strict=True)
    ]
