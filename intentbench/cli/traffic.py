"""The commands on a log of users' messages: `traffic` and `discover`."""

from dataclasses import asdict
from datetime import date
from pathlib import Path
from typing import Annotated, Any

import typer

from intentbench.cli import options as flags
from intentbench.cli.output import print_json, say, warn_if_all_is_idle, warn_if_given

LogArgument = Annotated[
    Path,
    typer.Argument(metavar="LOG", help="Users' messages: a .txt file, a table, or a vendor's log."),
]


@flags.reads_files
def traffic(
    options: Any,
    log: LogArgument,
    bot: Annotated[
        str, typer.Option(metavar="DATA", help="The bot's training data: a path or a split's name.")
    ],
    model: flags.Model = "fast",
    threshold: flags.Threshold = None,
    sample: Annotated[
        int | None,
        typer.Option(metavar="N", help="Write N messages to --out, as a sheet for you to label."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The CSV sheet to write.")
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(
            help="The seed of the random sample. Default: that of the --labels sheet, or 0."
        ),
    ] = None,
    for_training: Annotated[
        bool,
        typer.Option(
            "--for-training",
            help="Sample the messages most worth training on, not random ones.",
        ),
    ] = False,
    labels: flags.Labels = None,
    max_wrong: Annotated[
        float | None,
        typer.Option(help="The share of answers that may be wrong. Default: 0.05."),
    ] = None,
    overwrite: flags.Overwrite = False,
    settings: flags.Settings = None,
    no_cache: flags.NoCache = False,
    everything: flags.Everything = False,
    as_json: flags.Json = False,
) -> None:
    """Measure a bot on a log of its users' messages, and find a threshold that suits them.

    Example: intentbench traffic log.csv --bot data/ --sample 200 --out sheet.csv
    """
    from intentbench.jobs.traffic import api
    from intentbench.jobs.traffic.wording import traffic_text
    from intentbench.support.cache import reusing

    if sample is None or for_training:
        warn_if_given("unless --sample draws a random sheet", seed=seed)
    with reusing(not no_cache):
        found = api.traffic(
            log,
            bot,
            sample=sample,
            out=out,
            seed=seed,
            labels=labels,
            max_wrong=max_wrong,
            for_training=for_training,
            overwrite=overwrite,
            model=model,
            threshold=threshold,
            settings=flags.parse_settings(settings),
            options=options,
        )
    warn_if_all_is_idle(everything, as_json)
    if as_json:
        print_json(asdict(found, dict_factory=_json_object))
    else:
        say(traffic_text(found, for_training=for_training, everything=everything))


def _json_object(fields: list[tuple[str, object]]) -> dict[str, object]:
    return {key: str(value) if isinstance(value, Path | date) else value for key, value in fields}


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
    to: flags.Format = None,
    overwrite: flags.Overwrite = False,
    settings: flags.Settings = None,
    no_cache: flags.NoCache = False,
    everything: flags.Everything = False,
    as_json: flags.Json = False,
) -> None:
    """Search a log for intents that a bot lacks, or draft a bot from the log alone.

    Example: intentbench discover log.csv --bot data/
    """
    from intentbench.jobs.discover import api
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
    warn_if_all_is_idle(everything, as_json)
    if as_json:
        print_json(asdict(found) | {"out": found.out and str(found.out)})
    else:
        say(api.discovery_text(found, everything=everything))
