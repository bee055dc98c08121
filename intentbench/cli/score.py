"""`intentbench score`, which trains nothing."""

from pathlib import Path
from typing import Annotated, Any

import typer

from intentbench.cli import options as flags
from intentbench.cli.output import (
    coverage_json,
    print_json,
    say,
    warn_if_given,
    warn_if_threshold_is_idle,
)


@flags.reads_files
def score(
    options: Any,
    file: Annotated[
        Path,
        typer.Argument(help="A table with the columns text, intent, predicted and confidence."),
    ],
    threshold: flags.Threshold = None,
    everything: flags.EveryMetric = False,
    as_json: flags.Json = False,
) -> None:
    """Score predictions that were made elsewhere, such as by a vendor's bot.

    Example: intentbench score predictions.csv --threshold 0.3
    """
    from intentbench.core.threshold import check_threshold
    from intentbench.data.formats.predictions import read_predictions
    from intentbench.jobs.run.wording import scores_text
    from intentbench.metrics import scores
    from intentbench.metrics.coverage import Coverage
    from intentbench.metrics.scores import intervals
    from intentbench.splits.loading import warn_of_idle_options

    check_threshold(threshold)
    answers = read_predictions(file, options)
    warn_of_idle_options(str(file), options, [str(file)])
    warn_if_given("on a table of predictions", language=options.language)
    warn_if_threshold_is_idle(threshold, answers, str(file))
    if not as_json:
        say(scores_text(str(file), answers, threshold or 0.0, everything=everything))
        return
    warn_if_given("with --json, which always gives everything", all=everything)
    metrics = scores.score(answers, threshold or 0.0)
    counts = coverage_json(Coverage.of_answers(answers), metrics)
    print_json(
        {
            "metrics": metrics,
            "intervals": intervals(answers, metrics),
            "rows": counts["rows"],
            "tested": counts["tested"],
        }
    )
