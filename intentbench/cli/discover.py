"""`intentbench discover`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from intentbench.cli import options as flags
from intentbench.cli.output import print_json, say, warn_if_given
from intentbench.cli.traffic import LogArgument


@flags.reads_files
def discover(
    options: Any,
    log: LogArgument,
    bot: Annotated[
        str | None,
        typer.Option(
            metavar="DATA", help="The bot's training data. Without it, a new bot is drafted."
        ),
    ] = None,
    model: flags.Model = "fast",
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the proposals to a .yml, .csv or .jsonl file."),
    ] = None,
    choose: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PROPOSALS", help="Write only these proposals, by number or name, as in 1,3."
        ),
    ] = None,
    to: Annotated[
        str | None,
        typer.Option(
            help="The format to write: rasa-yaml, csv or jsonl. Default: by FILE's suffix."
        ),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace FILE if it exists.")
    ] = False,
    settings: flags.Settings = None,
    no_cache: flags.NoCache = False,
    everything: flags.Everything = False,
    as_json: flags.Json = False,
) -> None:
    """Search a log for intents that a bot lacks, or draft a bot from the log alone.

    Example: intentbench discover log.csv --bot data/
    """
    from intentbench.jobs.discover import api
    from intentbench.jobs.discover.api import discovery_text
    from intentbench.support.cache import reusing

    with reusing(not no_cache):
        found = api.discover(
            log,
            bot,
            out=out,
            choose=choose or (),
            to=to,
            overwrite=overwrite,
            model=model,
            settings=flags.parse_settings(settings),
            options=options,
        )
    if out and not found.out:
        warn_if_given("when there is no proposal to write", out=out)
    if as_json:
        warn_if_given("with --json, which always lists everything", all=everything)
        print_json(asdict(found) | {"out": found.out and str(found.out)})
    else:
        say(discovery_text(found, everything=everything))
