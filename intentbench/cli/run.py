"""`intentbench run`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from intentbench.cli import options as flags
from intentbench.cli.output import (
    coverage_json,
    print_json,
    row_json,
    say,
    warn,
    warn_if_given,
    warn_if_threshold_is_idle,
)

if TYPE_CHECKING:
    from intentbench.engine.tasks import PlannedTraining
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
    threshold: flags.Threshold = None,
    perturb: Annotated[
        str | None,
        typer.Option(
            metavar="KIND",
            help="Change the test rows, and show the accuracy lost: typos, case, punctuation, "
            "fillers, numbers, or robustness for all five.",
        ),
    ] = None,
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
    no_cache: flags.NoCache = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List what would be trained, and train nothing.")
    ] = False,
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

    api.check_budget(max_wrong)
    overrides = flags.parse_settings(settings)
    what = {"test": test, "seeds": seeds, "folds": folds, "settings": overrides, "options": options}
    what["perturb"] = perturb
    if as_json:
        warn_if_given("with --json, which always gives everything", all=everything)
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
            _print_plan(api.plan(data or None, models or DEFAULT_MODEL, **what), as_json=as_json)
        return
    budget = DEFAULT_MAX_WRONG if max_wrong is None else max_wrong
    with reusing(not no_cache), on_cluster(cluster):
        results = api.run(
            data or None, models or DEFAULT_MODEL, threshold=threshold, save=save, **what
        )
        # With a test set, advice costs more training, so it is given only on request.
        advice = {
            (each.data, each.model): api.recommend_threshold(each, budget)
            for each in results
            if api.comes_free(each) or max_wrong is not None
        }
    for each in results:
        warn_if_threshold_is_idle(threshold, each.evaluation.trials[0].answers, each.model)
    if not as_json:
        is_own_test = not (test or folds or perturb)
        say(wording.results_text(results, advice, everything=everything, published=is_own_test))
        return
    warn(filter(None, map(seeds_text, results.by_data.values())))
    print_json(
        {
            "results": [_as_json(each, advice.get((each.data, each.model))) for each in results],
            "leads": [asdict(each) | {"beyond_noise": each.beyond_noise} for each in results.leads],
            "means": [{"model": name, "metrics": each} for name, each in results.means.items()],
            "caveats": wording.caveats(results, advice),
        }
    )


def _print_plan(trainings: "list[PlannedTraining]", *, as_json: bool) -> None:
    from intentbench.render.wording import plan_text

    if as_json:
        print_json({"trainings": list(map(asdict, trainings))})
    else:
        say(plan_text(trainings))


def _as_json(summary: "Summary", advice: "Advice | None") -> dict[str, object]:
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
