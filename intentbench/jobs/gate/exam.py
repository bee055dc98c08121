"""Trains and tests one model on one version of a bot's rows."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from intentbench.core.rows import Row, by_intent, canonical_order, normalise
from intentbench.engine.evaluation import Trial
from intentbench.engine.experiment import Experiment, run_tasks
from intentbench.engine.tasks import Task
from intentbench.models.protocol import Prediction
from intentbench.registry.models import ModelEntry
from intentbench.splits.folds import Folds, assign_folds
from intentbench.splits.perturbations import perturb
from intentbench.splits.split import Split

SEED = 0
# A new text is a rewording of an old one if their words and letters have this cosine.
REWORDING_LIKENESS = 0.5
TEXTS_PER_BLOCK = 512


@dataclass(frozen=True)
class Replies:
    """A model's guesses, by text.

    `held_out` come from a model that was not trained on the text. `whole` come from the model that
    was trained on all the training rows.
    """

    held_out: Mapping[str, Prediction]
    whole: Mapping[str, Prediction]
    # In a robustness test, `held_out` answer each text's perturbed form, and these the text itself.
    unperturbed: Mapping[str, Prediction] = field(default_factory=dict)


@dataclass(frozen=True)
class Exam:
    """A model and the rows to test it on: the split's test rows, or else the `folds`.

    Whatever was tested in the `earlier` exam is asked again, even if it has left the data.
    """

    model: str
    entry: ModelEntry
    split: Split
    folds: Folds | None
    earlier: "Exam | None" = None
    perturb: str | None = None

    @cached_property
    def tested_rows(self) -> list[Row]:
        if self.folds is None:
            return canonical_order(self.split.test)
        return canonical_order(row for _, test in self._parts for row in test)

    def sit(self, *questions: Sequence[str]) -> Replies:
        """Train and test. The model that is trained on every row also answers the `questions`."""
        tasks = self.tasks(*questions)
        held_out: dict[str, Prediction] = {}
        whole: dict[str, Prediction] = {}
        unperturbed: dict[str, Prediction] = {}
        for task, trial in zip(tasks, run_tasks(tasks, f"Testing {self.split.name}"), strict=True):
            said = predictions_of(trial)
            if task.fold is None:
                whole.update(said)
            for texts in self._held_out.get(task.fold, ()):
                held_out.update((text, said[self._as_asked(text)]) for text in texts)
                unperturbed.update((text, said[text]) for text in texts)
        return Replies(held_out, whole, unperturbed)

    def guesses(
        self, *questions: Sequence[str], rows: Sequence[Row] | None = None
    ) -> dict[str, Prediction]:
        """What the model says when it is trained on every row, or on `rows`."""
        tasks = list(self._task(self.split.train if rows is None else rows, questions))
        trials = run_tasks(tasks, f"Asking {self.model}")
        return predictions_of(trials[0]) if trials else {}

    def tasks(self, *questions: Sequence[str]) -> list[Task]:
        tasks = [
            replace(task, fold=fold)
            for fold, (train, _) in enumerate(self._parts, 1)
            for task in self._task(train, self._asked(fold))
        ]
        return [*tasks, *self._task(self.split.train, [*self._asked(None), *questions])]

    @cached_property
    def _held_out(self) -> dict[int | None, list[list[str]]]:
        """Today's and former tested texts, by their fold, or under `None` for a test set."""
        departed = self._departed()
        if self.folds is None:
            return {None: [[row.text for row in self.split.test], departed[None]]}
        return {
            fold + 1: [[row.text for row in test], departed[fold]]
            for fold, (_, test) in enumerate(self._parts)
        }

    def _asked(self, fold: int | None) -> list[list[str]]:
        return [[*texts, *map(self._as_asked, texts)] for texts in self._held_out.get(fold, ())]

    def _as_asked(self, text: str) -> str:
        return perturb(text, self.perturb) if self.perturb else text

    @cached_property
    def _parts(self) -> list[tuple[list[Row], list[Row]]]:
        return self.folds.parts() if self.folds else []

    def _task(self, train: Sequence[Row], questions: Iterable[Sequence[str]]) -> Iterator[Task]:
        """One task that trains on `train` and asks all the questions, or none if there are none.

        Each set of questions is also cached alone, since a later run asks it alone of the old bot.
        """
        split = replace(self.split, train=train)
        parts = [asking(self.model, self.entry, split, each, SEED) for each in questions if each]
        if len(parts) > 1:
            texts = (row.text for part in parts for row in part.split.test)
            task = asking(self.model, self.entry, split, texts, SEED)
            yield replace(task, siblings=lambda: [part.split for part in parts])
        else:
            yield from parts

    def _departed(self) -> dict[int | None, list[str]]:
        """The earlier exam's texts that this one lacks, by the fold that can still test them."""
        departed: dict[int | None, list[str]] = defaultdict(list)
        present = {row.text for row in self.tested_rows}
        left = [row.text for row in self.earlier.tested_rows] if self.earlier else []
        if not self.earlier or not (left := [text for text in left if text not in present]):
            return departed
        trained_on = {normalise(row.text) for row in self.split.train}
        fold_now = self.folds.fold_of if self.folds else {}
        fold_then = self.earlier.folds.fold_of if self.earlier.folds else {}
        for text in left:
            if (key := normalise(text)) in fold_now or key not in trained_on:
                departed[fold_now.get(key, fold_then.get(key))].append(text)
        return departed


def folds_after(earlier: Folds | None, rows: Sequence[Row], count: int) -> Folds:
    """Assign folds so that each old text keeps its fold, and no answer changes from reshuffling."""
    if earlier is None:
        return assign_folds(rows, count, SEED)
    pinned = {**_rewordings(earlier, rows), **earlier.fold_of}
    # An intent that is left in a single fold would never be trained on while it is tested.
    for group in by_intent(rows).values():
        texts = {normalise(row.text) for row in group}
        if len({pinned.get(text) for text in texts}) == 1:
            for text in texts:
                pinned.pop(text, None)
    return assign_folds(rows, count, SEED, pinned)


def _rewordings(earlier: Folds, rows: Sequence[Row]) -> dict[str, int]:
    """For each new text that rewords an old one of its intent, the old one's fold.

    In any other fold it would give the old text's answer away, and hide the harm of rewording.
    """
    known = {row.text for row in earlier.rows}
    new = by_intent(row for row in rows if row.text not in known)
    old = by_intent(
        row for row in earlier.rows if row.intent in new and normalise(row.text) in earlier.fold_of
    )
    if not old:
        return {}
    from intentbench.models.lexical import LexicalFeatures

    features = LexicalFeatures()
    features.fit_transform(sorted({row.text for name in old for row in (*old[name], *new[name])}))
    fold_of = {}
    for intent in old:
        originals, texts = (sorted({row.text for row in each[intent]}) for each in (old, new))
        columns = features.transform(originals).T
        for start in range(0, len(texts), TEXTS_PER_BLOCK):
            block = texts[start : start + TEXTS_PER_BLOCK]
            likeness = (features.transform(block) @ columns).toarray()
            for text, cosines in zip(block, likeness, strict=True):
                if cosines.max() >= REWORDING_LIKENESS:
                    original = originals[cosines.argmax()]
                    fold_of[normalise(text)] = earlier.fold_of[normalise(original)]
    return fold_of


def asking(model: str, entry: ModelEntry, split: Split, texts: Iterable[str], seed: int) -> Task:
    return replace(Experiment.asking(split, model, entry, texts).tasks[0], seed=seed)


def predictions_of(trial: Trial) -> dict[str, Prediction]:
    return {each.row.text: Prediction(each.predicted, each.confidence) for each in trial.answers}
