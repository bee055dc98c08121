"""`intentbench init`, `gate` and `compare`."""

import os
import secrets
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from intentbench.cli import options as flags
from intentbench.cli.output import FAILED, coverage_json, print_json, row_json, say, warn
from intentbench.core.errors import InputError, IntentbenchError

if TYPE_CHECKING:
    from intentbench.jobs.gate.alarms import Alarm
    from intentbench.jobs.gate.verdict import GateVerdict


@flags.reads_files
def init(
    options: Any,
    path: Annotated[
        Path, typer.Argument(help="The training data, or an agent's tools, skills or flows.")
    ],
    test: flags.Test = None,
    model: flags.Model = "fast",
    threshold: flags.Threshold = None,
    name: Annotated[str, typer.Option(help="The gate's name, if there are several.")] = "bot",
    traffic: Annotated[
        Path | None,
        typer.Option(metavar="LOG", help="A log of users' messages, for the gate to replay."),
    ] = None,
    settings: flags.Settings = None,
    as_json: flags.Json = False,
) -> None:
    """Create a gate: write intentbench.toml and a first baseline.

    Example: intentbench init data/
    """
    from intentbench.jobs import init as job
    from intentbench.jobs.gate.text import gate_text
    from intentbench.registry.gates import baseline_name
    from intentbench.registry.loading import PROJECT_FILE

    verdict = job.init(
        path,
        name=name,
        test=test,
        model=model,
        threshold=threshold,
        options=options,
        on_read=lambda reading: say(f"{job.reading_text(reading)}\n", err=as_json),
        traffic=traffic,
        settings=flags.parse_settings(settings),
    )
    baseline = baseline_name(name)
    warn(verdict.warnings)
    if as_json:
        document: dict[str, object] = {
            "config": PROJECT_FILE,
            "baseline": baseline,
            "metrics": verdict.metrics,
        }
        document["notes"] = verdict.notes
        print_json(document | coverage_json(verdict.coverage, verdict.metrics))
        return
    say(gate_text(replace(verdict, warnings=())))
    say(
        f"\nCommit {PROJECT_FILE} and {baseline}.\nThen check each edit, here or in CI, with: "
        "intentbench gate"
    )


def gate(
    against: Annotated[
        str | None,
        typer.Option(
            metavar="REF",
            help="The branch or commit to compare with. Default: the pull request's base, or "
            "else the default branch.",
        ),
    ] = None,
    update: Annotated[
        bool, typer.Option("--update", help="Accept the alarms, and rewrite the baselines.")
    ] = False,
    summary: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the verdicts as Markdown.")
    ] = None,
    junitxml: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the verdicts as JUnit XML.")
    ] = None,
    report: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write an HTML page. It quotes users' messages."),
    ] = None,
    show_text: Annotated[
        bool,
        typer.Option("--show-text", help="Quote test rows and logged messages, not only places."),
    ] = False,
    overwrite: flags.Overwrite = False,
    as_json: flags.Json = False,
) -> None:
    """Check that an edit did not make the project's bots worse. Exits with 1 if it did.

    Example: intentbench gate
    """
    from intentbench.cli.gate_files import GateFiles
    from intentbench.engine.resolving import project_inputs
    from intentbench.jobs.gate.api import OpenGate
    from intentbench.jobs.gate.project import NO_GATE, Project
    from intentbench.jobs.gate.text import gate_text
    from intentbench.registry.loading import PROJECT_FILE, load_registry

    try:
        project = Project.open(load_registry(), against)
        if not project.names:
            raise InputError(f"{project.file}: has no gate. {NO_GATE}")
    except IntentbenchError as error:
        files = GateFiles(summary, junitxml, report, reads=(), quote=False, overwrite=overwrite)
        files.outcomes[PROJECT_FILE] = error
        files.write()
        raise
    reads = list(project_inputs(project.registry))
    files = GateFiles(summary, junitxml, report, reads=reads, quote=show_text, overwrite=overwrite)
    documents, status = [], 0
    for name in project.names:
        try:
            opened = OpenGate.read(project, name, update=update)
            verdict = opened.run()
        except IntentbenchError as error:
            files.outcomes[name], status = error, max(status, error.exit_status)
            say(f'Error in gate "{name}": {error}', err=True)
            documents.append(
                {"name": name, "passed": False, "alarms": [], "accepted": [], "error": str(error)}
            )
            continue
        files.add(opened, verdict)
        documents.append(_verdict_json(verdict))
        status = max(status, 0 if verdict.passed else FAILED)
        _show(gate_text(verdict, quote=show_text), verdict, project.file, err=as_json)
    files.write()
    if as_json:
        print_json({"gates": documents})
    raise typer.Exit(status)


def _show(text: str, verdict: "GateVerdict", project: Path, *, err: bool) -> None:
    from intentbench.cli.gate_files import annotations

    if os.environ.get("GITHUB_ACTIONS"):
        # The text quotes the data, in which the runner must not see commands.
        token = secrets.token_hex()
        marks = annotations(verdict, project)
        text = "\n".join([f"::stop-commands::{token}", text, f"::{token}::", *marks])
    say(text, err=err)


def _verdict_json(verdict: "GateVerdict") -> dict[str, object]:
    def alarms(raised: "Sequence[Alarm]") -> list[dict[str, object]]:
        return [{"kind": a.kind, "message": a.message, "intent": a.intent} for a in raised]

    return {
        "name": verdict.name,
        "passed": verdict.passed,
        "alarms": alarms(verdict.alarms),
        "accepted": alarms(verdict.accepted),
        "against": verdict.against or None,
        "culprits": [{"place": c.place, "change": c.account} for c in verdict.culprits],
        "doubtful": [{"place": c.place, "change": c.account} for c in verdict.doubtful],
        "metrics": verdict.metrics,
        "notes": verdict.notes,
        "warnings": verdict.warnings,
    }


def compare(
    old: Annotated[Path, typer.Argument(help="A file from `run --save`.")],
    new: Annotated[Path, typer.Argument(help="A later file from `run --save`.")],
    model: Annotated[str | None, typer.Option(help="The model, if a file has several.")] = None,
    alpha: Annotated[
        float | None,
        typer.Option(help="A drop counts if its p-value is under this. Default: 0.05."),
    ] = None,
    min_drop: Annotated[
        float | None,
        typer.Option(
            help="The smallest drop that fails, as a share of all utterances. Default: 0.01."
        ),
    ] = None,
    min_intent_drop: Annotated[
        float | None,
        typer.Option(help="The smallest drop that fails within one intent. Default: 0.1."),
    ] = None,
    as_json: flags.Json = False,
) -> None:
    """Say whether NEW is worse than OLD, by an exact paired test. Exits with 1 if so.

    Example: intentbench compare main.json branch.json
    """
    from pydantic import ValidationError

    from intentbench.jobs import compare as job
    from intentbench.registry.gates import Sensitivity

    given = {"alpha": alpha, "min_drop": min_drop, "min_intent_drop": min_intent_drop}
    try:
        sensitivity = Sensitivity(**{name: v for name, v in given.items() if v is not None})
    except ValidationError as error:
        problem = error.errors()[0]
        flag = str(problem["loc"][0]).replace("_", "-")
        raise InputError(f"--{flag} is {problem['input']}. {problem['msg']}.") from error
    comparison = job.compare(old, new, model=model, sensitivity=sensitivity)
    if model is not None and model not in comparison.models:
        held = " and ".join(dict.fromkeys(comparison.models))
        warn([f"--model has no effect: the files hold runs of {held}, and none of {model}."])
    warn(comparison.warnings)
    if as_json:
        overall = comparison.overall
        print_json(
            {
                "regression": comparison.regression,
                "lost": overall.lost,
                "gained": overall.gained,
                "p_value": overall.p_value,
                "paired": overall.paired,
                "collapsed": comparison.collapsed,
                "too_few": comparison.too_few or None,
                "broken": [
                    row_json(each.row) | {"predicted": each.answer} for each in comparison.broken
                ],
            }
        )
    else:
        say(job.comparison_text(comparison))
    if comparison.regression:
        raise typer.Exit(FAILED)
