"""`intentbench traffic`."""

from dataclasses import asdict
from datetime import date
from pathlib import Path
from typing import Annotated, Any

import typer

from intentbench.cli import options as flags
from intentbench.cli.output import print_json, say, warn_if_given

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
    labels: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="The sheet from --sample, once labelled, as CSV or xlsx."
        ),
    ] = None,
    max_wrong: Annotated[
        float | None,
        typer.Option(help="The share of answers that may be wrong. Default: 0.05."),
    ] = None,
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
            model=model,
            threshold=threshold,
            settings=flags.parse_settings(settings),
            options=options,
        )
    if as_json:
        warn_if_given("with --json, which always lists everything", all=everything)
        print_json(asdict(found, dict_factory=_json_object))
    else:
        say(traffic_text(found, for_training=for_training, everything=everything))


def _json_object(fields: list[tuple[str, object]]) -> dict[str, object]:
    return {key: str(value) if isinstance(value, Path | date) else value for key, value in fields}
