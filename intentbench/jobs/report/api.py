"""Writes a report: one self-contained HTML page, and optionally its charts as files."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from os.path import realpath
from pathlib import Path

from pydantic import JsonValue

from intentbench.core.errors import InputError, suggest
from intentbench.core.threshold import check_budget, check_threshold
from intentbench.data.logs import Message, read_log
from intentbench.engine.bot import Bot
from intentbench.engine.resolving import (
    DEFAULT_DATA,
    DataSource,
    Models,
    inputs_of,
    open_models,
    open_several,
)
from intentbench.jobs.gate.api import OpenGate
from intentbench.jobs.gate.verdict import GateVerdict
from intentbench.jobs.report.gate import beside_gate, gate_run, gate_section, gated_subject
from intentbench.jobs.report.page import Section, export_all, page_output, page_text
from intentbench.jobs.report.papers import papers_section
from intentbench.jobs.report.sections import (
    audit_section,
    leaderboard_section,
    model_section,
    robustness_section,
    traffic_sections,
)
from intentbench.jobs.report.study import Study, Subject, gathering_warnings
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
    a gate watches also gets that gate's verdict.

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
    registry = registry or load_registry()
    handles = [] if _is_left_out(models) else open_models(registry, models, settings)
    warned: list[str] = []
    # Bad data is reported before any model trains.
    with gathering_warnings(warned):
        subjects = _open_subjects(data, test, folds, threshold, perturb, options, registry)
        reads = [path for each, _ in subjects for path in inputs_of(each.data, handles)]
        reads += [Path(path) for path in (traffic, labels) if path is not None]
        page = page_output(out, reads=reads, overwrite=overwrite)
        log = _read_traffic(traffic, labels, len(subjects))

    study = Study(registry, max_wrong, settings or {}, skip)
    sections, verdicts, n_leaked = [], [], {}
    for number, (subject, gate) in enumerate(subjects, 1):
        split, verdict = subject.data.split(), gate.run() if gate else None
        gated = gate_run(gate.bot, verdict) if gate and gate.bot and verdict else None
        with gathering_warnings(warned):
            evaluations = study.run(subject, handles, seeds)
            runs = [summarise(beside_gate(each, gated) if gated else each) for each in evaluations]
        n_leaked[runs[0].data] = len(runs[0].coverage.leaked)
        if verdict:
            verdicts.append(verdict)
            sections.append(gate_section(f"gate-{number}", verdict))
        # A failed gate, or accuracy on real messages, is a better answer than a model's score.
        concludes = labels is None and (verdict is None or verdict.passed)
        sections += _model_sections(number, study, subject, runs, gated, concludes=concludes)
        losses = {each.model: study.robustness(each, subject) for each in runs}
        sections.append(robustness_section(f"robustness-{number}", runs[0].data, losses, seeds))
        if log:
            model = study.handle(gated or runs[0])
            live = Bot(split, model, out_of_scope=subject.data.options.out_of_scope)
            sections += traffic_sections(log, live, runs[0].threshold, labels, max_wrong)
        sections.append(audit_section(f"audit-{number}", runs[0].data, study.audit(split)))
    if papers and "papers" not in skip:
        sections.append(papers_section(registry))
    # A gate's section has its own warnings, which a run repeats after the data's name.
    in_gates = tuple(warning for verdict in verdicts for warning in verdict.warnings)
    page.write_text(page_text(sections, [each for each in warned if not each.endswith(in_gates)]))
    exported = (
        []
        if figures is None
        else export_all(sections, Path(figures), reads=reads, overwrite=overwrite)
    )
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
    leaderboard = leaderboard_section(
        f"models-{number}", runs, advice, curves, is_gated=bool(gated)
    )
    is_choice = len(runs) > 1
    anchors = [f"bot-{number}", *(f"bot-{number}-{n}" for n in range(2, len(shown) + 1))]
    ranked = sorted(
        zip(anchors, shown, strict=True), key=lambda each: -(each[1].metrics["accuracy"] or 0)
    )
    models = [
        model_section(anchor, run, advice[run.model], concludes=concludes and not is_choice)
        for anchor, run in ranked
    ]
    return [leaderboard, *models] if is_choice else [*models, leaderboard]


def _is_left_out(given: object) -> bool:
    """Whether an argument names nothing. A DataFrame has no truth value, so `not` will not do."""
    return given is None or (isinstance(given, list | tuple) and not given)


def _open_subjects(
    data: DataSource,
    test: DataSource,
    folds: int | None,
    threshold: float | None,
    perturb: str | None,
    options: ReadOptions | None,
    registry: Registry,
) -> list[tuple[Subject, OpenGate | None]]:
    """The named data, or else the project's gates, or else the example, each with its gate.

    Named data gets its gate's verdict, unless it is to be read or scored in another way.
    """
    paths = {name: gate.path(gate.data) for name, gate in registry.gates.items()}
    is_plain = all(each is None for each in (test, folds, threshold, perturb))
    gated = paths if is_plain and options in (None, ReadOptions()) else {}
    if _is_left_out(data) and gated:
        return [gated_subject(name, registry) for name in gated]
    named = ([*paths.values()] or DEFAULT_DATA) if _is_left_out(data) else data
    subjects: list[tuple[Subject, OpenGate | None]] = []
    for source in open_several(named, test, options, registry):
        gates = [name for name, path in gated.items() if realpath(path) == realpath(source.label)]
        subjects += [gated_subject(name, registry) for name in gates] or [
            (Subject(replace(source, perturb=perturb), folds, threshold), None)
        ]
    return subjects


def _check_skipped(skip: Collection[str]) -> None:
    for part in skip:
        if part not in SKIPPABLE:
            hint = suggest(part, SKIPPABLE) or f" Choose from: {', '.join(SKIPPABLE)}."
            raise InputError(f'A report has no part "{part}" to skip.{hint}')


def _read_traffic(
    log: str | Path | None, labels: str | Path | None, subjects: int
) -> list[Message]:
    if log is None:
        if labels is not None:
            raise InputError("--labels needs --traffic, the log that the sheet was drawn from.")
        return []
    if subjects > 1:
        raise InputError("--traffic is one bot's log, but the page has several. Name one DATA.")
    return read_log(Path(log))
