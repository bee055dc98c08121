"""One training and its test set: the unit of work that is cached, planned and sent to workers."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from intentbench.models.handle import ModelHandle
from intentbench.registry.models import ModelEntry
from intentbench.results.identity import model_digest, training_key
from intentbench.splits.split import Split


class Keys(NamedTuple):
    """The digests of a job's model, and of that model's training."""

    model: str
    training: str


@dataclass(frozen=True)
class Job:
    """`siblings` loads the other test sets of the same training part, if it comes to training."""

    model: str
    entry: ModelEntry
    split: Split
    seed: int
    siblings: Callable[[], Iterable[Split]] = tuple
    fold: int | None = None

    def __str__(self) -> str:
        return f"{self.model} on {self.split.name}"

    def handle(self) -> ModelHandle:
        return ModelHandle(self.model, self.entry)

    def keys(self, handle: ModelHandle) -> Keys:
        model, per_test = model_digest(handle), handle.trains_per_test
        return Keys(model, training_key(model, self.split, self.seed, per_test=per_test))

    def also_answered(self, handle: ModelHandle) -> Iterable[Split]:
        """The siblings that this training serves. A model whose queries cost money serves none."""
        for sibling in () if handle.is_metered else self.siblings():
            if sibling.candidates == self.split.candidates or not handle.trains_per_test:
                yield sibling
