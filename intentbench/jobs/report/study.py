"""The training, scoring and auditing behind a report."""

import warnings
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

from pydantic import JsonValue

from intentbench.core.errors import DataWarning, IntentbenchError, UnavailableError
from intentbench.engine.evaluation import Evaluation
from intentbench.engine.experiment import Experiment, run_all
from intentbench.engine.resolving import open_models
from intentbench.jobs.audit.auditing import audit_split
from intentbench.jobs.audit.findings import Kind
from intentbench.jobs.gate.bot import Bot
from intentbench.jobs.gate.judging import GateVerdict
from intentbench.jobs.report.audit import Audit
from intentbench.jobs.report.curves import learning_curve
from intentbench.jobs.report.leaderboard import Curve
from intentbench.jobs.report.model import Examination
from intentbench.jobs.report.robustness import Robustness
from intentbench.jobs.report.subjects import Subject
from intentbench.jobs.run.thresholds import advise_apart, recommend_threshold
from intentbench.metrics.scores import DEFAULT_MAX_WRONG, Advice, advise
from intentbench.metrics.summary import Summary, losses, summarise
from intentbench.models.handle import ModelHandle
from intentbench.registry.catalogue import Registry
from intentbench.registry.datasets import ROBUSTNESS
from intentbench.registry.models import DEFAULT_MODEL, ModelEntry
from intentbench.splits.split import Split

_SKIPPED = "It was skipped on request."
# A robustness test asks about six questions for each row, so larger data waits to be asked.
MOST_ROWS_PERTURBED = 10_000

Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class Study:
    """The work behind one page.

    Only a failure of the main runs stops it. When anything else cannot be had, such as a
    threshold or a learning curve, the page says why in its place.
    """

    registry: Registry
    max_wrong: float = DEFAULT_MAX_WRONG
    settings: dict[str, JsonValue] = field(default_factory=dict)
    skip: Collection[str] = ()

    def run(
        self,
        subject: Subject,
        models: Sequence[ModelHandle],
        seeds: int,
        verdict: GateVerdict | None,
    ) -> list[Summary]:
        """Score each model. On a gate's data they all use its folds, so that the figures agree."""
        bot = subject.bot
        usual = bot.gate.model if bot else DEFAULT_MODEL
        evaluations = run_all(
            _experiment(subject, each, seeds)
            for each in models or open_models(self.registry, usual, self.settings)
        )
        if bot and verdict:
            evaluations = [_beside_gate(each, bot, verdict) for each in evaluations]
        return list(map(summarise, evaluations))

    def examine_run(self, run: Summary, split: Split) -> Examination:
        """One model's part of the page, from a run."""
        recommend = partial(recommend_threshold, run, self.max_wrong)
        return Examination(
            run.data,
            run.model,
            run.threshold,
            run.folds,
            run.evaluation.trials[0].answers,
            run.metrics,
            run.coverage,
            split.train,
            recommend() if run.folds else self._extra("thresholds", self.handle(run), recommend),
            run.seeds,
            run.evaluation.perturbation,
        )

    def examine_gate(self, bot: Bot, verdict: GateVerdict) -> Examination:
        """One model's part of the page, from the answers that a gate judged."""
        model, answers = verdict.model, verdict.answers
        advice: Advice | str
        if bot.folds:
            advice = advise(answers, self.max_wrong, "out-of-fold")
        else:
            recommend = partial(advise_apart, model, bot.model, bot.split, answers, self.max_wrong)
            advice = self._extra("thresholds", ModelHandle(model, bot.model), recommend)
        return Examination(
            verdict.data,
            model,
            verdict.threshold,
            bot.fold_count,
            answers,
            verdict.metrics,
            verdict.coverage,
            bot.split.train,
            advice,
            perturbation=bot.gate.perturb,
        )

    def curve(self, run: Summary, subject: Subject) -> Curve:
        """The model's learning curve, or why it has none."""
        split, model = subject.data.split(), self.handle(run)
        if split.novel:
            return "A split into seen and novel intents fixes its own number of examples."
        if subject.data.perturbation:
            return "It is not drawn for a robustness test."
        draw = partial(learning_curve, run.model, model.entry, split, run.folds, _pinned(subject))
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
        model = self.handle(run)
        perturbed = replace(subject, data=replace(subject.data, perturb=ROBUSTNESS))
        experiment = _experiment(perturbed, model, run.seeds)
        with warnings.catch_warnings(action="ignore", category=DataWarning):
            # The main run has warned of the same rows.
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

    def _extra(self, part: str, model: ModelHandle, work: Callable[[], Outcome]) -> Outcome | str:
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


def _experiment(subject: Subject, model: ModelHandle, seeds: int) -> Experiment:
    how = seeds, subject.folds, subject.threshold, _pinned(subject)
    return Experiment(subject.data, model.name, model.entry, *how)


def _pinned(subject: Subject) -> Mapping[str, int] | None:
    return subject.bot.folds.fold_of if subject.bot and subject.bot.folds else None


def _beside_gate(run: Evaluation, bot: Bot, verdict: GateVerdict) -> Evaluation:
    """The run, changed so that a model's name has one accuracy on the page.

    The gate's own model takes the answers that the gate judged, since a service may answer
    otherwise when it is asked again. With other settings, it is another model and is renamed.
    """
    if run.model != verdict.model:
        return run
    if run.entry != bot.model:
        return replace(run, model=f"{run.model} (other settings)")
    first, *others = run.trials
    judged = {each.row: each for each in verdict.answers}
    answers = [replace(judged[each.row.unperturbed], row=each.row) for each in first.answers]
    return replace(run, trials=[replace(first, answers=answers), *others])
