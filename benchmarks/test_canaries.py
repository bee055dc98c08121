"""Every run that ships with the package was made by code and splits that behave as today's do."""

import pytest

from intentbench.core.errors import counted
from intentbench.core.verdict import Verdict
from intentbench.engine.recorded_runs import RecordedRun, Recordings
from intentbench.jobs.papers.verdicts import unless_stale
from intentbench.plugin.cases import case_marks
from intentbench.registry.loading import bundled
from intentbench.splits.loading import Data

RESULTS = bundled("benchmarks") / "results"
FOLDERS = sorted(each for each in RESULTS.iterdir() if each.is_dir())
DATASETS = sorted({file.name.partition(".")[0] for file in RESULTS.glob("*/*.json")})


@pytest.mark.parametrize(
    "folder", [pytest.param(each, id=each.name, marks=case_marks()) for each in FOLDERS]
)
def test_canary(folder, bench):
    """A run that holds no canary cannot be checked, so it is an expected failure."""
    model, registry = folder.name, bench.registry
    runs = [RecordedRun.read(file) for file in folder.glob("*.json")]
    recordings = [Recordings(registry, model, registry.split_name(run.split)) for run in runs]
    advice = f"Record them again with: python scripts/record_runs.py {model}"
    figures = counted(len(runs), "run"), "unmoved"

    if not all(run in each.evidence for run, each in zip(runs, recordings, strict=True)):
        message = f"The settings of {model} have changed since its runs were recorded. {advice}"
        verdict = Verdict(False, message, *figures, "stale")
    elif all(run.canary for run in runs):
        verdict = unless_stale(Verdict(True, "", *figures, "canary unmoved"), recordings)
    else:
        message = f"Some runs of {model} hold no canary. {advice}"
        verdict = unless_stale(
            Verdict(False, message, *figures, "unchecked", known_miss=True), recordings
        )
    bench.conclude(f"canary {model}", verdict)


@pytest.mark.filterwarnings("ignore::intentbench.core.errors.DataWarning")
@pytest.mark.parametrize("dataset", [pytest.param(each, marks=case_marks()) for each in DATASETS])
def test_recorded_rows(dataset, bench):
    """A cell is scored from its run alone, so this is what ties the run to its split."""
    runs = {file: RecordedRun.read(file) for file in sorted(RESULTS.glob(f"*/{dataset}.*.json"))}
    data = {run.split: Data(bench.registry, run.split) for run in runs.values()}

    stale = [
        f"{file} has other rows than {run.split}. Undo the change, or record the run again."
        for file, run in runs.items()
        if not run.has_labels_of(data[run.split].split(run.provenance.seed))
    ]

    figures = f"{len(runs) - len(stale)} match", counted(len(runs), "run"), "stale" if stale else ""
    bench.conclude(f"recorded rows {dataset}", Verdict(not stale, "\n".join(stale), *figures))
