"""Write a report: one self-contained HTML page, and optionally its figures as files."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from os.path import realpath
from pathlib import Path
from typing import TypeVar

from pydantic import JsonValue

from intentbench.core.errors import InputError, IntentbenchError, UnavailableError, suggest
from intentbench.core.threshold import check_threshold
from intentbench.data.logs import Message, read_log
from intentbench.engine.asked_bot import AskedBot
from intentbench.engine.experiment import Experiment, run_all
from intentbench.engine.inputs import inputs_of
from intentbench.engine.resolving import (
    DEFAULT_DATA,
    DataSource,
    Models,
    open_data,
    open_models,
    open_several,
)
from intentbench.jobs.audit.auditing import audit_split
from intentbench.jobs.audit.findings import Kind
from intentbench.jobs.gate.api import open_gate, run_gate
from intentbench.jobs.gate.bot import Bot
from intentbench.jobs.gate.judging import GateVerdict
from intentbench.jobs.report.bot import Audit, Examination, bot_section
from intentbench.jobs.report.curves import learning_curve
from intentbench.jobs.report.leaderboard import Curve, leaderboard_section
from intentbench.jobs.report.page import Section, export_all, page_output, page_text
from intentbench.jobs.report.papers import papers_section
from intentbench.jobs.report.traffic import traffic_sections
from intentbench.jobs.run.thresholds import advise_apart, check_budget, recommend_threshold
from intentbench.metrics.summary import Summary, summarise
from intentbench.metrics.thresholds import DEFAULT_MAX_WRONG, Advice, advise
from intentbench.models.handle import ModelHandle
from intentbench.registry.base import ReadOptions
from intentbench.registry.catalogue import Registry
from intentbench.registry.loading import load_registry
from intentbench.registry.models import DEFAULT_MODEL, ModelEntry
from intentbench.splits.loading import Data
from intentbench.splits.split import Split

SKIPPABLE = ("audit", "curves", "papers")
_SKIPPED = "It was skipped on request."

Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class Report:
    """The files that were written, and the verdicts that the page shows."""

    page: Path
    figures: Sequence[Path]
    verdicts: Sequence[GateVerdict]
    # For each of the data, how many of its test rows are also trained on.
    n_leaked: dict[str, int] = field(default_factory=dict)


def write_report(
    data: DataSource = (),
    models: Models = (),
    *,
    out: str | Path,
    test: DataSource = None,
    seeds: int = 1,
    folds: int | None = None,
    threshold: float | None = None,
    max_wrong: float = DEFAULT_MAX_WRONG,
    settings: dict[str, JsonValue] | None = None,
    skip: Collection[str] = (),
    figures: str | Path | None = None,
    traffic: str | Path | None = None,
    labels: str | Path | None = None,
    options: ReadOptions | None = None,
    registry: Registry | None = None,
) -> Report:
    """Report on each of `data`; with none, on the project's gates, or else on the example.

    The models are ranked, and the first is looked into, unless a gate watches the data. `skip`
    leaves out "audit", "curves" or "papers". `figures` is a folder for every chart as SVG, PNG
    and PDF. `traffic` is a log to measure the bot on and to search for missing intents, and
    `labels` a labelled sheet of it. The other arguments are those of `run`.
    """
    _check_skipped(skip)
    check_budget(max_wrong)
    check_threshold(threshold)
    registry = registry or load_registry()
    handles = [] if _is_empty(models) else open_models(registry, models, settings)
    subjects = _subjects(data, test, folds, threshold, options, registry)
    # Bad data is reported before any model trains.
    reads = [path for each in subjects for path in inputs_of(each.data, handles)]
    reads += [Path(path) for path in (traffic, labels) if path is not None]
    page = page_output(out, reads=reads)
    log = _read_traffic(traffic, labels, subjects)

    study = _Study(registry, max_wrong, settings or {}, skip)
    bots, leaderboards, verdicts, n_leaked = [], [], [], {}
    for number, subject in enumerate(subjects, 1):
        split, summaries = subject.data.split(), study.run(subject, handles, seeds)
        n_leaked[summaries[0].data] = len(summaries[0].coverage.leaked)
        if subject.bot:
            verdicts.append(run_gate(subject.bot))
            examination = study.examine_gate(subject.bot, verdicts[-1])
        else:
            examination = study.examine_run(summaries[0], split)
        bots.append(bot_section(f"bot-{number}", examination))
        if log:
            entry = subject.bot.model if subject.bot else study.entry(summaries[0])
            model = ModelHandle(examination.model, entry)
            live = AskedBot(split, model, out_of_scope=subject.data.options.out_of_scope)
            bots += traffic_sections(log, live, examination.threshold, labels, max_wrong)
        curves = {each.model: study.curve(each, split) for each in summaries}
        leaderboards.append(leaderboard_section(f"models-{number}", summaries, curves))
    sections = [*bots, *leaderboards, *([] if "papers" in skip else [papers_section(registry)])]
    page.write_text(page_text(sections))
    exported = [] if figures is None else export_all(sections, Path(figures), reads=reads)
    return Report(Path(out), exported, verdicts, n_leaked)


def gate_section(bot: Bot, verdict: GateVerdict, registry: Registry) -> Section:
    """The part of a page on a gate that has already been judged."""
    return bot_section(f"gate-{bot.name}", _Study(registry).examine_gate(bot, verdict))


def _check_skipped(skip: Collection[str]) -> None:
    for part in skip:
        if part not in SKIPPABLE:
            hint = suggest(part, SKIPPABLE) or f" Choose from: {', '.join(SKIPPABLE)}."
            raise InputError(f'A report has no part "{part}" to skip.{hint}')


@dataclass(frozen=True)
class _Subject:
    """Some data, how to score it, and the gate that watches it."""

    data: Data
    folds: int | None
    threshold: float | None
    bot: Bot | None = None


def _is_empty(given: object) -> bool:
    return given is None or (isinstance(given, list | tuple) and not given)


def _subjects(
    data: DataSource,
    test: DataSource,
    folds: int | None,
    threshold: float | None,
    options: ReadOptions | None,
    registry: Registry,
) -> list[_Subject]:
    """A gate speaks for its own data, unless that is to be read or scored in another way."""
    paths = {name: gate.path(gate.data) for name, gate in registry.gates.items()}
    is_plain = all(each is None for each in (test, folds, threshold))
    gated = paths if is_plain and options in (None, ReadOptions()) else {}
    if _is_empty(data) and gated:
        return [_gated(name, registry) for name in gated]
    named = ([*paths.values()] or DEFAULT_DATA) if _is_empty(data) else data
    subjects = []
    for source in open_several(named, test, options, registry):
        gates = [name for name, path in gated.items() if realpath(path) == realpath(source.label)]
        subjects += [_gated(name, registry) for name in gates] or [
            _Subject(source, folds, threshold)
        ]
    return subjects


def _read_traffic(
    log: str | Path | None, labels: str | Path | None, subjects: Sequence[_Subject]
) -> list[Message]:
    if log is None:
        if labels is not None:
            raise InputError("--labels needs --traffic, the log that the sheet was drawn from.")
        return []
    if len(subjects) > 1:
        raise InputError("--traffic is one bot's log, but the page has several. Name one DATA.")
    return read_log(Path(log))


def _gated(name: str, registry: Registry) -> _Subject:
    bot = open_gate(name, registry)
    gate = bot.gate
    test = None if gate.test is None else gate.path(gate.test)
    data = open_data(gate.path(gate.data), test, gate.read_options, registry)
    return _Subject(data, gate.folds, gate.threshold, bot)


@dataclass(frozen=True)
class _Study:
    """The work behind a page. What fails beyond the main runs becomes a remark on the page."""

    registry: Registry
    max_wrong: float = DEFAULT_MAX_WRONG
    settings: dict[str, JsonValue] = field(default_factory=dict)
    skip: Collection[str] = ()

    def run(self, subject: _Subject, models: Sequence[ModelHandle], seeds: int) -> list[Summary]:
        usual = subject.bot.gate.model if subject.bot else DEFAULT_MODEL
        experiments = (
            Experiment(subject.data, each.name, each.entry, seeds, subject.folds, subject.threshold)
            for each in models or open_models(self.registry, usual, self.settings)
        )
        return list(map(summarise, run_all(experiments)))

    def examine_run(self, run: Summary, split: Split) -> Examination:
        recommend = partial(recommend_threshold, run, self.max_wrong)
        advice = recommend() if run.folds else _extra(run.model, self.entry(run), recommend)
        answers, audit = run.evaluation.trials[0].answers, self._audit(split)
        return Examination(
            run.data,
            run.model,
            run.threshold,
            run.folds,
            answers,
            advice,
            audit,
            coverage=run.coverage,
        )

    def examine_gate(self, bot: Bot, verdict: GateVerdict) -> Examination:
        model, answers = verdict.model, verdict.answers

        def recommend() -> Advice:
            if bot.folds:
                return advise(answers, self.max_wrong, "out-of-fold")
            return advise_apart(model, bot.model, bot.split, answers, self.max_wrong)

        advice = recommend() if bot.folds else _extra(model, bot.model, recommend)
        audit = self._audit(bot.split)
        return Examination(
            verdict.data, model, verdict.threshold, bot.fold_count, answers, advice, audit, verdict
        )

    def curve(self, run: Summary, split: Split) -> Curve:
        if "curves" in self.skip:
            return _SKIPPED
        if split.novel:
            return "A seen/novel split fixes its own number of examples."
        entry = self.entry(run)
        return _extra(run.model, entry, lambda: learning_curve(run.model, entry, split, run.folds))

    def _audit(self, split: Split) -> Audit:
        if "audit" in self.skip:
            return Audit(None, _SKIPPED)
        try:
            return Audit(audit_split(split))
        except UnavailableError as error:
            caveat = f"Labels were not checked. {error.__cause__ or error}"
            return Audit(audit_split(split, (Kind.SUSPECT_LABEL, Kind.OVERLAP)), caveat)

    def entry(self, run: Summary) -> ModelEntry:
        return run.evaluation.entry or self.registry.model(run.model)


def _extra(model: str, entry: ModelEntry, work: Callable[[], Outcome]) -> Outcome | str:
    """The outcome of work that trains the model again, or else why there is none."""
    if ModelHandle(model, entry).is_metered:
        return "It would take more paid queries."
    try:
        return work()
    except IntentbenchError as error:
        return str(error)
