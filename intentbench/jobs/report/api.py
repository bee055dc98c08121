"""Writes a report: one self-contained HTML page, and optionally its charts as files."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import JsonValue

from intentbench.core.errors import InputError, suggest
from intentbench.core.threshold import check_threshold
from intentbench.data.logs import Message, read_log
from intentbench.engine.bot import Bot
from intentbench.engine.resolving import DataSource, Models, inputs_of, open_models
from intentbench.jobs.gate.api import run_gate
from intentbench.jobs.gate.bot import Bot as GatedBot
from intentbench.jobs.gate.judging import GateVerdict
from intentbench.jobs.report.audit import audit_section
from intentbench.jobs.report.gate import gate_section
from intentbench.jobs.report.leaderboard import leaderboard_section
from intentbench.jobs.report.model import model_section
from intentbench.jobs.report.page import Section, export_all, page_output, page_text
from intentbench.jobs.report.papers import papers_section
from intentbench.jobs.report.robustness import robustness_section
from intentbench.jobs.report.study import Study, gathering_warnings
from intentbench.jobs.report.subjects import Subject, is_left_out, open_subjects
from intentbench.jobs.report.traffic import traffic_sections
from intentbench.jobs.run.thresholds import check_budget
from intentbench.metrics.scores import DEFAULT_MAX_WRONG
from intentbench.metrics.summary import Summary
from intentbench.models.handle import ModelHandle
from intentbench.registry.base import ReadOptions
from intentbench.registry.catalogue import Registry
from intentbench.registry.loading import load_registry

SKIPPABLE = ("audit", "curves", "papers", "robustness", "thresholds")


@dataclass(frozen=True)
class Report:
    """What `write_report` wrote: the page, the exported charts, and each gate's verdict."""

    page: Path
    figures: Sequence[Path]
    verdicts: Sequence[GateVerdict]
    # For each piece of data, how many of its test rows are also trained on.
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
    perturb: str | None = None,
) -> Report:
    """Write one HTML page that scores and compares `models` on each piece of `data`.

    With no `data`, the page is about the project's gates, or else the bundled example. Data that
    a gate watches also gets that gate's verdict.

    `out` is the page's file, and `figures` a folder for every chart as SVG, PNG and PDF.
    `max_wrong` is the share of wrong answers that a recommended threshold may let through.
    `skip` leaves out "audit", "curves", "papers", "robustness" or "thresholds". `traffic` is a
    log of users' messages, on which the gate's model or else the first is measured, and `labels`
    is a labelled sheet of that log. The other arguments are those of `run`.
    """
    _check_skipped(skip)
    check_budget(max_wrong)
    check_threshold(threshold)
    registry = registry or load_registry()
    handles = [] if is_left_out(models) else open_models(registry, models, settings)
    warned: list[str] = []
    # Bad data is reported before any model trains.
    with gathering_warnings(warned):
        subjects = open_subjects(data, test, folds, threshold, perturb, options, registry)
        reads = [path for each in subjects for path in inputs_of(each.data, handles)]
        reads += [Path(path) for path in (traffic, labels) if path is not None]
        page = page_output(out, reads=reads)
        log = _read_traffic(traffic, labels, subjects)

    study = Study(registry, max_wrong, settings or {}, skip)
    sections, verdicts, n_leaked = [], [], {}
    for number, subject in enumerate(subjects, 1):
        bot, split = subject.bot, subject.data.split()
        verdict = run_gate(bot) if bot else None
        with gathering_warnings(warned):
            runs = study.run(subject, handles, seeds, verdict)
        n_leaked[runs[0].data] = len(runs[0].coverage.leaked)
        if verdict:
            verdicts.append(verdict)
            sections.append(gate_section(f"gate-{number}", verdict))
        sections += _model_sections(
            number, study, subject, runs, verdict, is_measured_live=labels is not None
        )
        losses = {each.model: study.robustness(each, subject) for each in runs}
        sections.append(robustness_section(f"robustness-{number}", runs[0].data, losses, seeds))
        if log:
            model = ModelHandle(bot.gate.model, bot.model) if bot else study.handle(runs[0])
            live = Bot(split, model, out_of_scope=subject.data.options.out_of_scope)
            sections += traffic_sections(log, live, runs[0].threshold, labels, max_wrong)
        sections.append(audit_section(f"audit-{number}", runs[0].data, study.audit(split)))
    if "papers" not in skip:
        sections.append(papers_section(registry))
    # A gate's section has its own warnings, which a run repeats after the data's name.
    in_gates = tuple(warning for verdict in verdicts for warning in verdict.warnings)
    page.write_text(page_text(sections, [each for each in warned if not each.endswith(in_gates)]))
    exported = [] if figures is None else export_all(sections, Path(figures), reads=reads)
    return Report(Path(out), exported, verdicts, n_leaked)


def judged_gate_sections(bot: GatedBot, verdict: GateVerdict, registry: Registry) -> list[Section]:
    """The sections on a gate that pytest has judged: its verdict, its model and its data."""
    study = Study(registry)
    return [
        gate_section(f"gate-{bot.name}", verdict),
        model_section(f"bot-{bot.name}", study.examine_gate(bot, verdict)),
        audit_section(f"audit-{bot.name}", verdict.data, study.audit(bot.split)),
    ]


def _model_sections(
    number: int,
    study: Study,
    subject: Subject,
    runs: Sequence[Summary],
    verdict: GateVerdict | None,
    *,
    is_measured_live: bool,
) -> list[Section]:
    """A section for each model, and the leaderboard. That comes first if there is a choice."""
    examined = [study.examine_run(each, subject.data.split()) for each in runs]
    advice = {each.model: each.advice for each in examined}
    curves = {each.model: study.curve(each, subject) for each in runs}
    leaderboard = leaderboard_section(
        f"models-{number}", runs, advice, curves, is_gated=bool(verdict)
    )
    if subject.bot and verdict and verdict.model not in advice:
        examined.insert(0, study.examine_gate(subject.bot, verdict))
    is_choice = len(runs) > 1
    # A failed gate, or accuracy on real messages, is a better answer than a lone model's score.
    concludes = not (is_choice or is_measured_live or (verdict and not verdict.passed))
    anchors = [f"bot-{number}", *(f"bot-{number}-{n}" for n in range(2, len(examined) + 1))]
    ranked = sorted(
        zip(anchors, examined, strict=True), key=lambda each: -(each[1].metrics["accuracy"] or 0)
    )
    models = [model_section(anchor, each, concludes=concludes) for anchor, each in ranked]
    return [leaderboard, *models] if is_choice else [*models, leaderboard]


def _check_skipped(skip: Collection[str]) -> None:
    for part in skip:
        if part not in SKIPPABLE:
            hint = suggest(part, SKIPPABLE) or f" Choose from: {', '.join(SKIPPABLE)}."
            raise InputError(f'A report has no part "{part}" to skip.{hint}')


def _read_traffic(
    log: str | Path | None, labels: str | Path | None, subjects: Sequence[Subject]
) -> list[Message]:
    if log is None:
        if labels is not None:
            raise InputError("--labels needs --traffic, the log that the sheet was drawn from.")
        return []
    if len(subjects) > 1:
        raise InputError("--traffic is one bot's log, but the page has several. Name one DATA.")
    return read_log(Path(log))
