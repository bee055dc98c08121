"""`intentbench run`."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from intentbench.cli import options as flags
from intentbench.cli.output import (
    coverage_json,
    duration,
    percent,
    print_json,
    row_json,
    say,
    warn,
    warn_if_given,
    warn_if_threshold_is_idle,
)

if TYPE_CHECKING:
    from intentbench.engine.planning import PlannedTraining
    from intentbench.metrics.summary import Summary
    from intentbench.metrics.thresholds import Advice


@flags.reads_files
def run(
    options: Any,
    data: Annotated[
        str | None,
        typer.Argument(
            metavar="[DATA]", help="A split's name, or a file, folder or zip; else the example."
        ),
    ] = None,
    test: flags.Test = None,
    models: flags.Models = None,
    seeds: flags.Seeds = 1,
    folds: flags.Folds = None,
    threshold: flags.Threshold = None,
    settings: flags.Settings = None,
    save: Annotated[Path | None, typer.Option(help="Keep the answers for `compare`.")] = None,
    max_wrong: Annotated[
        float | None,
        typer.Option(help="Recommend a threshold for this share of wrong answers, such as 0.05."),
    ] = None,
    cluster: flags.Cluster = None,
    no_cache: flags.NoCache = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List what would be trained, and train nothing.")
    ] = False,
    everything: flags.Everything = False,
    as_json: flags.Json = False,
) -> None:
    """Train and score. A path without --test is cross-validated.

    Example: intentbench run banking77/5-shot --model fast --model tfidf --seeds 5
    """
    from intentbench.engine.dispatch import on_cluster
    from intentbench.jobs.run import api, thresholds
    from intentbench.jobs.run.breakdown import seeds_text
    from intentbench.metrics.thresholds import DEFAULT_MAX_WRONG
    from intentbench.registry.models import DEFAULT_MODEL
    from intentbench.support.cache import reusing

    thresholds.check_budget(max_wrong)
    overrides = flags.parse_settings(settings)
    what = {"test": test, "seeds": seeds, "folds": folds, "settings": overrides, "options": options}
    if as_json:
        warn_if_given("with --json, which cuts no list short", all=everything)
    if dry_run:
        warn_if_given(
            "in a dry run, which trains and scores nothing",
            save=save,
            threshold=threshold,
            max_wrong=max_wrong,
            cluster=cluster,
            all=everything and not as_json,
        )
        with reusing(not no_cache):
            _print_plan(api.plan(data, models or DEFAULT_MODEL, **what), as_json=as_json)
        return
    budget = DEFAULT_MAX_WRONG if max_wrong is None else max_wrong
    with reusing(not no_cache), on_cluster(cluster):
        summaries = api.run(data, models or DEFAULT_MODEL, threshold=threshold, save=save, **what)
        # With a test set, advice costs more training, so it is given only on request.
        advice = [
            thresholds.recommend_threshold(each, budget)
            if each.folds or max_wrong is not None
            else None
            for each in summaries
        ]
    for each in summaries:
        warn_if_threshold_is_idle(threshold, each.evaluation.trials[0].answers, each.model)
    if as_json:
        if note := seeds_text(summaries):
            warn([note])
        print_json({"results": list(map(_as_json, summaries, advice))})
        return
    say(_comparison(summaries))
    if not test and not folds:
        for line in _published(summaries[0].data):
            say(line)
    for section in _breakdown(summaries, advice, everything=everything):
        say(f"\n{section}")


def _print_plan(trainings: "list[PlannedTraining]", *, as_json: bool) -> None:
    from intentbench.jobs.run.plans import plan_text

    if as_json:
        print_json({"trainings": list(map(asdict, trainings))})
    else:
        say(plan_text(trainings))


def _as_json(summary: "Summary", advice: "Advice | None") -> dict[str, object]:
    trial = summary.evaluation.trials[0]
    figures = {k: v for k, v in vars(summary).items() if k not in {"evaluation", "coverage"}}
    return {
        **figures,
        **coverage_json(summary.coverage, summary.metrics),
        "seeds_change_nothing": summary.seeds_change_nothing,
        "intervals": summary.intervals,
        "intents": list(map(asdict, summary.intents)),
        "confusions": [
            {
                "intent": pair.intent,
                "predicted": pair.predicted,
                "count": len(pair.answers),
                "utterances": [row_json(each.row) for each in pair.answers],
            }
            for pair in summary.confusions
        ],
        "advice": advice and asdict(advice),
        "not_evaluated": [{"text": row.text, "intent": row.intent} for row in trial.not_evaluated],
        "provenance": trial.provenance.model_dump(mode="json"),
    }


def _comparison(summaries: "list[Summary]") -> str:
    """Models go across and metrics down, which fits a terminal."""
    from intentbench.jobs.run.breakdown import seeds_text
    from intentbench.render.tables import render
    from intentbench.render.wrapping import wrapped

    first = summaries[0]
    method = f"{first.folds}-fold cross-validation, " if first.folds else ""
    method += f"{first.seeds} seeds, " if first.seeds > 1 else ""
    heading = [f"{first.data}: {method}threshold {first.threshold:g}", *first.coverage.lines()]
    intervals = [each.intervals for each in summaries]
    rows = []
    for metric in first.metrics:
        if any(each.metrics[metric] is not None for each in summaries):
            figures = [_figure(each, metric) for each in summaries]
            rows.append([metric, *figures, first.coverage.rows_text(metric)])
        if metric in intervals[0]:
            ranges = ("-".join(map(percent, each[metric])) for each in intervals)
            rows.append([f"{metric}, 95% CI", *ranges, ""])
    rows += [
        ["training time", *(duration(each.fit_seconds) for each in summaries), ""],
        ["latency, median", *(duration(each.latency_median_seconds) for each in summaries), ""],
        [
            "latency, 95th percentile",
            *(duration(each.latency_p95_seconds) for each in summaries),
            "",
        ],
    ]
    headers = ["", *(each.model + (" (cached)" if each.cached else "") for each in summaries)]
    table = render([*headers, "on"], rows)
    blocks = ["\n".join(map(wrapped, heading)), table, wrapped(seeds_text(summaries))]
    return "\n\n".join(filter(None, blocks))


def _figure(summary: "Summary", metric: str) -> str:
    spread = None if summary.seeds_change_nothing else summary.spread[metric]
    return percent(summary.metrics[metric], spread)


def _breakdown(
    summaries: "list[Summary]", advice: "list[Advice | None]", *, everything: bool
) -> Iterator[str]:
    """A comparison of models stays one table, unless everything is asked for."""
    from intentbench.jobs.run.breakdown import advice_text, confusions_text, intents_text
    from intentbench.render.wrapping import wrapped

    for summary in summaries if everything or len(summaries) == 1 else ():
        if len(summaries) > 1 or summary.seeds > 1:
            yield f"{summary.model}, first seed:"
        if intents := summary.intents:
            yield intents_text(intents, everything=everything)
        if confusions := summary.confusions:
            yield confusions_text(confusions, everything=everything)
    if rows := summaries[0].evaluation.trials[0].not_evaluated:
        yield "Trained on but not evaluated\n\n" + "\n".join(
            wrapped(f'{row.intent}: "{row.text}" {row.place}') for row in rows
        )
    for summary, each in zip(summaries, advice, strict=True):
        if each:
            yield advice_text(summary.model, each)


def _published(data: str) -> list[str]:
    from intentbench.jobs.run.published import published_on
    from intentbench.render.wrapping import wrapped

    return [
        "\n"
        + wrapped(f"{each.source} (threshold: {each.threshold}):")
        + "\n  "
        + ", ".join(f"{metric} {percent(figure)}" for metric, figure in each.scores.items())
        for each in published_on(data)
    ]
