"""A model's answers on some data, over seeds and folds, and the file that `run --save` writes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from pydantic import TypeAdapter

from intentbench.core.rows import Answer, Row
from intentbench.engine.cache import Provenance
from intentbench.models.protocol import Prediction
from intentbench.registry.models import ModelEntry
from intentbench.splits.split import Split
from intentbench.support.documents import Document, Record


@dataclass(frozen=True)
class Trial:
    """A model's answers under one seed, with its timings.

    Under cross-validation the answers of all the folds are pooled. `latencies` are the seconds that
    single queries took, and `not_evaluated` are rows that were trained on but never tested.
    """

    seed: int
    answers: Sequence[Answer]
    n_train: int
    # The time of one training: under cross-validation, the mean over the folds.
    fit_seconds: float
    latencies: Sequence[float]
    cached: bool
    provenance: Provenance
    not_evaluated: Sequence[Row] = ()
    # The rows that it was trained and tested on, or `None` if it was read from a file.
    split: Split | None = field(default=None, repr=False, compare=False)
    # In a robustness test, the answers to the same rows as written, and under each kind of change.
    unperturbed: Sequence[Answer] = field(default=(), repr=False)
    variants: Mapping[str, Sequence[Answer]] = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class Evaluation:
    """One model's answers on some data, as a trial for each seed.

    `folds` is the number of cross-validation folds, or `None` if there was a test set.
    """

    data: str
    model: str
    threshold: float
    trials: Sequence[Trial]
    folds: int | None = None
    # The model's entry, or `None` if the evaluation was read from a file.
    entry: ModelEntry | None = field(default=None, repr=False, compare=False)
    # The robustness test that its rows were given, if any.
    perturbation: str | None = None

    @property
    def predictions(self) -> dict[str, Prediction]:
        """What was answered to each text, under the first seed."""
        answers = self.trials[0].answers
        return {each.row.text: Prediction(each.predicted, each.confidence) for each in answers}


class SavedRow(Record):
    text: str
    intent: str | None
    file: str = ""
    line: int = 0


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


class SavedEvaluation(Record):
    data: str
    model: str
    threshold: float
    trials: list[SavedTrial]
    folds: int | None = None


class SavedRun(Document):
    """A run saved for a later comparison. Unlike a cached result, it holds the utterances."""

    KIND = "intentbench saved run"

    results: list[SavedEvaluation]

    @classmethod
    def of(cls, evaluations: Sequence[Evaluation]) -> Self:
        return cls.model_validate({"results": evaluations}, from_attributes=True)


def load_run(path: Path) -> list[Evaluation]:
    results = SavedRun.read(path).model_dump()["results"]
    return TypeAdapter(list[Evaluation]).validate_python(results)
