"""An experiment: a model on some data, over seeds and folds."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from typing import NamedTuple, Self

from intentbench.core.errors import DataWarning, InputError
from intentbench.core.rows import Row
from intentbench.core.threshold import check_threshold
from intentbench.engine.dispatch import expect
from intentbench.engine.evaluation import Evaluation, Trial
from intentbench.engine.loop import fold_tasks, pooled, run_tasks
from intentbench.engine.perturbing import sorted_by_kind, with_variants
from intentbench.engine.tasks import Task
from intentbench.models.handle import ModelHandle
from intentbench.registry.catalogue import Registry
from intentbench.registry.models import ModelEntry
from intentbench.splits.folds import DEFAULT_FOLDS, Folds, assign_folds
from intentbench.splits.loading import Data
from intentbench.splits.split import Split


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
        return cls(replace(split, test=questions), model, entry, timed=False)

    @property
    def perturbation(self) -> str | None:
        return self.data.perturbation if isinstance(self.data, Data) else None

    @property
    def tasks(self) -> list[Task]:
        return [task for repeat in self._repeats for task in repeat.tasks]

    def run(self) -> Evaluation:
        split, folds, _ = self._repeats[0]
        if folds and not ModelHandle(self.model, self.entry).learns:
            warnings.warn(
                f"{split.name}: {self.model} is not trained here, so no row was held out from it. "
                "If it learnt from these rows, its scores and any suggested threshold are too "
                "optimistic. Score it on other rows, with --test.",
                DataWarning,
                stacklevel=2,
            )
        label = f"{'Cross-validating' if folds else 'Running'} {self.model}"
        answered = map(self._with_refusals, run_tasks(self.tasks, label))
        trials = [
            pooled(list(islice(answered, len(each.tasks))), each.split, each.folds)
            if each.folds
            else next(answered)
            for each in self._repeats
        ]
        if kind := self.perturbation:
            trials = [sorted_by_kind(trial, kind) for trial in trials]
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
            return [r._replace(tasks=[with_variants(t, kind) for t in r.tasks]) for r in repeats]
        return repeats

    def _repeat(self, seed: int) -> _Repeat:
        data = self.data
        split = data.split(seed) if isinstance(data, Data) else data
        if split.test and self.folds is None:
            siblings = partial(data.siblings, seed) if isinstance(data, Data) else tuple
            task = Task(self.model, self.entry, split, seed, siblings, timed=self.timed)
            return _Repeat(split, None, [task])
        count = DEFAULT_FOLDS if self.folds is None else self.folds
        folds = assign_folds(split.train, count, seed, None if seed else self.pinned)
        return _Repeat(split, folds, [*fold_tasks(self.model, self.entry, split.name, folds, seed)])


def run_all(experiments: Iterable[Experiment]) -> list[Evaluation]:
    """Run several experiments.

    Bad data is reported before anything trains, and a cluster sees all the work at once.
    """
    experiments = list(experiments)
    # A robustness test also answers the unchanged test sets, which then need no training.
    ordered = sorted(experiments, key=lambda each: each.perturbation is None)
    expect([task for each in ordered for task in each.tasks])
    evaluations = {id(each): each.run() for each in ordered}
    return [evaluations[id(each)] for each in experiments]
