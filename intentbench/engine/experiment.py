"""An experiment: a model on some data, over seeds and folds. Every job trains through one."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple, Self

from intentbench.core.errors import InputError, MissingExtraError, warn
from intentbench.core.rows import Answer, Row, canonical_order
from intentbench.core.threshold import check_threshold
from intentbench.engine.evaluation import Evaluation, Trial
from intentbench.engine.tasks import Task, run_here
from intentbench.models.handle import ModelHandle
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


class _Repeat(NamedTuple):
    """The work of one seed."""

    split: Split
    folds: Folds | None
    tasks: Sequence[Task]


@dataclass(frozen=True)
class Experiment:
    """A plan to score one model on some data, over seeds and folds.

    It uses the test set. With none, or if `folds` is given, it cross-validates. If `data` is a
    `Split`, every seed shares it. `threshold` replaces the data's own.
    """

    data: Data | Split
    model: str
    entry: ModelEntry
    seeds: int = 1
    folds: int | None = None
    threshold: float | None = None
    # The fold of each text under the first seed, to test on the same folds as a gate does.
    pinned: Mapping[str, int] | None = None
    # Whether single queries are timed too, which takes up to half a second.
    timed: bool = True
    # Whether the test rows are only texts to answer. Having none then means no cross-validation.
    unlabelled: bool = False

    def __post_init__(self) -> None:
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
        return [task for repeat in self._repeats for task in repeat.tasks]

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
        expect(tasks := self.tasks)
        answered = iter([self._with_refusals(_trial(t)) for t in track(tasks, label, len(tasks))])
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
        count = folds.count if folds else None
        return Evaluation(name, self.model, threshold, trials, count, self.entry, kind)

    def _with_refusals(self, trial: Trial) -> Trial:
        """Treat a predicted label as a refusal if the user declared that it means out of scope."""
        if not (isinstance(self.data, Data) and (labels := self.data.options.out_of_scope)):
            return trial
        answers = [
            replace(a, predicted=None) if a.predicted in labels else a for a in trial.answers
        ]
        return replace(trial, answers=answers)

    @cached_property
    def _repeats(self) -> list[_Repeat]:
        repeats = [self._repeat(seed) for seed in range(self.seeds)]
        if kind := self.perturbation:
            return [r._replace(tasks=[_with_variants(t, kind) for t in r.tasks]) for r in repeats]
        return repeats

    def _repeat(self, seed: int) -> _Repeat:
        data = self.data
        split = data.split(seed) if isinstance(data, Data) else data
        task = Task(self.model, self.entry, split, seed, timed=self.timed)
        if self.unlabelled or (split.test and self.folds is None):
            siblings = partial(data.siblings, seed) if isinstance(data, Data) else tuple
            return _Repeat(split, None, [replace(task, siblings=siblings)])
        count = DEFAULT_FOLDS if self.folds is None else self.folds
        folds = assign_folds(split.train, count, seed, None if seed else self.pinned)
        parts = [Split(split.name, train, canonical_order(test)) for train, test in folds.parts()]
        tasks = [
            Task(self.model, self.entry, part, seed, fold=number, timed=self.timed)
            for number, part in enumerate(parts, 1)
            if part.test
        ]
        return _Repeat(split, folds, tasks)


def run_all(experiments: Iterable[Experiment]) -> list[Evaluation]:
    """Run several experiments.

    Bad data is reported before anything trains, and a cluster sees all the work at once.
    """
    experiments = list(experiments)
    # A robustness test also answers the unchanged test sets, which then need no training.
    ordered = sorted(experiments, key=lambda each: each.perturbation is None)
    expect([task for each in ordered for task in each.tasks])
    evaluations = {id(each): each.run() for each in track(ordered, "All runs", len(ordered))}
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
    """
    asks_all = task.is_cacheable and not task.handle().is_metered
    originals = [row.unperturbed for row in task.split.test]
    variants = {
        (variant.original, variant.text): variant
        for kind in (PERTURBATIONS if asks_all else _reported(perturbation))
        for row in originals
        if (variant := perturbed(row, kind)).original is not None
    }
    return replace(task, split=replace(task.split, test=[*originals, *variants.values()]))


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
