"""Runs that are kept so that tables can be rescored with no training.

They hold labels and predictions, and no utterances.
"""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

from intentbench.core.errors import InputError, warn
from intentbench.core.rows import Answer, Row
from intentbench.data.outputs import Output
from intentbench.engine.cache import Provenance
from intentbench.engine.canary import Canary, canary_of
from intentbench.engine.evaluation import Trial
from intentbench.engine.keys import checksums, code_of, rows_digest, settings_digest
from intentbench.models.handle import ModelHandle
from intentbench.registry.catalogue import Registry
from intentbench.registry.datasets import SplitName
from intentbench.registry.loading import bundled, bundled_registry
from intentbench.registry.models import ModelEntry
from intentbench.splits.loading import Data
from intentbench.splits.split import Split
from intentbench.support.cache import cache_folder, cache_root
from intentbench.support.digest import digest
from intentbench.support.documents import Document

# The metrics' thresholds are tenths, so flooring to this many parts changes no score of a table.
CONFIDENCE_PARTS = 1000
INPUTS_DIGEST_LENGTH = 16
# The folder, beside intentbench.toml, of the runs that a project commits.
PROJECT_RUNS = "intentbench-runs"
# Commit f3d75ac counted these files of its own as part of a function's or an estimator's code.
ADAPTERS_ONCE_DIGESTED = {
    f"intentbench/{name}.py": checksum
    for name, checksum in {
        "core/errors": "bb039a4806cc2a8f077fd441a40927735738e64fac5c93063ede5ac0faf9060a",
        "models/adapters": "f6ba3d9eae64d55a95775f1dabcebb4a33eda3f1d3531dec731745525ef30e3c",
        "models/choosing": "c6bbdd141d2e8e6bb5777faab46cdb7a7d35d0f820600dae9990dae881027254",
        "models/protocol": "11294dfc54b8006ddbfc8791ebad646a78a49b260fea7de30e6780c14dbbee6d",
    }.items()
}


class RecordedRun(Document):
    """One seed's answers on one split, as a file.

    `gold` and `predicted` are positions in `labels`, and `confidence` is in thousandths. Version 2
    adds `canary`, and lets `fit_seconds` be `None` where the time is unknown.
    """

    KIND = "intentbench recorded run"
    VERSION = 2
    SEALED = True

    split: str
    n_train: int
    fit_seconds: float | None
    provenance: Provenance
    labels: list[str | None]
    gold: list[int]
    predicted: list[int]
    confidence: list[int]
    # A digest of a project's own rows and model code. Bundled entries are known by their names.
    inputs: str = ""
    canary: Canary | None = None

    def trial(self) -> Trial:
        answers = [
            Answer(Row("", self.labels[gold]), self.labels[guess], parts / CONFIDENCE_PARTS)
            for gold, guess, parts in zip(self.gold, self.predicted, self.confidence, strict=True)
        ]
        seed = self.provenance.seed
        seconds = math.nan if self.fit_seconds is None else self.fit_seconds
        return Trial(seed, answers, self.n_train, seconds, (), True, self.provenance)

    def has_labels_of(self, split: Split) -> bool:
        """Whether it has the split's size and labels: all that shows without `inputs`."""
        gold = sorted(str(self.labels[position]) for position in self.gold)
        tested = sorted(str(row.intent) for row in split.test or split.train)
        return self.n_train == len(split.train) and gold == tested

    def keep(self, folder: Path | None = None) -> None:
        """Write it to `folder`, or else to this machine's cache."""
        stem = ".".join(filter(None, [_stem(self.provenance.model, self.split), self.inputs]))
        path = (folder or cache_folder("runs")) / f"{stem}.seed-{self.provenance.seed}.json"
        Output(path, reads=(), overwrite=True).write_text(self.text())


class Recordings:
    """The recorded runs of one model on one split that match today's settings and data.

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

    def add(self, trial: Trial, folder: Path | None = None, canary: Canary | None = None) -> None:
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
            canary=canary,
        ).keep(folder)

    def committed_files(self) -> list[Path]:
        """The package's and the project's files, by name alone: some may no longer match."""
        return [file for folder in self._folders for file in sorted(folder.glob(self._pattern))]

    def trials(self) -> list[Trial]:
        """One for each recorded seed. This machine's own runs replace the committed ones."""
        committed = map(RecordedRun.read, self.committed_files())
        return [run.trial() for run in self._by_seed([*committed, *own_runs(self._pattern)])]

    @cached_property
    def evidence(self) -> list[RecordedRun]:
        """The runs that a case judges: the committed ones, so that every machine agrees.

        Where none is committed, they are this machine's own.
        """
        committed = self._by_seed(map(RecordedRun.read, self.committed_files()))
        return committed or self._by_seed(own_runs(self._pattern))

    def why_stale(self) -> str:
        """How the model's canary has moved since the `evidence` was recorded; empty if it has not.

        A run that holds no canary cannot be stale.
        """
        for run in self.evidence:
            now = run.canary and canary_of(self._model, self._entry)
            if run.canary and now and (moved := now.moved_from(run.canary)):
                return (
                    f"The recorded run of {self._model} on {self._split} (seed "
                    f"{run.provenance.seed}) is stale, because the model's code has changed. In "
                    f"its canary, a tiny training, {moved}. Undo the change, or train the cell "
                    "again with --ib-record."
                )
        return ""

    def _by_seed(self, runs: Iterable[RecordedRun]) -> list[RecordedRun]:
        """For each seed, the last run that counts. One with today's digest of its inputs wins."""
        ordered = sorted(
            filter(self._counts, runs),
            key=lambda run: (bool(run.inputs), run.inputs == self._inputs(run.provenance.seed)),
        )
        by_seed = {run.provenance.seed: run for run in ordered}
        return [by_seed[seed] for seed in sorted(by_seed)]

    def _counts(self, run: RecordedRun) -> bool:
        seed = run.provenance.seed
        if run.split != str(self._split):
            return False
        entries = (self._entry.in_language(english=each) for each in (True, False))
        if run.provenance.settings_digest not in map(settings_digest, entries):
            return False
        if run.inputs:
            return run.inputs in {self._inputs(seed), self._inputs(seed, ADAPTERS_ONCE_DIGESTED)}
        if self._own_data is None:
            return True
        # Another draw under a bundled split's name has the same labels, but not the same rows.
        return not _is_bundled_name(self._split) and run.has_labels_of(self._own_data.split(seed))

    def _inputs(self, seed: int, more_code: dict[str, str] | None = None) -> str:
        """A digest of the project's own rows and code, which no release of ours changes."""
        own = [] if self._own_data is None else [rows_digest(self._own_data.split(seed))]
        if not self._entry.is_bundled:
            code = code_of(ModelHandle(self._model, self._entry))
            own.append(digest(checksums(code.own) | (more_code or {})))
        return digest(own)[:INPUTS_DIGEST_LENGTH] if own else ""


def own_runs(pattern: str = "*/[!.]*.json") -> Iterator[RecordedRun]:
    """The runs in this machine's cache. A damaged one is left out, with a warning."""
    for path in sorted((cache_root() / "runs").glob(pattern)):
        try:
            yield RecordedRun.read(path)
        except InputError as error:
            warn(str(error))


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


def _stem(model: str, split: str) -> str:
    return f"{quote(model, safe='')}/{'.'.join(quote(part, safe='') for part in split.split('/'))}"
