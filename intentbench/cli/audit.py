"""`intentbench audit`."""

from enum import StrEnum
from typing import Annotated, Any

import typer

from intentbench.cli import options as flags
from intentbench.cli.output import FAILED, print_json, say, warn_if_given


class FailOn(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    NEVER = "never"


@flags.reads_files
def audit(
    options: Any,
    data: flags.DataArgument,
    test: flags.Test = None,
    fail_on: Annotated[
        FailOn, typer.Option(help="Exit with 1 if a finding is at least this severe.")
    ] = FailOn.ERROR,
    ignore: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KIND", help="Skip a kind of finding, such as duplicate; may be repeated."
        ),
    ] = None,
    everything: flags.Everything = False,
    as_json: flags.Json = False,
) -> None:
    """Find conflicts, leaks, suspect labels and other faults in the data.

    Example: intentbench audit data/ --test tests/nlu.csv
    """
    from intentbench.jobs.audit.api import Kind, audit_split, findings_text
    from intentbench.jobs.browse import load_split
    from intentbench.metrics.coverage import Coverage

    ignored = set(map(Kind.named, ignore or ()))
    split = load_split(data, test=test, options=options)
    findings = audit_split(split, ignored)
    if as_json:
        warn_if_given("with --json, which always lists everything", all=everything)
        keys = ("kind", "severity", "places", "message")
        print_json({"findings": [{key: getattr(each, key) for key in keys} for each in findings]})
    else:
        say(findings_text(findings, Coverage.of_split(split), everything=everything))
    if any(fail_on in {FailOn.WARNING, finding.severity} for finding in findings):
        raise typer.Exit(FAILED)
