"""The default models' targets that are more than one metric's mean."""

from dataclasses import replace
from pathlib import Path
from statistics import fmean

import pytest

import intentbench
from intentbench.engine.experiment import Experiment
from intentbench.jobs.papers.cells import PrintedTable
from intentbench.metrics.scores import score
from intentbench.plugin.cases import target_case
from intentbench.plugin.work import Work
from intentbench.registry.loading import bundled_registry

REGISTRY = bundled_registry()
RUSSIAN_BOT = Path(__file__).parents[2] / "shared/formats/csv/hwu-20-ru-train.csv"
# The most in-scope accuracy that a threshold may cost on the validation rows.
ACCURACY_TO_SPEND = 0.01
MISTYPED = [
    *(f"{bot}/full/typos" for bot in ("sofmattress", "curekart", "powerplay11")),
    *(f"{dataset}/10-shot/typos" for dataset in ("banking77", "hwu64")),
]
TABLE = PrintedTable(REGISTRY, "kumar2022/1")
NLI_FSL = {
    str(TABLE.split(cell)): cell.printed
    for cell in TABLE.cells
    if cell.system == "nli-fsl" and not TABLE.parts(cell)
}


@pytest.mark.parametrize(
    ("name", "model"),
    [
        target_case(
            REGISTRY,
            f"{model}-ahead-of-nli-fsl",
            model,
            work=[Work(REGISTRY, model, split) for split in NLI_FSL],
        )
        for model in ("fast", "best")
    ],
)
def test_cells_ahead_of_nli_fsl(name, model, bench):
    ahead = 0
    for split, printed in NLI_FSL.items():
        ours = 100 * intentbench.run(split, model)[0].metrics["macro_f1"]
        print(f"{split}: {ours:.2f} against {printed}")
        ahead += ours > printed

    bench.target(name, ahead)


@pytest.mark.parametrize(
    ("name", "metric"),
    [
        target_case(
            REGISTRY,
            f"fast-clinc150-thresholded-{metric}",
            metric,
            work=[Work(REGISTRY, "fast", "clinc150")],
        )
        for metric in ("in_scope_accuracy", "oos_recall")
    ],
)
def test_a_threshold_chosen_on_validation_rows(name, metric, bench):
    split = intentbench.load_split("clinc150")
    validated = Experiment(replace(split, test=split.validation), "fast", REGISTRY.model("fast"))
    held = validated.run().trials[0].answers
    least = score(held)["accuracy"] - ACCURACY_TO_SPEND
    thresholds = [hundredths / 100 for hundredths in range(100)]
    threshold = max(each for each in thresholds if score(held, each)["in_scope_accuracy"] >= least)

    print(f"Threshold: {threshold}")
    bench.target(name, intentbench.run("clinc150", "fast", threshold=threshold)[0].metrics[metric])


@pytest.mark.parametrize(
    "name",
    [target_case(REGISTRY, "fast-typos", work=[Work(REGISTRY, "fast", each) for each in MISTYPED])],
)
def test_points_lost_to_typos(name, bench):
    results = [intentbench.run(split, "fast")[0] for split in MISTYPED]
    lost = [100 * each.robustness["typos"].accuracy_lost for each in results]

    print(dict(zip(MISTYPED, lost, strict=True)))
    bench.target(name, fmean(lost))


@pytest.mark.parametrize(
    "name", [target_case(REGISTRY, f"fast-multilingual-russian{kind}") for kind in ("", "-floor")]
)
def test_a_russian_bot_with_five_examples_of_twenty_intents(name, bench):
    if not RUSSIAN_BOT.is_file():
        pytest.skip("the samples in ../shared are absent")

    [summary] = intentbench.run(RUSSIAN_BOT, "fast-multilingual", seeds=5)

    bench.target(name, summary.metrics["accuracy"])
