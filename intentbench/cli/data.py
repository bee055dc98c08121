"""The commands on labelled data: `audit`, `show` and `convert`."""

from enum import StrEnum
from pathlib import Path, PurePath
from typing import Annotated, Any

import typer

from intentbench.cli import options as flags
from intentbench.cli.output import FAILED, print_json, say, warn_if_all_is_idle, warn_if_given
from intentbench.core.errors import InputError, listing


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
    warn_if_all_is_idle(everything, as_json)
    if as_json:
        keys = ("kind", "severity", "places", "message")
        print_json({"findings": [{key: getattr(each, key) for key in keys} for each in findings]})
    else:
        say(findings_text(findings, Coverage.of_split(split), everything=everything))
    if any(fail_on in {FailOn.WARNING, finding.severity} for finding in findings):
        raise typer.Exit(FAILED)


@flags.reads_files
def show(
    options: Any,
    data: flags.DataArgument,
    test: flags.Test = None,
    rows: Annotated[bool, typer.Option("--rows", help="Print every row.")] = False,
    seed: Annotated[int, typer.Option(help="The seed that picks an N-shot split's examples.")] = 0,
    as_json: flags.Json = False,
) -> None:
    """Show how data is read: its intents and their sizes, or every row.

    Example: intentbench show data/nlu.yml --rows
    """
    from intentbench.core.rows import by_intent
    from intentbench.engine.resolving import open_data
    from intentbench.metrics.coverage import Coverage
    from intentbench.metrics.intents import OUT_OF_SCOPE_NAME
    from intentbench.render.tables import render
    from intentbench.render.text import wrapped

    source = open_data(data, test, options)
    split = source.split(seed)
    if seed and not source.is_redrawn(seed):
        warn_if_given(f"on {data}: only an N-shot split depends on the seed", seed=seed)
    coverage = Coverage.of_split(split)
    groups = by_intent(split.train)
    utterances = sum(map(len, groups.values()))
    out_of_scope = len(split.train) - utterances
    parts = {"train": split.train, "test": split.test}
    skipped = list(map(str, source.unread))
    if as_json:
        document: dict[str, object] = {
            "intents": len(split.intents),
            "utterances": utterances,
            "out_of_scope": out_of_scope,
            "n_test": len(split.test),
            "n_leaked": len(coverage.leaked),
            "skipped": skipped,
            "descriptions": {each.intent: each.text for each in split.descriptions},
        }
        if split.novel:
            document |= {"novel": split.novel, "candidates": split.candidates}
            parts["supports"] = split.supports
        for name, part in parts.items() if rows else ():
            document[name] = [{"text": row.text, "intent": row.intent} for row in part]
        print_json(document)
        return
    say("\n".join(map(wrapped, [data, *coverage.lines()])) + "\n")
    if rows:
        # The file's full path is a heading, which leaves more width for the rows' text.
        files: dict[str, list[list[str]]] = {}
        described = [each.as_written for each in split.descriptions]
        for name, part in ({"descriptions": described} | parts).items():
            for row in part:
                cells = [row.intent or OUT_OF_SCOPE_NAME, row.text, PurePath(row.place).name]
                files.setdefault(f"{name}: {row.file}", []).append(cells)
        tables = (
            f"{wrapped(title)}\n{render(['intent', 'text', 'place'], listed)}"
            for title, listed in files.items()
        )
        say("\n\n".join(tables))
    else:
        sizes = [[intent, str(len(groups.get(intent, ())))] for intent in split.intents]
        say(render(["intent", "rows"], sizes))
    if skipped:
        names = ", ".join(skipped) if rows else listing(skipped)
        say("\n" + wrapped(f"Files that were skipped: {names}"))


@flags.reads_files
def convert(
    options: Any,
    data: flags.DataArgument,
    file: Annotated[
        Path | None, typer.Argument(metavar="[OUT]", help="A .yml, .csv or .jsonl file to write.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="The same as OUT.")] = None,
    to: flags.Format = None,
    overwrite: flags.Overwrite = False,
    as_json: flags.Json = False,
) -> None:
    """Write the utterances and intents as Rasa YAML, CSV or JSON Lines.

    Example: intentbench convert agent.zip nlu.yml
    """
    from intentbench.core.rows import RowCounts
    from intentbench.jobs import convert as api

    destination = file or out
    if destination is None or (file and out):
        raise InputError(f"Name one file to write, as in: intentbench convert {data} nlu.yml")
    rows = api.convert(data, destination, to, overwrite=overwrite, options=options)
    if as_json:
        print_json({"out": str(destination), "rows": len(rows)})
    else:
        say(f"Wrote {RowCounts.of(rows)} to {destination}")
