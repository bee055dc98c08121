"""What a model is: anything with `fit` and `predict`.

Its constructor takes the entry's settings and only stores them; weights load in `fit`. A model
may also opt in to any of these:

- `fit(..., context=Context)`, for out-of-scope examples, descriptions and the seen/novel structure.
- `reads_descriptions = True`, if it takes them from the context. Otherwise each is given to `fit`
  as one more example.
- `reads_logs = True`, if it learns from the context's `unlabelled` messages, and saves neither them
  nor its `private` texts.
- `predict(..., candidates=Sequence[str] | None)`, to answer only with those intents. A model
  without it is trained on the candidates' rows alone.
- `rank_intents(texts, top) -> list[Ranking]`, for the `top` likeliest intents of each text, or
  for all of them if `top` is `None`.
- `likeness(texts) -> array`, to explain answers: a line for each text, with how alike it is to
  each text given to `fit`, then to each out-of-scope example, and then to each description if it
  reads those.
- `read_as(texts) -> list[str]`, if it corrects texts before it reads them, to show that too.
- `fingerprint() -> JSON`, called before `fit`: whatever else could change its answers, such as
  the precision. It becomes part of the key of its results.
- `details() -> dict[str, JSON]`, called after `predict`, for the result's provenance.
- `latencies`, seconds per query, if it times its own. Otherwise a few queries are timed.
- `fit_seconds`, if it times its own training. Otherwise all of `fit` is timed.
- `metered = True`, if its queries cost money. It is then asked only the test set of the run.
- `learns = False`, if it answers without training. `run --test FILE` then needs no other data.
- `keeps_order = True`, to get the rows in the order of the data. Otherwise they are sorted.
- `local = True`, if it must never be sent to a cluster's worker. A metered model never is.
- `close()`, called last, even after a failure.
- `save(folder)` and `load(folder)`, for `intentbench train` and `predict`.

`most_probable` and `ranked` make answers from a score for every intent.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray


class Prediction(NamedTuple):
    """A model's guess at one text's intent, with a confidence from 0 to 1.

    An intent of `None` means out of scope.
    """

    intent: str | None
    confidence: float


class Ranking(NamedTuple):
    """What `predict` says of a text, and the likeliest intents, best first.

    An answer that names an intent is also the first of `intents`. Their confidences sum to at
    most 1: the rest is the chance of an intent that is not listed, or of none.
    """

    answer: Prediction
    intents: list[Prediction]


@dataclass(frozen=True)
class Context:
    """Extra facts about the training data, for a model whose `fit` takes a `context`.

    `out_of_scope` are the training utterances that belong to no intent. It never holds a test row.
    """

    out_of_scope: Sequence[str] = ()
    # In a seen/novel split: the novel intents, and the K supports of every intent.
    novel: Sequence[str] = ()
    supports: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # Given only to a model whose entry has `trains_per_test`.
    candidates: Sequence[str] | None = None
    # The name of the split, or the path of the data.
    split: str = ""
    # The intents' names. A bot that is scored with no training rows gets those of the test set.
    intents: Sequence[str] = ()
    # What each described intent is for, and the definitions of those that are tools, in file order.
    descriptions: Mapping[str, str] = field(default_factory=dict)
    tools: Sequence[Mapping[str, Any]] = ()
    # Users' messages with no labels, and the training texts that users wrote.
    unlabelled: Sequence[str] = ()
    private: Collection[str] = frozenset()


NO_CONTEXT = Context()


class IntentModel(Protocol):
    """What a model must have: `fit` and `predict`. This module lists the optional extras."""

    def fit(self, texts: Sequence[str], intents: Sequence[str], *, seed: int) -> None: ...

    def predict(self, texts: Sequence[str]) -> list[Prediction]: ...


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
