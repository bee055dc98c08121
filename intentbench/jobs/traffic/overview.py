"""What a log shows with no labels: what gets an answer, which intents, and how that drifts."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from intentbench.data.logs import Message
from intentbench.encoders.vectors import Vectors
from intentbench.jobs.traffic.answered import Bools
from intentbench.models.similarity import nearest

# The share of the training examples that would themselves count as unfamiliar.
USUAL_UNFAMILIAR = 0.05
EXAMPLES_COMPARED = 2000


@dataclass(frozen=True)
class Overview:
    """How a bot responds to some messages, as far as that can be told without labels.

    - `messages`: how many there are.
    - `answered`: the share that get an intent at the threshold.
    - `unfamiliar`: the share that are far from every training example: further than 95% of the
      examples are from their own nearest neighbour.
    - `intents`: each intent's share of the messages, largest first.
    - `unreached`: the bot's intents that no message gets.
    """

    messages: int
    answered: float
    unfamiliar: float
    intents: dict[str, float]
    unreached: list[str]


@dataclass(frozen=True)
class Week(Overview):
    """The messages of the week that begins on the Monday `start`."""

    start: date


def unfamiliar_texts(vectors: Vectors, examples: Vectors) -> Bools:
    """Which texts are unusually far from the training data. `examples` must have no repeats."""
    some = examples[:: -(-len(examples) // EXAMPLES_COMPARED)]
    to_a_fellow = nearest(some, examples, 2)[1][:, -1]
    return np.asarray(
        nearest(vectors, examples)[1][:, 0] < np.quantile(to_a_fellow, USUAL_UNFAMILIAR) - 1e-4
    )


@dataclass(frozen=True)
class Tallier:
    """Makes overviews from each text's answer and whether it is unfamiliar."""

    answers: Mapping[str, str | None]
    unfamiliar: Mapping[str, bool]
    intents: Sequence[str]

    def overview(self, messages: Sequence[Message]) -> Overview:
        given = Counter(self.answers[message.text] for message in messages)
        counts = {intent: count for intent, count in given.items() if intent is not None}
        largest_first = sorted(counts, key=lambda intent: (-counts[intent], intent))
        return Overview(
            messages=len(messages),
            answered=sum(counts.values()) / len(messages),
            unfamiliar=sum(self.unfamiliar[message.text] for message in messages) / len(messages),
            intents={intent: counts[intent] / len(messages) for intent in largest_first},
            unreached=[intent for intent in self.intents if intent not in counts],
        )

    def weeks(self, messages: Sequence[Message]) -> list[Week]:
        """The weeks that have a dated message, in order."""
        by_week = defaultdict(list)
        for message in messages:
            if message.date:
                by_week[message.date - timedelta(days=message.date.weekday())].append(message)
        return [Week(**vars(self.overview(by_week[day])), start=day) for day in sorted(by_week)]
