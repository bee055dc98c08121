"""Runs saved for a later comparison. Unlike cached results, they hold the utterances."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

from intentbench.core.rows import Answer, Row
from intentbench.engine.evaluation import Evaluation, Trial
from intentbench.engine.result import Provenance
from intentbench.support.documents import Document, Record


class SavedRow(Record):
    text: str
    intent: str | None
    file: str = ""
    line: int = 0

    @classmethod
    def of(cls, row: Row) -> Self:
        return cls(text=row.text, intent=row.intent, file=row.file, line=row.line)

    def restored(self) -> Row:
        return Row(self.text, self.intent, self.file, self.line)


class SavedAnswer(Record):
    row: SavedRow
    predicted: str | None
    confidence: float


class SavedTrial(Record):
    seed: int
    answers: list[SavedAnswer]
    n_train: int
    fit_seconds: float
    latencies: list[float]
    cached: bool
    provenance: Provenance
    not_evaluated: list[SavedRow]

    @classmethod
    def of(cls, trial: Trial) -> Self:
        return cls(
            seed=trial.seed,
            answers=[
                SavedAnswer(row=SavedRow.of(a.row), predicted=a.predicted, confidence=a.confidence)
                for a in trial.answers
            ],
            n_train=trial.n_train,
            fit_seconds=trial.fit_seconds,
            latencies=list(trial.latencies),
            cached=trial.cached,
            provenance=trial.provenance,
            not_evaluated=list(map(SavedRow.of, trial.not_evaluated)),
        )

    def restored(self) -> Trial:
        return Trial(
            self.seed,
            [Answer(each.row.restored(), each.predicted, each.confidence) for each in self.answers],
            self.n_train,
            self.fit_seconds,
            self.latencies,
            self.cached,
            self.provenance,
            [row.restored() for row in self.not_evaluated],
        )


class SavedEvaluation(Record):
    data: str
    model: str
    threshold: float
    trials: list[SavedTrial]
    folds: int | None = None


class SavedRun(Document):
    KIND = "intentbench saved run"

    results: list[SavedEvaluation]

    @classmethod
    def of(cls, evaluations: Sequence[Evaluation]) -> Self:
        return cls(
            results=[
                SavedEvaluation(
                    data=each.data,
                    model=each.model,
                    threshold=each.threshold,
                    trials=list(map(SavedTrial.of, each.trials)),
                    folds=each.folds,
                )
                for each in evaluations
            ]
        )


def load_run(path: Path) -> list[Evaluation]:
    return [
        Evaluation(e.data, e.model, e.threshold, [each.restored() for each in e.trials], e.folds)
        for e in SavedRun.read(path).results
    ]
