"""The loop that trains and predicts. Everything that scores a model goes through `run_tasks`."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from statistics import fmean

from intentbench.core.errors import DataWarning
from intentbench.core.rows import Answer, Row, canonical_order
from intentbench.engine.dispatch import expect, run_task
from intentbench.engine.evaluation import Trial
from intentbench.engine.tasks import Task
from intentbench.models.protocol import Prediction
from intentbench.registry.models import ModelEntry
from intentbench.splits.folds import Folds
from intentbench.splits.split import Split
from intentbench.support.progress import track


def run_tasks(tasks: Sequence[Task], label: str) -> list[Trial]:
    """A trial for each task, from the cache, a cluster or a training here, with progress."""
    expect(tasks)
    return [_trial(task) for task in track(tasks, label, len(tasks))]


def asking(
    model: str, entry: ModelEntry, split: Split, texts: Iterable[str], seed: int = 0
) -> Task:
    """A task that trains on `split` and answers unlabelled texts, each distinct one once."""
    questions = [Row(text, None) for text in sorted(set(texts))]
    return Task(model, entry, replace(split, test=questions), seed, timed=False)


def predictions_of(trial: Trial) -> dict[str, Prediction]:
    """What was answered to each text."""
    return {each.row.text: Prediction(each.predicted, each.confidence) for each in trial.answers}


def fold_tasks(model: str, entry: ModelEntry, name: str, folds: Folds, seed: int) -> Iterator[Task]:
    """A task for each fold that tests something."""
    for number, (train, test) in enumerate(folds.parts(), 1):
        if test:
            yield Task(model, entry, Split(name, train, canonical_order(test)), seed, fold=number)


def pooled(tested: Sequence[Trial], split: Split, folds: Folds) -> Trial:
    """Merge the trials of the folds into one."""
    return Trial(
        tested[0].seed,
        answers=[answer for fold in tested for answer in fold.answers],
        n_train=len(folds.rows),
        fit_seconds=fmean(fold.fit_seconds for fold in tested),
        latencies=[seconds for fold in tested for seconds in fold.latencies],
        cached=all(fold.cached for fold in tested),
        provenance=tested[0].provenance,
        not_evaluated=folds.not_evaluated,
        split=replace(split, test=()),
    )


def _trial(task: Task) -> Trial:
    result, cached = run_task(task)
    for message in result.warnings:
        warnings.warn(message, DataWarning, stacklevel=2)
    return Trial(
        task.seed,
        list(map(Answer, task.split.test, result.predicted, result.confidence)),
        len(task.split.train),
        result.fit_seconds,
        result.latencies or (),
        cached,
        result.provenance,
        split=task.split,
    )
