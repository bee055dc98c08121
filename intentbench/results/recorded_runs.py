"""Runs that are kept so that tables can be rescored with no training and no data.

They hold labels and predictions, and no utterances.
"""

import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import quote

from intentbench.data.rows import Answer, Row
from intentbench.errors import DataWarning, InputError
from intentbench.registry.models import ModelEntry
from intentbench.registry.names import SplitName
from intentbench.results.evaluation import Trial
from intentbench.results.identity import settings_digest
from intentbench.results.result import Provenance
from intentbench.support.documents import Document
from intentbench.support.files import bundled, cache_folder, cache_root

# The metrics' thresholds are tenths, so flooring to this many parts changes no score of a table.
CONFIDENCE_PARTS = 1000


class RecordedRun(Document):
    """`gold` and `predicted` are positions in `labels`; `confidence` is in thousandths."""

    KIND = "intentbench recorded run"
    SEALED = True

    split: str
    n_train: int
    fit_seconds: float
    provenance: Provenance
    labels: list[str | None]
    gold: list[int]
    predicted: list[int]
    confidence: list[int]

    def trial(self) -> Trial:
        answers = [
            Answer(Row("", self.labels[gold]), self.labels[guess], parts / CONFIDENCE_PARTS)
            for gold, guess, parts in zip(self.gold, self.predicted, self.confidence, strict=True)
        ]
        seed = self.provenance.seed
        return Trial(seed, answers, self.n_train, self.fit_seconds, (), True, self.provenance)

    def keep(self, folder: Path | None = None) -> None:
        """In `folder`, or else among this machine's own runs."""
        name = _file_name(self.provenance.model, self.split.split("/"), str(self.provenance.seed))
        self.write((folder or cache_folder("runs")) / name)


def record(model: str, split: SplitName, trial: Trial, folder: Path | None = None) -> None:
    answers = trial.answers
    labels = dict.fromkeys(label for each in answers for label in (each.row.intent, each.predicted))
    position = {label: index for index, label in enumerate(labels)}
    RecordedRun(
        split=str(split),
        n_train=trial.n_train,
        fit_seconds=round(trial.fit_seconds, 2),
        # A result is shared by entries of equal settings, whatever their names.
        provenance=trial.provenance.model_copy(update={"model": model}),
        labels=list(labels),
        gold=[position[each.row.intent] for each in answers],
        predicted=[position[each.predicted] for each in answers],
        confidence=[int(each.confidence * CONFIDENCE_PARTS) for each in answers],
    ).keep(folder)


def recorded_trials(model: str, entry: ModelEntry, split: SplitName) -> list[Trial]:
    """One trial per recorded seed, with the entry's present settings.

    This machine's own runs take the place of those that ship with the package.
    """
    pattern = _file_name(model, split, "*")
    shipped = map(RecordedRun.read, (bundled("benchmarks") / "results").glob(pattern))
    by_seed = {
        run.provenance.seed: run
        for run in (*shipped, *own_runs(pattern))
        if run.provenance.settings_digest == settings_digest(entry)
    }
    return [by_seed[seed].trial() for seed in sorted(by_seed)]


def own_runs(pattern: str = "*/[!.]*.json") -> Iterator[RecordedRun]:
    """A damaged one is passed over, so that its case records it again."""
    for path in sorted((cache_root() / "runs").glob(pattern)):
        try:
            yield RecordedRun.read(path)
        except InputError as error:
            warnings.warn(str(error), DataWarning, stacklevel=2)


def _file_name(model: str, split: Iterable[str], seed: str) -> str:
    model, *parts = (quote(part, safe="") for part in (model, *split))
    return f"{model}/{'.'.join(parts)}.seed-{seed}.json"
