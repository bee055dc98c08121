"""Whether one model's lead in accuracy over another is beyond noise."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from intentbench.metrics.paired import SIGNIFICANCE, paired_over_seeds, wins
from intentbench.metrics.summary import Summary


@dataclass(frozen=True)
class Lead:
    """How far `model` is ahead of the model `over`, and the paired test's p for that lead.

    `accuracy` is the difference between the two, as a fraction of the in-scope rows.
    """

    data: str
    model: str
    over: str
    accuracy: float
    p_value: float

    @property
    def beyond_noise(self) -> bool:
        return self.p_value < SIGNIFICANCE


def leads(summaries: Sequence[Summary]) -> list[Lead]:
    """On each piece of data, the most accurate model against each of the others."""
    scored: dict[str, list[tuple[float, Summary]]] = defaultdict(list)
    for each in summaries:
        if (accuracy := each.metrics["accuracy"]) is not None:
            scored[each.data].append((accuracy, each))
    found = []
    for data, rivals in scored.items():
        (best, leader), *others = sorted(rivals, key=lambda rival: -rival[0])
        for accuracy, other in others:
            sides = ([t.answers for t in each.evaluation.trials] for each in (leader, other))
            p_value = paired_over_seeds(wins(*sides))
            found.append(Lead(data, leader.model, other.model, best - accuracy, p_value))
    return found
