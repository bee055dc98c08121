"""Writes a report: one self-contained HTML page, and optionally its charts as files."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import JsonValue

from intentbench.core.errors import InputError, suggest
from intentbench.core.threshold import check_budget, check_threshold
from intentbench.engine.bot import Bot
from intentbench.engine.experiment import run_all
from intentbench.engine.resolving import DataSource, Models, inputs_of
from intentbench.jobs.gate.verdict import GateVerdict
from intentbench.jobs.report.gate import beside_gate, gate_run, gate_section
from intentbench.jobs.report.page import Section, export_all, page_output, page_text
from intentbench.jobs.report.papers import papers_section
from intentbench.jobs.report.request import Request, Subject
from intentbench.jobs.report.sections import (
    audit_section,
    leaderboard_section,
    model_section,
    robustness_section,
    traffic_sections,
)
from intentbench.jobs.report.study import Study, gathering_warnings
from intentbench.metrics.scores import DEFAULT_MAX_WRONG
from intentbench.metrics.summary import Summary, summarise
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
    papers: bool = False,
    overwrite: bool = False,
) -> Report:
    """Write one HTML page that scores and compares `models` on each piece of `data`.

    With no `data`, the page is about the project's gates, or else the bundled example. Data that
    a gate watches is read and scored as that gate does it, unless an argument says otherwise, and
    also gets the gate's verdict.

    `out` is the page's file, and `figures` a folder for every chart as SVG, PNG and PDF.
    `max_wrong` is the share of wrong answers that a recommended threshold may let through.
    `papers` adds the papers' tables and figures. `skip` leaves out "audit", "curves", "papers",
    "robustness" or "thresholds". `traffic` is a log of users' messages, on which the gate's model
    or else the first is measured, and `labels` is a labelled sheet of that log. The other
    arguments are those of `run`.
    """
    _check_skipped(skip)
    check_budget(max_wrong)
    check_threshold(threshold)
    if labels is not None and traffic is None:
        raise InputError("--labels needs --traffic, the log that the sheet was drawn from.")
    registry, log = registry or load_registry(), None if traffic is None else Path(traffic)
    how = seeds, folds, threshold, perturb, options or ReadOptions()
    warned: list[str] = []
    # Bad data is reported before any model trains.
    with gathering_warnings(warned):
        subjects = Request(registry, data, test, models, settings, *how, log).subjects()
        reads = [path for each in subjects for path in inputs_of(each.data, each.models)]
        reads += [Path(path) for path in (traffic, labels) if path is not None]
        page = page_output(out, reads=reads, overwrite=overwrite)

    study = Study(registry, max_wrong, skip)
    sections, verdicts, n_leaked = [], [], {}
    for number, subject in enumerate(subjects, 1):
        split, gate = subject.data.split(), subject.gate
        verdict = gate.run() if gate else None
        gated = gate_run(subject, verdict) if verdict else None
        study.prepare(subject)
        with gathering_warnings(warned):
            evaluations = run_all(map(subject.experiment, subject.models))
            runs = [summarise(beside_gate(each, gated) if gated else each) for each in evaluations]
        n_leaked[runs[0].data] = len(runs[0].coverage.leaked)
        if verdict:
            verdicts.append(verdict)
            sections.append(gate_section(f"gate-{number}", verdict, subject))
        # A failed gate, or accuracy on real messages, is a better answer than a model's score.
        concludes = labels is None and (verdict is None or verdict.passed)
        sections += _model_sections(number, study, subject, runs, gated, concludes=concludes)
        losses = {each.model: study.robustness(each, subject) for each in runs}
        sections.append(robustness_section(f"robustness-{number}", subject, losses))
        if subject.messages:
            live = gated or runs[0]
            bot = Bot(split, study.handle(live), out_of_scope=subject.data.options.out_of_scope)
            sections += traffic_sections(subject, bot, live.threshold, labels, max_wrong)
        sections.append(audit_section(f"audit-{number}", subject, study.audit(split)))
    if papers and "papers" not in skip:
        sections.append(papers_section(registry))
    # A gate's section has its own warnings, which a run repeats after the data's name.
    in_gates = tuple(warning for verdict in verdicts for warning in verdict.warnings)
    warned = [_with_commands(each, subjects) for each in warned if not each.endswith(in_gates)]
    page.write_text(page_text(sections, warned))
    exported = []
    if figures is not None:
        exported = export_all(sections, Path(figures), reads=reads, overwrite=overwrite)
    return Report(Path(out), exported, verdicts, n_leaked)


def _model_sections(
    number: int,
    study: Study,
    subject: Subject,
    runs: Sequence[Summary],
    gated: Summary | None,
    *,
    concludes: bool,
) -> list[Section]:
    """A section for each model, and the leaderboard. That comes first if there is a choice."""
    shown = [gated, *runs] if gated and all(gated.model != each.model for each in runs) else runs
    advice = {each.model: study.advice(each) for each in shown}
    curves = {each.model: study.curve(each, subject) for each in runs}
    leaderboard = leaderboard_section(f"models-{number}", runs, advice, curves, subject)
    is_choice = len(runs) > 1
    anchors = [f"bot-{number}", *(f"bot-{number}-{n}" for n in range(2, len(shown) + 1))]
    ranked = sorted(
        zip(anchors, shown, strict=True), key=lambda each: -(each[1].metrics["accuracy"] or 0)
    )
    models = [
        model_section(
            anchor, run, advice[run.model], subject, concludes=concludes and not is_choice
        )
        for anchor, run in ranked
    ]
    return [leaderboard, *models] if is_choice else [*models, leaderboard]


def _with_commands(warning: str, subjects: Sequence[Subject]) -> str:
    """Complete a warning's commands. Among several subjects, it starts with the name of its own."""
    own = [each for each in subjects if warning.startswith(each.data.label) or not subjects[1:]]
    if not own:
        return warning
    return max(own, key=lambda each: len(each.data.label)).with_commands(warning)


def _check_skipped(skip: Collection[str]) -> None:
    for part in skip:
        if part not in SKIPPABLE:
            hint = suggest(part, SKIPPABLE) or f" Choose from: {', '.join(SKIPPABLE)}."
            raise InputError(f'A report has no part "{part}" to skip.{hint}')
