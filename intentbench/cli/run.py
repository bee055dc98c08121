"""`intentbench run`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from intentbench.cli import options as flags
from intentbench.cli.output import duration, percent, print_json

if TYPE_CHECKING:
    from intentbench.metrics.summary import Summary


@flags.reads_files
def run(
    options: Any,
    data: flags.DataArgument = "example",
    test: flags.Test = None,
    models: flags.Models = None,
    seeds: flags.Seeds = 1,
    folds: flags.Folds = None,
    threshold: flags.Threshold = None,
    settings: flags.Settings = None,
    save: Annotated[Path | None, typer.Option(help="Keep the answers for `compare`.")] = None,
    as_json: flags.Json = False,
) -> None:
    """Train and score. A path without --test is cross-validated.

    Example: intentbench run banking77/5-shot --model fast --model tfidf --seeds 5
    """
    from intentbench.api import runs
    from intentbench.registry.models import DEFAULT_MODEL

    summaries = runs.run(
        data,
        models or DEFAULT_MODEL,
        test=test,
        seeds=seeds,
        folds=folds,
        threshold=threshold,
        settings=flags.parse_settings(settings),
        save=save,
        options=options,
    )
    if as_json:
        print_json({"results": [_as_json(summary) for summary in summaries]})
        return
    typer.echo(_comparison(summaries))
    if not test and not folds:
        for line in _published(data):
            typer.echo(line)


def _as_json(summary: "Summary") -> dict[str, object]:
    trial = summary.evaluation.trials[0]
    return {name: value for name, value in vars(summary).items() if name != "evaluation"} | {
        "not_evaluated": [{"text": row.text, "intent": row.intent} for row in trial.not_evaluated],
        "provenance": trial.provenance.model_dump(mode="json"),
    }


def _comparison(summaries: "list[Summary]") -> str:
    """Models go across and metrics down, which fits a terminal."""
    from intentbench.tables.rendering import render

    first = summaries[0]
    method = f"{first.folds}-fold cross-validation, " if first.folds else ""
    method += f"{first.seeds} seeds, " if first.seeds > 1 else ""
    heading = (
        f"{first.data}: {first.n_train:,} training rows, {first.n_test:,} test rows, "
        f"{method}threshold {first.threshold:g}"
    )
    rows = [
        [metric, *(percent(each.metrics[metric], each.spread[metric]) for each in summaries)]
        for metric in first.metrics
        if any(each.metrics[metric] is not None for each in summaries)
    ]
    rows += [
        ["training time", *(duration(each.fit_seconds) for each in summaries)],
        ["latency, median", *(duration(each.latency_median_seconds) for each in summaries)],
        ["latency, 95th percentile", *(duration(each.latency_p95_seconds) for each in summaries)],
    ]
    headers = ["", *(each.model + (" (cached)" if each.cached else "") for each in summaries)]
    return f"{heading}\n\n{render(headers, rows)}"


def _published(data: str) -> list[str]:
    from intentbench.api.listing import published_on

    return [
        f"\n{each.source} (threshold: {each.threshold}):\n  "
        + ", ".join(f"{metric} {percent(figure)}" for metric, figure in each.scores.items())
        for each in published_on(data)
    ]
