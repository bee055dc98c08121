"""Our metrics against the threshold sweeps that HINT3's authors published."""

import csv

import pytest

from intentbench.data.datasets import fetch
from intentbench.engine.experiment import Experiment
from intentbench.metrics.scores import SWEEP, score
from intentbench.plugin.cases import case_marks
from intentbench.registry.loading import bundled_registry

REGISTRY = bundled_registry()
THEIR_NAMES = {"in_scope_accuracy": "Inscope Accuracy", "oos_recall": "OOS Recall", "mcc": "MCC"}

pytestmark = case_marks()


@pytest.mark.parametrize(
    ("model", "split", "predictions"),
    [
        pytest.param(name, split, file, id=f"{name}-{split}")
        for name, entry in REGISTRY.models.items()
        if name.startswith("recorded-")
        for split, file in entry.settings["files"].items()
    ],
)
def test_threshold_sweep(model, split, predictions):
    [trial] = Experiment.named(REGISTRY, split, model).run().trials
    published = fetch(REGISTRY.repositories["hint3"], predictions.replace("preds/", "results/"))
    sweep = list(csv.DictReader(published.read_text(encoding="utf-8").splitlines()))

    assert [float(line["Threshold"]) for line in sweep] == pytest.approx(SWEEP)
    for threshold, line in zip(SWEEP, sweep, strict=True):
        ours = score(trial.answers, threshold)
        theirs = {metric: float(line[column]) for metric, column in THEIR_NAMES.items()}
        assert {metric: ours[metric] for metric in theirs} == pytest.approx(theirs, abs=1e-9)
