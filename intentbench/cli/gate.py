"""`intentbench init` and `compare`."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from intentbench.cli import options as flags
from intentbench.cli.output import FAILED, coverage_json, print_json, row_json, say, warn
from intentbench.core.errors import DataWarning, InputError


@flags.reads_files
def init(
    options: Any,
    path: Annotated[Path, typer.Argument(help="The training data: a file, folder or zip.")],
    test: flags.Test = None,
    model: flags.Model = "fast",
    threshold: flags.Threshold = None,
    name: Annotated[str, typer.Option(help="The gate's name, if there are several.")] = "bot",
    traffic: Annotated[
        Path | None,
        typer.Option(metavar="LOG", help="A log of users' messages, for the gate to replay."),
    ] = None,
    as_json: flags.Json = False,
) -> None:
    """Create a gate: write intentbench.toml and a first baseline.

    Example: intentbench init data/
    """
    from intentbench.jobs.gate import setup
    from intentbench.jobs.gate.pinning import reading_text
    from intentbench.jobs.gate.wording import gate_text
    from intentbench.registry.gates import baseline_name
    from intentbench.registry.loading import PROJECT_FILE

    verdict = setup.init(
        path,
        name=name,
        test=test,
        model=model,
        threshold=threshold,
        options=options,
        on_read=lambda reading: say(f"{reading_text(reading)}\n", err=as_json),
        traffic=traffic,
    )
    baseline = baseline_name(name)
    for warning in verdict.warnings:
        # Those that were issued during the work are not shown twice.
        warnings.warn(warning, DataWarning, stacklevel=1)
    if as_json:
        document = {"config": PROJECT_FILE, "baseline": baseline, "metrics": verdict.metrics}
        print_json(document | coverage_json(verdict.coverage, verdict.metrics))
        return
    say(gate_text(replace(verdict, warnings=())))
    say(
        f"\nCommit {PROJECT_FILE} and {baseline}.\nThen check each edit, here or in CI, with: "
        "pytest -m benchmark"
    )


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

    from intentbench.jobs.gate import api
    from intentbench.jobs.gate.wording import comparison_text
    from intentbench.registry.gates import Sensitivity

    given = {"alpha": alpha, "min_drop": min_drop, "min_intent_drop": min_intent_drop}
    try:
        sensitivity = Sensitivity(**{name: v for name, v in given.items() if v is not None})
    except ValidationError as error:
        problem = error.errors()[0]
        flag = str(problem["loc"][0]).replace("_", "-")
        raise InputError(f"--{flag} is {problem['input']}. {problem['msg']}.") from error
    comparison = api.compare(old, new, model=model, sensitivity=sensitivity)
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
        say(comparison_text(comparison))
    if comparison.regression:
        raise typer.Exit(FAILED)
