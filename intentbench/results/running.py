"""Trains a model on a split, unless the cache has the result."""

import time
from collections.abc import Sequence

from intentbench.models.handle import ModelHandle
from intentbench.models.protocol import Prediction
from intentbench.results.identity import package_versions, result_key, settings_digest
from intentbench.results.jobs import Job
from intentbench.results.result import Provenance, Result
from intentbench.results.store import find_result, keep_result, sole_trainer
from intentbench.splits.split import Split

TIMED_QUERIES = 20
SECONDS_FOR_TIMING = 0.5


def run_here(job: Job) -> tuple[Result, bool]:
    """The result, and whether it came from the cache.

    A fresh training also answers the other test sets of the same training part.
    """
    handle = job.handle()
    training = job.keys(handle).training
    key = result_key(training, job.split)
    if result := find_result(key):
        return result, True
    with sole_trainer(training, str(job)):
        if result := find_result(key):
            return result, True
        try:
            trained = _Trained(handle, job.split, job.seed)
            keep_result(key, result := trained.answer(job.split))
            for sibling in job.also_answered(handle):
                keep_result(result_key(training, sibling), trained.answer(sibling))
        finally:
            handle.call("close")
    return result, False


class _Trained:
    """A fitted model, which is asked nothing that it has already answered."""

    def __init__(self, handle: ModelHandle, split: Split, seed: int) -> None:
        self._handle = handle
        self._seed = seed
        self._said: dict[tuple[object, str], Prediction] = {}
        self._timed: list[float] = []
        started = time.perf_counter()
        handle.fit(split, seed)
        self._fit_seconds = getattr(handle.model, "fit_seconds", time.perf_counter() - started)

    def answer(self, split: Split) -> Result:
        handle = self._handle
        texts = [row.text for row in split.test]
        keys = [(split.candidates, text) for text in texts]
        if all(key in self._said for key in keys):
            predictions = [self._said[key] for key in keys]
        else:
            predictions = handle.predict(texts, split.candidates)
            self._said.update(zip(keys, predictions, strict=True))
        own_latencies = getattr(handle.model, "latencies", None)
        if own_latencies is None and not self._timed:
            self._time_lone_queries(texts, split.candidates)
        return Result(
            predicted=[prediction.intent for prediction in predictions],
            confidence=[prediction.confidence for prediction in predictions],
            fit_seconds=self._fit_seconds,
            latencies=list(self._timed if own_latencies is None else own_latencies),
            provenance=Provenance(
                model=handle.name,
                model_class=handle.entry.import_path,
                settings_digest=settings_digest(handle.entry),
                seed=self._seed,
                packages=package_versions(handle),
                details=handle.call("details") or {},
            ),
        )

    def _time_lone_queries(self, texts: Sequence[str], candidates: Sequence[str] | None) -> None:
        # The first query may load weights, so it is not timed.
        self._handle.predict(texts[:1], candidates)
        for text in texts[:: max(1, len(texts) // TIMED_QUERIES)][:TIMED_QUERIES]:
            started = time.perf_counter()
            self._handle.predict([text], candidates)
            self._timed.append(time.perf_counter() - started)
            if sum(self._timed) > SECONDS_FOR_TIMING:
                break
