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
from intentbench.render.figures import percent


@flags.reads_files
def score(
    options: Any,
    file: Annotated[Path, typer.Argument(help="Columns: text, intent, predicted, confidence.")],
    threshold: flags.Threshold = None,
    as_json: flags.Json = False,
) -> None:
    """Score any system's predictions.

    Example: intentbench score predictions.csv --threshold 0.3
    """
    from intentbench.core.threshold import check_threshold
    from intentbench.data.formats.predictions import read_predictions
    from intentbench.metrics import scores
    from intentbench.metrics.coverage import Coverage
    from intentbench.render.tables import render
    from intentbench.render.wrapping import wrapped
    from intentbench.splits.idle_options import warn_of_idle_options

    check_threshold(threshold)
    answers = read_predictions(file, options)
    warn_of_idle_options(str(file), options, [str(file)])
    warn_if_given("on predictions, which state no language", language=options.language)
    warn_if_threshold_is_idle(threshold, answers, str(file))
    metrics, coverage = scores.score(answers, threshold or 0.0), Coverage.of_answers(answers)
    if as_json:
        counts = coverage_json(coverage, metrics)
        print_json({"metrics": metrics, "rows": counts["rows"], "tested": counts["tested"]})
    else:
        rows = [[name, percent(each), coverage.rows_text(name)] for name, each in metrics.items()]
        say(wrapped(f"{file}: {coverage.tested}") + "\n")
        say(render(["metric", "percent", "on"], rows))
