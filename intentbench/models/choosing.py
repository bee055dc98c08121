"""From a score for every intent to one prediction, or to a ranking."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from intentbench.models.protocol import Prediction, Ranking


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


def ranked(
    answers: Sequence[Prediction],
    logits: NDArray[np.floating[Any]],
    intents: Sequence[str],
    top: int | None,
) -> list[Ranking]:
    """Each answer with its runners-up, as a `Ranking`.

    The leading intent keeps the answer's confidence, however the model computed it. Each other
    intent gets that confidence times its odds against the leader, scaled down if the total would
    pass 1. If the answer came from a softmax, this gives exactly that softmax.
    """
    columns: dict[str | None, int] = {name: column for column, name in enumerate(intents)}
    rankings = []
    for answer, row in zip(answers, logits.astype(np.float64), strict=True):
        leader = columns.get(answer.intent, int(row.argmax()))
        others = np.argsort(-row, kind="stable")
        others = others[others != leader]
        with np.errstate(invalid="ignore"):
            shares = answer.confidence * np.exp(np.fmin(row[others] - row[leader], 0))
        if (total := shares.sum()) > (left := max(0.0, 1 - answer.confidence)):
            shares *= left / total
        kept = slice(None if top is None else top - 1)
        names = [intents[column] for column in others[kept].tolist()]
        first = Prediction(intents[leader], answer.confidence)
        rankings.append(Ranking(answer, [first, *map(Prediction, names, shares[kept].tolist())]))
    return rankings
