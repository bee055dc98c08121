"""One training and its test set: the unit of work that is planned, run, cached or sent away."""

import time
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Literal

from intentbench.core.errors import DataWarning
from intentbench.engine.cache import (
    Provenance,
    StoredAnswers,
    find_result,
    keep_result,
    sole_trainer,
)
from intentbench.engine.keys import (
    Keys,
    keys_of,
    package_versions,
    settings_digest,
)
from intentbench.models.handle import ModelHandle
from intentbench.models.protocol import Prediction
from intentbench.registry.models import ModelEntry
from intentbench.splits.split import Split
from intentbench.support.cache import keeping_until_done, may_reuse, reusing

TIMED_QUERIES = 20
SECONDS_FOR_TIMING = 0.5
# These warnings are for programmers who use a library, and say nothing about a result.
_ABOUT_CODE = (DeprecationWarning, PendingDeprecationWarning, FutureWarning, ResourceWarning)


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
        """Its keys in the cache. If it is not cacheable they are unique, so it shares nothing."""
        if not self.is_cacheable:
            return Keys(self.ticket, self.ticket)
        return keys_of(handle, self.split, self.seed)

    def also_answered(self, handle: ModelHandle) -> Iterable[Split]:
        """The other test sets to answer with this training.

        There are none if queries cost money.
        """
        for sibling in self.siblings() if self.is_cacheable and not handle.is_metered else ():
            if sibling.candidates == self.split.candidates or not handle.trains_per_test:
                yield sibling


@dataclass(frozen=True)
class PlannedTraining:
    """One training that a run needs, and whether it is already cached.

    `estimated_minutes` is for two cores, and `None` if the model's entry gives no estimate.
    """

    model: str
    data: str
    seed: int
    status: Literal["cached", "to train", "unavailable"]
    estimated_minutes: float | None = None
    fold: int | None = None


def plan_tasks(tasks: Iterable[Task]) -> list[PlannedTraining]:
    """The trainings that the tasks need. One is cached only if all its test sets are."""
    planned: dict[str, PlannedTraining] = {}
    for task in tasks:
        keys, split = task.keys(task.handle()), task.split
        rows = len(split.train) + len(split.test)
        minutes = task.entry.estimated_minutes(split.name.rpartition("/")[0], rows)
        first = PlannedTraining(task.model, split.name, task.seed, "cached", minutes, task.fold)
        planned.setdefault(keys.training, first)
        if not task.is_cacheable or not find_result(keys.result(split), timed=task.timed):
            planned[keys.training] = replace(planned[keys.training], status="to train")
    return list(planned.values())


def run_here(task: Task) -> tuple[StoredAnswers, bool]:
    """The result, and whether it came from the cache.

    A fresh training also answers the other test sets of the same training part.
    """
    handle = task.handle()
    if not task.is_cacheable:
        with _trained(task, handle) as trained:
            return trained.answer(task.split), False
    keys = task.keys(handle)
    key = keys.result(task.split)
    if result := find_result(key, timed=task.timed):
        return result, True
    with sole_trainer(keys.training, str(task)):
        if result := find_result(key, timed=task.timed):
            return result, True
        with _trained(task, handle) as trained:
            keep_result(key, result := trained.answer(task.split))
            for sibling in task.also_answered(handle):
                keep_result(keys.result(sibling), trained.answer(sibling))
    return result, False


@contextmanager
def _trained(task: Task, handle: ModelHandle) -> Iterator["_Answerer"]:
    """A trained model. Its checkpoint stays until the block ends, in case scoring is stopped."""
    with reusing(task.may_reuse), keeping_until_done():
        try:
            yield _Answerer(task, handle)
        finally:
            handle.call("close")


class _Answerer:
    """Trains a model, then answers test sets with it. None is asked twice."""

    def __init__(self, task: Task, handle: ModelHandle) -> None:
        self._task, self._handle = task, handle
        self._said: dict[tuple[object, str], Prediction] = {}
        self._timed: list[float] = []
        self._warnings: dict[str, None] = {}
        started = time.perf_counter()
        with self._keeping_warnings():
            handle.fit(task.split, task.seed)
        self._fit_seconds = getattr(handle.model, "fit_seconds", time.perf_counter() - started)

    def answer(self, split: Split) -> StoredAnswers:
        handle = self._handle
        texts = [row.text for row in split.test]
        keys = [(split.candidates, text) for text in texts]
        if all(key in self._said for key in keys):
            predictions = [self._said[key] for key in keys]
        else:
            with self._keeping_warnings():
                predictions = handle.predict(texts, split.candidates)
            self._said.update(zip(keys, predictions, strict=True))
        latencies = getattr(handle.model, "latencies", None)
        if latencies is None and self._task.timed:
            if not self._timed:
                self._time_lone_queries(texts, split.candidates)
            latencies = self._timed
        return StoredAnswers(
            predicted=[prediction.intent for prediction in predictions],
            confidence=[prediction.confidence for prediction in predictions],
            fit_seconds=self._fit_seconds,
            latencies=None if latencies is None else list(latencies),
            warnings=list(self._warnings),
            provenance=Provenance(
                model=handle.name,
                model_class=handle.entry.import_path,
                settings_digest=settings_digest(handle.entry),
                seed=self._task.seed,
                packages=package_versions(handle),
                details=handle.call("details") or {},
            ),
        )

    @contextmanager
    def _keeping_warnings(self) -> Iterator[None]:
        """Store the model's warnings in the result, so that a cached run shows them too."""
        finished = False
        try:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always", UserWarning)
                yield
            finished = True
        finally:
            for each in caught:
                if finished and not issubclass(each.category, _ABOUT_CODE):
                    self._warnings[str(each.message)] = None
                else:
                    warnings.warn_explicit(each.message, each.category, each.filename, each.lineno)

    def _time_lone_queries(self, texts: Sequence[str], candidates: Sequence[str] | None) -> None:
        with warnings.catch_warnings():
            # One text says little about the data, and all of them have just been answered.
            warnings.simplefilter("ignore", DataWarning)
            # The first query may load weights, so it is not timed.
            self._handle.predict(texts[:1], candidates)
            for text in texts[:: max(1, len(texts) // TIMED_QUERIES)][:TIMED_QUERIES]:
                started = time.perf_counter()
                self._handle.predict([text], candidates)
                self._timed.append(time.perf_counter() - started)
                if sum(self._timed) > SECONDS_FOR_TIMING:
                    break
