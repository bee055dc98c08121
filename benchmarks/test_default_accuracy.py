"""The default models' targets that are more than one metric's mean."""

from dataclasses import replace
from pathlib import Path
from statistics import fmean

import pytest

import intentbench
from intentbench.core.threshold import answer_at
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
HINT3 = ["sofmattress", "curekart", "powerplay11"]
LANGUAGES = [
    f"{dataset}/10-shot"
    for dataset in ("xsid-de", "xsid-zh", "xsid-tr", "arbanking77", "injongo-swa", "injongo-amh")
]
MISTYPED = [
    *(f"{bot}/full/typos" for bot in HINT3),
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


def case(name, splits, *arguments):
    work = [Work(REGISTRY, "fast", each) for each in splits]
    return target_case(REGISTRY, name, *arguments, work=work)


def share_right(answers, threshold):
    return fmean(answer_at(a.predicted, a.confidence, threshold) == a.row.intent for a in answers)


@pytest.mark.parametrize(
    ("name", "in_scope_only"),
    [case("fast-live-right", HINT3, False), case("fast-live-in-scope", HINT3, True)],
)
def test_live_messages_at_the_threshold_that_train_chooses(name, in_scope_only, bench):
    shares = []
    for run in intentbench.run(HINT3, "fast", threshold="auto"):
        answers = [a for a in run.evaluation.trials[0].answers if a.row.intent or not in_scope_only]
        shares.append(share_right(answers, run.threshold))
        print(f"{run.data}: {shares[-1]:.4f} at {run.threshold}")

    bench.target(name, fmean(shares))


@pytest.mark.parametrize(
    ("name", "split"),
    [
        case(f"fast-threshold-cost-{dataset}", [f"{dataset}/10-shot"], f"{dataset}/10-shot")
        for dataset in ("clinc150", "banking77")
    ],
)
def test_points_that_the_threshold_costs_with_no_out_of_scope_examples(name, split, bench):
    rows = intentbench.load_split(split)
    rows = replace(rows, train=[row for row in rows.train if row.intent])
    run = Experiment(rows, "fast", REGISTRY.model("fast"), threshold="auto", timed=False).run()
    scores = score(run.trials[0].answers, run.threshold)

    print(f"Threshold: {run.threshold}")
    bench.target(name, 100 * (scores["accuracy"] - scores["in_scope_accuracy"]))


@pytest.mark.parametrize("name", [case("fast-advice-on-live-messages", HINT3)])
def test_wrong_answers_at_the_threshold_advised_for_5_percent(name, bench):
    wrong = []
    for run in intentbench.run(HINT3, "fast"):
        advice = intentbench.recommend_threshold(run, 0.05)
        print(f"{run.data}: {advice.recommended}, on live messages {advice.on_test}")
        # Where no threshold is advised, no promise is made.
        wrong += [advice.on_test.wrong or 0] if advice.on_test else []

    bench.target(name, max(wrong))


@pytest.mark.parametrize("name", [case("fast-languages-behind-tfidf", LANGUAGES)])
def test_points_behind_tfidf_in_the_worst_language(name, bench):
    behind = []
    for data, runs in intentbench.run(LANGUAGES, ["fast", "tfidf"]).by_data.items():
        fast, tfidf = (each.metrics["accuracy"] for each in runs)
        print(f"{data}: fast {fast:.4f}, tfidf {tfidf:.4f}")
        behind.append(100 * (tfidf - fast))

    bench.target(name, max(behind))


@pytest.mark.parametrize(
    "name",
    [target_case(REGISTRY, "fast-typos", work=[Work(REGISTRY, "fast", each) for each in MISTYPED])],
)
def test_points_lost_to_typos(name, bench):
    results = [intentbench.run(split, "fast")[0] for split in MISTYPED]
    lost = [100 * each.robustness["typos"].accuracy_lost for each in results]

    print(dict(zip(MISTYPED, lost, strict=True)))
    bench.target(name, fmean(lost))


@pytest.mark.parametrize("name", [target_case(REGISTRY, "fast-multilingual-russian")])
def test_a_russian_bot_with_five_examples_of_twenty_intents(name, bench):
    if not RUSSIAN_BOT.is_file():
        pytest.skip("the samples in ../shared are absent")

    [summary] = intentbench.run(RUSSIAN_BOT, "fast-multilingual", seeds=5)

    bench.target(name, summary.metrics["accuracy"])
