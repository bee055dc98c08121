"""An experiment: a model on some data, over seeds and folds. Every job trains through one."""

import math
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple, Self

from intentbench.core.errors import DataWarning, InputError, MissingExtraError, warn
from intentbench.core.rows import Answer, Row, by_intent, normalise
from intentbench.core.threshold import AUTO, Threshold, check_threshold, clears
from intentbench.engine.evaluation import Evaluation, Trial
from intentbench.engine.tasks import Task, run_here
from intentbench.models.handle import ModelHandle, suited
from intentbench.registry.catalogue import Registry
from intentbench.registry.datasets import PERTURBATIONS, ROBUSTNESS
from intentbench.registry.models import ModelEntry
from intentbench.splits.folds import DEFAULT_FOLDS, Folds, assign_folds
from intentbench.splits.loading import Data
from intentbench.splits.perturbations import perturbed
from intentbench.splits.split import Split
from intentbench.support.progress import track

if TYPE_CHECKING:
    from intentbench.engine.cluster import Cluster

_cluster: "ContextVar[Cluster | None]" = ContextVar("cluster", default=None)

# A chosen threshold refuses at most this share of the cross-validated right answers.
RIGHT_ANSWERS_SPENT = 0.05
# Beyond this many intents the share shrinks in proportion. A broad bot meets fewer messages that
# fit none of its intents, so refusing gains it less.
INTENTS_OF_A_NARROW_BOT = 45
# Examples that are all alike are all answered surely, which real messages will not be.
HIGHEST_CHOSEN_THRESHOLD = 0.8


class ChosenThreshold(NamedTuple):
    """A threshold, and how many of the cross-validated `right` answers it `refused`."""

    value: float
    refused: int
    right: int

    @classmethod
    def of(cls, answers: Iterable[Answer]) -> Self:
        """The highest, in hundredths, that is expected to refuse no more than its share.

        A new right answer falls under the kth lowest of n with the chance k / (n + 1). With too few
        answers for any k, the threshold is 0.
        """
        in_scope = [each for each in answers if each.row.intent is not None]
        right = sorted(each.confidence for each in in_scope if each.predicted == each.row.intent)
        breadth = len({each.row.intent for each in in_scope}) / INTENTS_OF_A_NARROW_BOT
        rank = int(RIGHT_ANSWERS_SPENT / max(1, breadth) * (len(right) + 1))
        value = math.floor(100 * right[rank - 1]) / 100 if rank else 0.0
        value = min(value, HIGHEST_CHOSEN_THRESHOLD)
        return cls(value, sum(not clears(each, value) for each in right), len(right))


class _Repeat(NamedTuple):
    """The work of one seed."""

    split: Split
    folds: Folds | None
    tasks: Sequence[Task]


@dataclass(frozen=True)
class Experiment:
    """A plan to score one model on some data, over seeds and folds.

    It uses the test set. With none, or if `folds` is given, it cross-validates. If `data` is a
    `Split`, every seed shares it. `threshold` replaces the data's own, and "auto" chooses it by
    cross-validating the training rows.
    """

    data: Data | Split
    model: str
    entry: ModelEntry
    seeds: int = 1
    folds: int | None = None
    threshold: Threshold | None = None
    # The fold of each text under the first seed, to test on the same folds as a gate does.
    pinned: Mapping[str, int] | None = None
    # Whether single queries are timed too, which takes up to half a second.
    timed: bool = True
    # Whether the test rows are only texts to answer. Having none then means no cross-validation.
    unlabelled: bool = False

    def __post_init__(self) -> None:
        if self.threshold != AUTO:
            check_threshold(self.threshold)
        if self.seeds < 1:
            raise InputError(f"Cannot run {self.seeds} seeds. Ask for at least 1.")
        if self.folds is not None and isinstance(self.data, Data) and self.data.test:
            raise InputError(
                "Cross-validation is used instead of a test set. Give either --folds or --test."
            )

    @classmethod
    def named(
        cls,
        registry: Registry,
        split: str,
        model: str,
        seeds: int = 1,
        threshold: float | None = None,
    ) -> Self:
        """One of the registry's models on one of its splits."""
        return cls(Data(registry, split), model, registry.model(model), seeds, None, threshold)

    @classmethod
    def asking(cls, split: Split, model: str, entry: ModelEntry, texts: Iterable[str]) -> Self:
        """Train on all of a split's training rows, and answer some unlabelled texts, each once."""
        questions = [Row(text, None) for text in sorted(set(texts))]
        return cls(replace(split, test=questions), model, entry, timed=False, unlabelled=True)

    @property
    def perturbation(self) -> str | None:
        return self.data.perturbation if isinstance(self.data, Data) else None

    @property
    def tasks(self) -> list[Task]:
        own = [task for repeat in self._repeats for task in repeat.tasks]
        return [*own, *self._threshold_tasks]

    def run(self) -> Evaluation:
        """Get each task's answers from the cache, from a cluster or by training here."""
        split, folds, _ = self._repeats[0]
        if folds and not ModelHandle(self.model, self.entry).learns:
            warn(
                f"{split.name}: {self.model} is not trained here, so no row was held out from it. "
                "If it learnt from these rows, its scores and any suggested threshold are too "
                "optimistic. Score it on other rows, with --test."
            )
        label = f"{'Cross-validating' if folds else 'Running'} {self.model}"
        answered = iter(map(self._with_refusals, run_tasks(self.tasks, label)))
        trials = [
            _pooled(list(islice(answered, len(each.tasks))), each.split, each.folds)
            if each.folds
            else next(answered)
            for each in self._repeats
        ]
        if kind := self.perturbation:
            trials = [_sorted_by_kind(trial, kind) for trial in trials]
        name = self.data.label if isinstance(self.data, Data) else split.name
        threshold = split.threshold if self.threshold is None else self.threshold
        if threshold == AUTO:
            held_out = trials[:1] if self._has_usual_folds else answered
            answers = (each for trial in held_out for each in trial.unperturbed or trial.answers)
            threshold = ChosenThreshold.of(answers).value
        count = folds.count if folds else None
        return Evaluation(name, self.model, threshold, trials, count, self._entry, kind)

    @property
    def _has_usual_folds(self) -> bool:
        folds = self._repeats[0].folds
        return bool(folds and folds.count == DEFAULT_FOLDS and not self.pinned)

    @cached_property
    def _threshold_tasks(self) -> list[Task]:
        """The trainings that "auto" needs beside the experiment's own."""
        if self.threshold != AUTO or self._has_usual_folds:
            return []
        return _cross_validation(self._repeats[0].split, self.model, self._entry)

    def _with_refusals(self, trial: Trial) -> Trial:
        """Treat a predicted label as a refusal if the user declared that it means out of scope."""
        if not (isinstance(self.data, Data) and (labels := self.data.options.out_of_scope)):
            return trial
        answers = [
            replace(a, predicted=None) if a.predicted in labels else a for a in trial.answers
        ]
        return replace(trial, answers=answers)

    @cached_property
    def _entry(self) -> ModelEntry:
        """The entry, suited to the data's language once, so that all seeds and folds share it."""
        split = self.data.split() if isinstance(self.data, Data) else self.data
        return suited(self.model, self.entry, split)

    @cached_property
    def _repeats(self) -> list[_Repeat]:
        repeats = [self._repeat(seed) for seed in range(self.seeds)]
        if kind := self.perturbation:
            return [r._replace(tasks=[_with_variants(t, kind) for t in r.tasks]) for r in repeats]
        return repeats

    def _repeat(self, seed: int) -> _Repeat:
        data = self.data
        split = data.split(seed) if isinstance(data, Data) else data
        task = Task(self.model, self._entry, split, seed, timed=self.timed)
        if self.unlabelled or (split.test and self.folds is None):
            siblings = partial(data.siblings, seed) if isinstance(data, Data) else tuple
            return _Repeat(split, None, [replace(task, siblings=siblings)])
        count = DEFAULT_FOLDS if self.folds is None else self.folds
        folds = assign_folds(split.train, count, seed, None if seed else self.pinned)
        parts = [split.part(train, test) for train, test in folds.parts()]
        tasks = [
            Task(self.model, self._entry, part, seed, fold=number, timed=self.timed)
            for number, part in enumerate(parts, 1)
            if part.test
        ]
        return _Repeat(split, folds, tasks)


def usual_threshold(data: Data, model: ModelHandle) -> Threshold | None:
    """The threshold when none is given: on a user's data, the one that `train` would choose.

    It is `None`, for the data's own, on a registered split or if `train` cannot save the model.
    """
    return AUTO if data.split_name is None and model.can_save and model.learns else None


def choose_threshold(split: Split, model: ModelHandle) -> ChosenThreshold:
    """Choose a threshold by cross-validating the split's training rows."""
    trials = run_tasks(_cross_validation(split, model.name, model.entry), "Choosing a threshold")
    return ChosenThreshold.of(answer for trial in trials for answer in trial.answers)


def _cross_validation(split: Split, model: str, entry: ModelEntry) -> list[Task]:
    """The tasks of the usual folds, or none if no intent has two utterances to part."""
    groups = by_intent(split.train).values()
    if all(len({normalise(row.text) for row in rows}) < 2 for rows in groups):
        return []
    # Nothing is scored here, so it does not matter that an intent's only example is not.
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        return Experiment(replace(split, test=()), model, entry, timed=False).tasks


def run_all(experiments: Iterable[Experiment], label: str = "All runs") -> list[Evaluation]:
    """Run several experiments.

    Bad data is reported before anything trains, and a cluster sees all the work at once.
    """
    experiments = list(experiments)
    # A robustness test also answers the unchanged test sets, which then need no training.
    ordered = sorted(experiments, key=lambda each: each.perturbation is None)
    expect([task for each in ordered for task in each.tasks])
    evaluations = {id(each): each.run() for each in track(ordered, label, len(ordered))}
    return [evaluations[id(each)] for each in experiments]


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    """Within this block, train on a Dask cluster.

    `address` is a scheduler's address, or `"local"` to start workers on this machine. With `None`,
    training stays in this process.
    """
    if address is None:
        yield
        return
    try:
        from intentbench.engine.cluster import Cluster, connect
    except ModuleNotFoundError as error:
        raise MissingExtraError("Running on a cluster", "cluster") from error
    with connect(address) as client, Cluster(client) as cluster:
        token = _cluster.set(cluster)
        try:
            yield
        finally:
            _cluster.reset(token)


def expect(tasks: Iterable[Task]) -> None:
    """Let an open cluster start early on these tasks. With no cluster, they are not even read."""
    if cluster := _cluster.get():
        cluster.expect(tasks)


def run_tasks(tasks: Sequence[Task], label: str) -> list[Trial]:
    expect(tasks)
    return [_trial(task) for task in track(tasks, label, len(tasks))]


def _trial(task: Task) -> Trial:
    cluster = _cluster.get()
    result, cached = (cluster and cluster.result(task)) or run_here(task)
    for message in result.warnings:
        warn(message)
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


def _pooled(tested: Sequence[Trial], split: Split, folds: Folds) -> Trial:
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


def _with_variants(task: Task, perturbation: str) -> Task:
    """A task that asks the original test rows, and after them their perturbed variants.

    Where answers are free and are cached, it asks every kind, so that no other kind trains again.
    Nor then does the run with no perturbation.
    """
    asks_all = task.is_cacheable and not task.handle().is_metered
    originals = [row.unperturbed for row in task.split.test]
    variants = {
        (variant.original, variant.text): variant
        for kind in (PERTURBATIONS if asks_all else _reported(perturbation))
        for row in originals
        if (variant := perturbed(row, kind)).original is not None
    }
    plain = replace(task.split, test=originals)
    asked = replace(plain, test=[*originals, *variants.values()])
    return replace(task, split=asked, siblings=lambda: [plain, *task.siblings()])


def _sorted_by_kind(trial: Trial, perturbation: str) -> Trial:
    """Sort the answers of a `_with_variants` task by kind of perturbation.

    `answers` are then those under `perturbation`, one for each row. The rest go to `unperturbed`
    and `variants`.
    """
    said = {(each.row.original, each.row.text): each for each in trial.answers}
    originals = [each for each in trial.answers if each.row.original is None]

    def answers(kind: str) -> list[Answer]:
        rows = (perturbed(each.row, kind) for each in originals)
        return [replace(said[row.original, row.text], row=row) for row in rows]

    variants = {kind: answers(kind) for kind in _reported(perturbation)}
    own, split = variants[perturbation], trial.split
    if split and split.test:
        split = replace(split, test=[each.row for each in own])
    return replace(trial, answers=own, unperturbed=originals, variants=variants, split=split)


def _reported(perturbation: str) -> Sequence[str]:
    return PERTURBATIONS if perturbation == ROBUSTNESS else [perturbation]
