"""Trains a model on a split in this process, unless the cache has the result."""

import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from intentbench.core.errors import DataWarning
from intentbench.engine.identity import package_versions, result_key, settings_digest
from intentbench.engine.result import Provenance, Result
from intentbench.engine.store import find_result, keep_result, sole_trainer
from intentbench.engine.tasks import Task
from intentbench.models.handle import ModelHandle
from intentbench.models.protocol import Prediction
from intentbench.splits.split import Split
from intentbench.support.cache import reusing

TIMED_QUERIES = 20
SECONDS_FOR_TIMING = 0.5
# These warnings are for programmers who use a library, and say nothing about a result.
_ABOUT_CODE = (DeprecationWarning, PendingDeprecationWarning, FutureWarning, ResourceWarning)


def run_here(task: Task) -> tuple[Result, bool]:
    """The result, and whether it came from the cache.

    A fresh training also answers the other test sets of the same training part.
    """
    handle = task.handle()
    if not task.is_cacheable:
        with _trained(task, handle) as trained:
            return trained.answer(task.split), False
    training = task.keys(handle).training
    key = result_key(training, task.split)
    if result := find_result(key, timed=task.timed):
        return result, True
    with sole_trainer(training, str(task)):
        if result := find_result(key, timed=task.timed):
            return result, True
        with _trained(task, handle) as trained:
            keep_result(key, result := trained.answer(task.split))
            for sibling in task.also_answered(handle):
                keep_result(result_key(training, sibling), trained.answer(sibling))
    return result, False


@contextmanager
def _trained(task: Task, handle: ModelHandle) -> Iterator["_Trained"]:
    with reusing(task.may_reuse):
        try:
            yield _Trained(task, handle)
        finally:
            handle.call("close")


class _Trained:
    """A fitted model that remembers its answers, so that no test set is asked twice."""

    def __init__(self, task: Task, handle: ModelHandle) -> None:
        self._task, self._handle = task, handle
        self._said: dict[tuple[object, str], Prediction] = {}
        self._timed: list[float] = []
        self._warnings: dict[str, None] = {}
        started = time.perf_counter()
        with self._keeping_warnings():
            handle.fit(task.split, task.seed)
        self._fit_seconds = getattr(handle.model, "fit_seconds", time.perf_counter() - started)

    def answer(self, split: Split) -> Result:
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
        return Result(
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
