"""A trained model's answer to a message, with its runners-up and nearest examples if asked for."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

from intentbench.core.errors import DataWarning
from intentbench.data.logs import Message
from intentbench.models.protocol import Prediction, Ranking
from intentbench.models.trained import Neighbour, TrainedModel


@dataclass(frozen=True, slots=True)
class Classified:
    """A message and its answer. `intent` is `None` when the message is out of scope.

    `place` is the message's `file:line`, if it was read from a log. `ranking` and `nearest` are
    `None` unless they were asked for. With `nearest` comes `read_as`, the text after any repair of
    typos.
    """

    text: str
    intent: str | None
    confidence: float
    place: str | None = None
    ranking: list[Prediction] | None = None
    nearest: list[Neighbour] | None = None
    read_as: str | None = None


def classify(
    model: TrainedModel, messages: Sequence[Message], *, top: int | None, explain: bool
) -> list[Classified]:
    texts = [message.text for message in messages]
    nearest = model.nearest(texts) if explain else None
    read_as = model.read_as(texts) if explain else None
    if top is None:
        rankings = [Ranking(answer, []) for answer in model.predict(texts)]
    else:
        rankings = model.rankings(texts, top)
        if top > 1 and not model.can_rank:
            warnings.warn(
                f'Model "{model.name}" cannot rank intents, so each ranking is its one guess.',
                DataWarning,
                stacklevel=2,
            )
    return [
        Classified(
            message.text,
            answer.intent,
            answer.confidence,
            place=message.place if message.file else None,
            ranking=None if top is None else intents,
            nearest=None if nearest is None else nearest[position],
            read_as=None if read_as is None else read_as[position],
        )
        for position, (message, (answer, intents)) in enumerate(
            zip(messages, rankings, strict=True)
        )
    ]
