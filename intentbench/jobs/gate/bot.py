"""A gate's entry with its rows read, and the answers that its model gives."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from intentbench.core.rows import Answer, Row, by_intent, canonical_order, normalise
from intentbench.core.threshold import answer_at
from intentbench.engine.identity import settings_digest
from intentbench.engine.loop import asking, predictions_of, run_tasks
from intentbench.engine.planning import PlannedTraining, plan_tasks
from intentbench.engine.tasks import Task
from intentbench.jobs.gate.baseline import Baseline, Line
from intentbench.jobs.gate.edits import Label
from intentbench.models.protocol import Prediction
from intentbench.registry.gates import Gate
from intentbench.registry.models import ModelEntry
from intentbench.splits.folds import DEFAULT_FOLDS, Folds, assign_folds
from intentbench.splits.split import Split

SEED = 0
SETTINGS_DIGEST_LENGTH = 12


@dataclass(frozen=True)
class Replies:
    """By text. `held_out` come from models that never saw it; `whole` from one that saw all."""

    held_out: Mapping[str, Prediction]
    whole: Mapping[str, Prediction]


@dataclass(frozen=True)
class Bot:
    name: str
    gate: Gate
    model: ModelEntry
    split: Split
    baseline: Baseline | None = None

    @cached_property
    def folds(self) -> Folds | None:
        if self.split.test:
            return None
        count = DEFAULT_FOLDS if self.gate.folds is None else self.gate.folds
        pinned = self.baseline.fold_of if self.baseline and self.baseline.folds == count else {}
        # An intent that is left in a single fold would never be trained on while it is tested.
        for rows in by_intent(self.split.train).values():
            texts = {normalise(row.text) for row in rows}
            if len({pinned.get(text) for text in texts}) == 1:
                for text in texts:
                    pinned.pop(text, None)
        return assign_folds(self.split.train, count, SEED, pinned)

    @property
    def fold_count(self) -> int | None:
        return self.folds.count if self.folds else None

    @property
    def settings_digest(self) -> str:
        return settings_digest(self.model)[:SETTINGS_DIGEST_LENGTH]

    @cached_property
    def tested_rows(self) -> list[Row]:
        if self.folds is None:
            return canonical_order(self.split.test)
        return canonical_order(row for _, test in self.folds.parts() for row in test)

    @property
    def promised_rows(self) -> list[Row]:
        promised = [*self.gate.must_pass.items(), (None, self.gate.must_refuse)]
        return [Row(text, intent) for intent, texts in promised for text in texts]

    def ask(self) -> Replies:
        tasks = self._tasks()
        held_out: dict[str, Prediction] = {}
        whole: dict[str, Prediction] = {}
        for task, trial in zip(tasks, run_tasks(tasks, f"Gating {self.name}"), strict=True):
            (whole if task.fold is None else held_out).update(predictions_of(trial))
        if self.folds is None:
            held_out = {row.text: whole[row.text] for row in self.tested_rows}
        return Replies(held_out, whole)

    def trainings(self) -> list[PlannedTraining]:
        """What `ask` will train."""
        return [replace(each, data=f"gate {self.name}") for each in plan_tasks(self._tasks())]

    def says(self, guess: Prediction) -> Label:
        return answer_at(*guess, self.gate.threshold)

    def answers(self, replies: Replies) -> list[Answer]:
        return [Answer(row, *replies.held_out[row.text]) for row in self.tested_rows]

    def snapshot(self, replies: Replies) -> Baseline:
        """The baseline that accepts the bot as it is."""
        fold_of = self.folds.fold_of if self.folds else {}
        said = {row: self.says(replies.held_out[row.text]) for row in self.tested_rows}

        def lines(rows: Iterable[Row], *, answered: bool) -> list[Line]:
            return [
                Line(
                    intent=row.intent,
                    text=row.text,
                    fold=fold_of.get(normalise(row.text)),
                    wrong=(wrong := answered and said.get(row, row.intent) != row.intent),
                    taken_for=said[row] if wrong else None,
                )
                for row in canonical_order(set(rows))
            ]

        return Baseline(
            model=self.gate.model,
            settings_digest=self.settings_digest,
            threshold=self.gate.threshold,
            folds=self.fold_count,
            train=lines(self.split.train, answered=self.folds is not None),
            test=lines(self.split.test, answered=True),
        )

    def _departed(self, folds: Folds) -> list[list[str]]:
        """The baseline's texts that left the data, by the fold that can still test them."""
        departed: list[list[str]] = [[] for _ in range(folds.count)]
        if self.baseline and self.baseline.folds == folds.count:
            present = {row.text for row in folds.rows}
            trained_on = {normalise(row.text) for row in folds.not_evaluated}
            for line in self.baseline.train:
                if line.text not in present and (key := normalise(line.text)) not in trained_on:
                    fold = folds.fold_of.get(key, line.fold)
                    if fold is not None and 0 <= fold < folds.count:
                        departed[fold].append(line.text)
        return departed

    def _tasks(self) -> list[Task]:
        """One for each fold, and one that trains on every row."""
        asked = [*self.promised_rows, *(() if self.folds else self.tested_rows)]
        tasks = [asking(self.gate.model, self.model, self.split, (row.text for row in asked), SEED)]
        if self.folds:
            parts = zip(self.folds.parts(), self._departed(self.folds), strict=True)
            for fold, ((train, test), departed) in enumerate(parts, 1):
                texts = [*(row.text for row in test), *departed]
                task = asking(self.gate.model, self.model, replace(self.split, train=train), texts)
                tasks.append(replace(task, fold=fold))
        return [task for task in tasks if task.split.test]
