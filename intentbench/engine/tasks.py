"""One training and its test set: the unit of work that is cached, planned and sent to workers."""

import uuid
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from intentbench.engine.identity import model_digest, training_key
from intentbench.models.handle import ModelHandle
from intentbench.registry.models import ModelEntry
from intentbench.splits.split import Split
from intentbench.support.cache import may_reuse
from intentbench.support.digest import digest


class Keys(NamedTuple):
    """The digests of a task's model, and of that model's training."""

    model: str
    training: str


@dataclass(frozen=True)
class Task:
    """One unit of work: train a model on a split's training rows, and answer its test rows.

    `siblings` loads the other test sets that share those training rows, to answer them too.
    """

    model: str
    entry: ModelEntry
    split: Split
    seed: int = 0
    siblings: Callable[[], Iterable[Split]] = tuple
    fold: int | None = None
    # Whether single queries are timed too, which takes up to half a second.
    timed: bool = True
    may_reuse: bool = field(default_factory=may_reuse)
    ticket: str = field(default_factory=lambda: uuid.uuid4().hex, compare=False)

    def __str__(self) -> str:
        return f"{self.model} on {self.split.name}"

    @property
    def is_cacheable(self) -> bool:
        return self.may_reuse and self.entry.is_cacheable

    def handle(self) -> ModelHandle:
        return ModelHandle(self.model, self.entry)

    def keys(self, handle: ModelHandle) -> Keys:
        """The task's cache keys.

        One that is not cacheable gets unique keys, and so shares nothing.
        """
        if not self.is_cacheable:
            return Keys(self.ticket, self.ticket)
        model, per_test = model_digest(handle), handle.trains_per_test
        training = training_key(model, self.split, self.seed, per_test=per_test)
        if handle.keeps_order:
            training = digest(training, [(row.text, row.intent) for row in self.split.train])
        return Keys(model, training)

    def also_answered(self, handle: ModelHandle) -> Iterable[Split]:
        """The other test sets to answer with this training.

        There are none if queries cost money.
        """
        for sibling in self.siblings() if self.is_cacheable and not handle.is_metered else ():
            if sibling.candidates == self.split.candidates or not handle.trains_per_test:
                yield sibling
