"""Runs that are kept so that tables can be rescored with no training.

They hold labels and predictions, and no utterances.
"""

import warnings
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from intentbench.core.errors import DataWarning, InputError
from intentbench.core.rows import Answer, Row
from intentbench.data.outputs import Output
from intentbench.engine.code import code_of
from intentbench.engine.evaluation import Trial
from intentbench.engine.identity import rows_digest, settings_digest
from intentbench.engine.result import Provenance
from intentbench.models.handle import ModelHandle
from intentbench.registry.catalogue import Registry
from intentbench.registry.loading import bundled_registry
from intentbench.registry.models import ModelEntry
from intentbench.registry.names import SplitName
from intentbench.splits.loading import Data
from intentbench.splits.split import Split
from intentbench.support.digest import digest
from intentbench.support.documents import Document
from intentbench.support.files import bundled, cache_folder, cache_root

# The metrics' thresholds are tenths, so flooring to this many parts changes no score of a table.
CONFIDENCE_PARTS = 1000
INPUTS_DIGEST_LENGTH = 16
# The folder, beside intentbench.toml, of the runs that a project commits.
PROJECT_RUNS = "intentbench-runs"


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
    # A digest of a project's own rows and model code. Bundled entries are known by their names.
    inputs: str = ""

    def trial(self) -> Trial:
        answers = [
            Answer(Row("", self.labels[gold]), self.labels[guess], parts / CONFIDENCE_PARTS)
            for gold, guess, parts in zip(self.gold, self.predicted, self.confidence, strict=True)
        ]
        seed = self.provenance.seed
        return Trial(seed, answers, self.n_train, self.fit_seconds, (), True, self.provenance)

    def keep(self, folder: Path | None = None) -> None:
        """In `folder`, or else among this machine's own runs."""
        stem = ".".join(filter(None, [_stem(self.provenance.model, self.split), self.inputs]))
        path = (folder or cache_folder("runs")) / f"{stem}.seed-{self.provenance.seed}.json"
        Output(path, reads=()).write_text(self.text())


class Recordings:
    """The recorded runs of one model on one split, as both are now.

    `project` is the folder of an `intentbench.toml`, whose committed runs count too.
    """

    def __init__(
        self,
        registry: Registry,
        model: str,
        split: SplitName,
        entry: ModelEntry | None = None,
        project: Path | None = None,
    ) -> None:
        self._folders = [bundled("benchmarks") / "results"]
        self._folders += [project / PROJECT_RUNS] if project else []
        self._pattern = f"{_stem(model, str(split))}.*seed-*.json"
        self._model, self._split = model, split
        self._entry = entry or registry.model(model)
        self._own_data = None if _is_bundled(registry, split) else Data(registry, str(split))

    def add(self, trial: Trial, folder: Path | None = None) -> None:
        answers = trial.answers
        labels = dict.fromkeys(label for a in answers for label in (a.row.intent, a.predicted))
        position = {label: index for index, label in enumerate(labels)}
        RecordedRun(
            split=str(self._split),
            n_train=trial.n_train,
            fit_seconds=round(trial.fit_seconds, 2),
            # A result is shared by entries of equal settings, whatever their names.
            provenance=trial.provenance.model_copy(update={"model": self._model}),
            labels=list(labels),
            gold=[position[each.row.intent] for each in answers],
            predicted=[position[each.predicted] for each in answers],
            confidence=[int(each.confidence * CONFIDENCE_PARTS) for each in answers],
            inputs=self._inputs(trial.seed),
        ).keep(folder)

    def committed_files(self) -> list[Path]:
        """Those of the package and of the project, found by name: they may no longer count."""
        return [file for folder in self._folders for file in sorted(folder.glob(self._pattern))]

    def trials(self) -> list[Trial]:
        """One for each recorded seed. This machine's own runs replace the committed ones."""
        committed = map(RecordedRun.read, self.committed_files())
        runs = sorted((*committed, *own_runs(self._pattern)), key=lambda run: bool(run.inputs))
        by_seed = {run.provenance.seed: run for run in runs if self._counts(run)}
        return [by_seed[seed].trial() for seed in sorted(by_seed)]

    def _counts(self, run: RecordedRun) -> bool:
        seed = run.provenance.seed
        if run.split != str(self._split):
            return False
        if run.provenance.settings_digest != settings_digest(self._entry):
            return False
        if run.inputs:
            return run.inputs == self._inputs(seed)
        if self._own_data is None:
            return True
        # Another draw under a bundled split's name has the same labels, but not the same rows.
        return not _is_bundled_name(self._split) and _has_labels_of(run, self._own_data.split(seed))

    def _inputs(self, seed: int) -> str:
        own = [] if self._own_data is None else [rows_digest(self._own_data.split(seed))]
        if not self._entry.is_bundled:
            own.append(code_of(ModelHandle(self._model, self._entry)).digest)
        return digest(own)[:INPUTS_DIGEST_LENGTH] if own else ""


def own_runs(pattern: str = "*/[!.]*.json") -> Iterator[RecordedRun]:
    """A damaged one is passed over, so that its case records it again."""
    for path in sorted((cache_root() / "runs").glob(pattern)):
        try:
            yield RecordedRun.read(path)
        except InputError as error:
            warnings.warn(str(error), DataWarning, stacklevel=2)


def _is_bundled(registry: Registry, split: SplitName) -> bool:
    """Whether its name stands for the same rows in every project."""
    ours = bundled_registry()
    return split.dataset in ours.datasets and _entries(registry, split) == _entries(ours, split)


def _is_bundled_name(split: SplitName) -> bool:
    try:
        return bool(bundled_registry().split_name(str(split)))
    except InputError:
        return False


def _entries(registry: Registry, split: SplitName) -> tuple[object, ...]:
    return registry.train_entry(split), registry.seen_novel(split), registry.test_entry(split)


def _has_labels_of(run: RecordedRun, split: Split) -> bool:
    """All that can be checked of a run that holds no digest of its rows."""
    gold = sorted(str(run.labels[position]) for position in run.gold)
    tested = sorted(str(row.intent) for row in split.test or split.train)
    return run.n_train == len(split.train) and gold == tested


def _stem(model: str, split: str) -> str:
    return f"{quote(model, safe='')}/{'.'.join(quote(part, safe='') for part in split.split('/'))}"
