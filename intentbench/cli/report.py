"""The command `intentbench report`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from intentbench.cli import options as flags
from intentbench.cli.output import print_json, say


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
