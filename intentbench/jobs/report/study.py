"""The training, scoring and auditing behind a report."""

import warnings
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean
from typing import TypeVar

from intentbench.core.errors import DataWarning, IntentbenchError, UnavailableError
from intentbench.core.rows import Answer
from intentbench.engine.experiment import Experiment, run_all
from intentbench.jobs.audit.api import Finding, Kind, audit_split
from intentbench.jobs.report.charts import Point, Series, percent_point
from intentbench.jobs.report.request import Subject
from intentbench.jobs.run.api import recommend_threshold
from intentbench.metrics.scores import DEFAULT_MAX_WRONG, Advice
from intentbench.metrics.statistics import wilson_interval
from intentbench.metrics.summary import Loss, Summary, losses
from intentbench.models.handle import ModelHandle
from intentbench.registry.catalogue import Registry
from intentbench.registry.datasets import ROBUSTNESS
from intentbench.registry.models import ModelEntry
from intentbench.splits.folds import assign_folds
from intentbench.splits.named import draw
from intentbench.splits.split import Split
from intentbench.support.cache import may_reuse
from intentbench.support.progress import track

_SKIPPED = "It was skipped on request."
# A robustness test asks about six questions for each row, so larger data waits to be asked.
MOST_ROWS_PERTURBED = 10_000

# A model's learning curve, or why it has none.
Curve = Series | str
# A model's loss to each kind of perturbation, or why it was not tested.
Robustness = Mapping[str, Loss] | str
Extra = TypeVar("Extra")

SHOTS = (1, 2, 5, 10, 20)
SEED = 0
# This many rows measure accuracy to within about two points, so further folds are not trained.
ENOUGH_TEST_ROWS = 2000


@dataclass(frozen=True)
class Audit:
    """The outcome of auditing some data. `caveat` says what was not checked, and why.

    `findings` is `None` if the audit was skipped.
    """

    findings: Sequence[Finding] | None
    caveat: str = ""


@dataclass(frozen=True)
class Study:
    """The work behind one page.

    Only a failure of the main runs stops it. When anything else cannot be had, such as a
    threshold or a learning curve, the page says why in its place.
    """

    registry: Registry
    max_wrong: float = DEFAULT_MAX_WRONG
    skip: Collection[str] = ()

    def advice(self, run: Summary) -> Advice | str:
        """The recommended threshold, or why there is none."""
        recommend = partial(recommend_threshold, run, self.max_wrong)
        return self._extra("thresholds", self.handle(run), recommend)

    def curve(self, run: Summary, subject: Subject) -> Curve:
        """The model's learning curve, or why it has none."""
        split, model = subject.data.split(), self.handle(run)
        if split.novel:
            return "A split into seen and novel intents fixes its own number of examples."
        if subject.data.perturbation:
            return "It is not drawn for a robustness test."
        draw = partial(learning_curve, run.model, model.entry, split, run.folds, subject.pinned)
        return self._extra("curves", model, draw)

    def robustness(self, run: Summary, subject: Subject) -> Robustness:
        """The accuracy that the model loses to each perturbation, or why it was not tested."""
        if run.robustness:
            return run.robustness
        if "robustness" not in self.skip and run.n_test > MOST_ROWS_PERTURBED:
            return (
                f"With over {MOST_ROWS_PERTURBED:,} tested rows, that is done only on request. "
                "Add `--perturb robustness`."
            )
        return self._losses(self.handle(run), subject)

    def prepare(self, subject: Subject) -> None:
        """Run the robustness tests ahead of the main runs, which then need no training."""
        split = subject.data.split()
        if not subject.data.perturbation and len(split.test or split.train) <= MOST_ROWS_PERTURBED:
            for model in subject.models:
                if model.entry.is_cacheable and may_reuse():
                    self._losses(model, subject)

    def _losses(self, model: ModelHandle, subject: Subject) -> Robustness:
        perturbed = replace(subject, data=replace(subject.data, perturb=ROBUSTNESS))
        experiment = perturbed.experiment(model)
        with warnings.catch_warnings(action="ignore", category=DataWarning):
            # The main run warns of the same rows.
            return self._extra("robustness", model, lambda: losses(experiment.run()))

    def audit(self, split: Split) -> Audit:
        """The faults in the data. Without the encoder, only the exact checks are made."""
        if "audit" in self.skip:
            return Audit(None, _SKIPPED)
        try:
            return Audit(audit_split(split))
        except UnavailableError as error:
            caveat = f"Labels were not checked. {error.__cause__ or error}"
            return Audit(audit_split(split, (Kind.SUSPECT_LABEL, Kind.OVERLAP)), caveat)

    def handle(self, run: Summary) -> ModelHandle:
        """The model behind a run."""
        entry: ModelEntry = run.evaluation.entry or self.registry.model(run.model)
        return ModelHandle(run.model, entry)

    def _extra(self, part: str, model: ModelHandle, work: Callable[[], Extra]) -> Extra | str:
        """The outcome of work that trains the model again, or else why there is none."""
        if part in self.skip:
            return _SKIPPED
        if model.is_metered:
            return "It would take more paid queries."
        try:
            return work()
        except IntentbenchError as error:
            return str(error)


@contextmanager
def gathering_warnings(found: list[str]) -> Iterator[None]:
    """Add each warning about the data to `found`, once, and then issue it as usual."""
    try:
        with warnings.catch_warnings(record=True, action="always", category=DataWarning) as caught:
            yield
    finally:
        for text, each in {str(each.message): each for each in caught}.items():
            if issubclass(each.category, DataWarning) and text not in found:
                found.append(text)
            warnings.warn_explicit(each.message, each.category, each.filename, each.lineno)


def learning_curve(
    model: str,
    entry: ModelEntry,
    split: Split,
    folds: int | None,
    pinned: Mapping[str, int] | None = None,
) -> Series:
    """The model's accuracy at each of `SHOTS` examples per intent, and last with every row.

    Each point is cached like any run. `pinned` gives the fold of each text, as a gate keeps it.
    """
    splits = _test_beds(split, folds, pinned)
    shots = [count for count in SHOTS if count < _examples_per_intent(splits)]
    points = []
    for count in track([*shots, None], f"Learning curve of {model}", len(shots) + 1):
        drawn = [_drawn(each, count) if count else each for each in splits]
        with warnings.catch_warnings():
            # scikit-learn takes one example per class for a mistake.
            warnings.filterwarnings("ignore", "The number of unique classes")
            runs = run_all(Experiment(each, model, entry, timed=False) for each in drawn)
        answers = [answer for each in runs for answer in each.trials[0].answers]
        points += _accuracy(_examples_per_intent(drawn), answers)
    in_scope = sum(row.intent is not None for each in splits for row in each.test)
    return Series(model, points, rows=in_scope)


def _drawn(split: Split, shots: int) -> Split:
    """The split with `shots` examples of each intent.

    It gets a name of its own, or a model that replays recorded answers would repeat them.
    """
    return replace(split, name=f"{split.name}/{shots}-shot", train=draw(split.train, shots, SEED))


def _test_beds(split: Split, folds: int | None, pinned: Mapping[str, int] | None) -> list[Split]:
    """The splits that every point is tested on: the split itself, or its first folds."""
    if folds is None:
        return [split]
    chosen: list[Split] = []
    for train, test in assign_folds(split.train, folds, SEED, pinned).parts():
        if test and sum(len(each.test) for each in chosen) < ENOUGH_TEST_ROWS:
            chosen.append(split.part(train, test))
    return chosen


def _accuracy(examples: float, answers: Sequence[Answer]) -> list[Point]:
    """One point of the curve, or none if no row is in scope."""
    right = [each.predicted == each.row.intent for each in answers if each.row.intent is not None]
    if not right:
        return []
    return [percent_point(examples, fmean(right), wilson_interval(fmean(right), len(right)))]


def _examples_per_intent(splits: Sequence[Split]) -> float:
    return fmean(
        sum(row.intent is not None for row in each.train) / len(each.intents) for each in splits
    )
