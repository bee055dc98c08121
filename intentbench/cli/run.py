"""The commands that score models: `run`, `score` and `report`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from intentbench.cli import options as flags
from intentbench.cli.output import (
    coverage_json,
    print_json,
    print_plan,
    row_json,
    say,
    warn,
    warn_if_all_is_idle,
    warn_if_given,
)
from intentbench.core.threshold import AUTO, check_budget

if TYPE_CHECKING:
    from intentbench.metrics.scores import Advice
    from intentbench.metrics.summary import Flip, Loss, Summary


@flags.reads_files
def run(
    options: Any,
    data: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[DATA]...",
            help="A file, folder or zip of labelled data, or a split's name; several may be "
            "given. By default, the bundled example.",
        ),
    ] = None,
    test: flags.Test = None,
    models: flags.Models = None,
    seeds: flags.Seeds = 1,
    folds: flags.Folds = None,
    threshold: flags.ThresholdOrAuto = None,
    perturb: Annotated[
        str | None,
        typer.Option(
            metavar="KIND",
            help="Change the test rows, and show the accuracy lost: typos, case, punctuation, "
            "fillers, numbers, or robustness for all five.",
        ),
    ] = None,
    traffic: flags.LogToLearn = None,
    settings: flags.Settings = None,
    save: Annotated[
        Path | None, typer.Option(help="Save the answers to this file, for `intentbench compare`.")
    ] = None,
    max_wrong: Annotated[
        float | None,
        typer.Option(
            help="Recommend the lowest threshold at which at most this share of the answers are "
            "wrong, such as 0.05."
        ),
    ] = None,
    cluster: flags.Cluster = None,
    overwrite: flags.Overwrite = False,
    no_cache: flags.NoCache = False,
    dry_run: flags.DryRun = False,
    everything: flags.EveryMetric = False,
    as_json: flags.Json = False,
) -> None:
    """Train models and score them. Data with no test set is cross-validated.

    Example: intentbench run banking77/5-shot --model fast --model tfidf --seeds 5
    """
    from intentbench.engine.experiment import on_cluster
    from intentbench.jobs.run import api, wording
    from intentbench.jobs.run.breakdown import seeds_text
    from intentbench.metrics.scores import DEFAULT_MAX_WRONG
    from intentbench.registry.models import DEFAULT_MODEL
    from intentbench.support.cache import reusing

    check_budget(max_wrong)
    what = {"test": test, "seeds": seeds, "folds": folds, "perturb": perturb, "options": options}
    what["traffic"] = traffic
    what["settings"] = flags.parse_settings(settings)
    what["threshold"] = given = flags.parse_threshold(threshold)
    warn_if_all_is_idle(everything, as_json)
    if dry_run:
        warn_if_given(
            "in a dry run, which trains and scores nothing",
            save=save,
            max_wrong=max_wrong,
            cluster=cluster,
            all=everything and not as_json,
        )
        with reusing(not no_cache):
            print_plan(api.plan(data or None, models or DEFAULT_MODEL, **what), as_json=as_json)
        return
    budget = DEFAULT_MAX_WRONG if max_wrong is None else max_wrong
    with reusing(not no_cache), on_cluster(cluster):
        results = api.run(
            data or None, models or DEFAULT_MODEL, save=save, overwrite=overwrite, **what
        )
        # Advice costs more training, so only JSON has it unasked, and only where that is quick.
        advice = {
            (each.data, each.model): api.recommend_threshold(each, budget)
            for each in results
            if max_wrong is not None or (as_json and api.is_quick_to_advise(each))
        }
    for each in results:
        _warn_if_threshold_is_idle(None if given == AUTO else given, each, each.model)
    if not as_json:
        is_own_test = not (test or folds or perturb or traffic or options.descriptions)
        say(wording.results_text(results, advice, everything=everything, published=is_own_test))
        return
    warn(filter(None, map(seeds_text, results.by_data.values())))
    print_json(
        {
            "results": [
                _summary_json(each, advice.get((each.data, each.model))) for each in results
            ],
            "leads": [asdict(each) | {"beyond_noise": each.beyond_noise} for each in results.leads],
            "means": [{"model": name, "metrics": each} for name, each in results.means.items()],
            "caveats": wording.caveats(results, advice),
        }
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
    from intentbench.jobs.run.api import summarise_predictions
    from intentbench.jobs.run.wording import scores_text
    from intentbench.splits.loading import warn_of_idle_options

    scored = summarise_predictions(file, threshold or 0.0, options)
    warn_of_idle_options(str(file), options, [str(file)])
    warn_if_given("on a table of predictions", language=options.language)
    _warn_if_threshold_is_idle(threshold, scored, str(file))
    warn_if_all_is_idle(everything, as_json)
    if as_json:
        counts = coverage_json(scored.coverage, scored.metrics)
        figures = {"metrics": scored.metrics, "intervals": scored.intervals}
        print_json(figures | {"rows": counts["rows"], "tested": counts["tested"]})
    else:
        say(scores_text(scored, everything=everything))


@flags.reads_files
def report(
    options: Any,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The page to write.")],
    data: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[DATA]...",
            help="Splits' names or paths. With none: the project's gates, or else the example.",
        ),
    ] = None,
    models: flags.Models = None,
    test: flags.Test = None,
    seeds: flags.Seeds = 1,
    folds: flags.Folds = None,
    threshold: flags.Threshold = None,
    perturb: Annotated[
        str | None,
        typer.Option(metavar="KIND", help="Score on test rows changed as `run --perturb` does."),
    ] = None,
    settings: flags.Settings = None,
    max_wrong: Annotated[
        float | None,
        typer.Option(help="Recommend thresholds for at most this share of wrong answers (0.05)."),
    ] = None,
    skip: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PART",
            help="Leave out audit, curves, papers, robustness or thresholds; may be repeated.",
        ),
    ] = None,
    papers: Annotated[
        bool, typer.Option("--papers", help="Add the papers' tables and figures, beside our own.")
    ] = False,
    figures: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write each figure as SVG, PNG and PDF.")
    ] = None,
    traffic: Annotated[
        Path | None,
        typer.Option(metavar="LOG", help="A log of users' messages to measure the bot on."),
    ] = None,
    labels: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A labelled sheet from `intentbench traffic`."),
    ] = None,
    cluster: flags.Cluster = None,
    overwrite: flags.Overwrite = False,
    no_cache: flags.NoCache = False,
    as_json: flags.Json = False,
) -> None:
    """Write one HTML page: each gate's verdict, which model to choose, and where it errs.

    Example: intentbench report data/ --model fast --model tfidf --out report.html
    """
    from intentbench.engine.experiment import on_cluster
    from intentbench.jobs.report.api import write_report
    from intentbench.metrics.scores import DEFAULT_MAX_WRONG
    from intentbench.support.cache import reusing

    with reusing(not no_cache), on_cluster(cluster):
        written = write_report(
            data or (),
            models or (),
            out=out,
            test=test,
            seeds=seeds,
            folds=folds,
            threshold=threshold,
            max_wrong=DEFAULT_MAX_WRONG if max_wrong is None else max_wrong,
            settings=flags.parse_settings(settings),
            skip=skip or (),
            figures=figures,
            traffic=traffic,
            labels=labels,
            options=options,
            perturb=perturb,
            papers=papers,
            overwrite=overwrite,
        )
    gates = {verdict.name: verdict.passed for verdict in written.verdicts}
    if as_json:
        files = {"out": str(out), "figures": list(map(str, written.figures))}
        print_json({**files, "gates": gates, "n_leaked": written.n_leaked})
        return
    for name, passed in gates.items():
        say(f'Gate "{name}" {"passed" if passed else "failed"}.')
    exported = f" and {len(written.figures)} files in {figures}" if figures else ""
    say(f"Wrote {out}{exported}")


def _warn_if_threshold_is_idle(threshold: float | None, summary: "Summary", of: str) -> None:
    answers = summary.evaluation.trials[0].answers
    if threshold and {each.confidence for each in answers if each.predicted is not None} == {1}:
        warn_if_given(f"on {of}, whose every confidence is 1", threshold=threshold)


def _summary_json(summary: "Summary", advice: "Advice | None") -> dict[str, object]:
    trial = summary.evaluation.trials[0]
    figures = {k: v for k, v in vars(summary).items() if k not in {"evaluation", "coverage"}}
    figures["robustness"] = {kind: _loss_json(loss) for kind, loss in summary.robustness.items()}
    figures["perturbation"] = summary.evaluation.perturbation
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


def _loss_json(loss: "Loss") -> dict[str, object]:
    flips = {"broken": loss.broken, "mended": loss.mended}
    return vars(loss) | {name: list(map(_flip_json, each)) for name, each in flips.items()}


def _flip_json(flip: "Flip") -> dict[str, object]:
    return row_json(flip.before.row) | {
        "perturbed": flip.after.row.text,
        "predicted_before": flip.before.predicted,
        "predicted": flip.after.predicted,
    }
