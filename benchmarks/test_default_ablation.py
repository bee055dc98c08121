"""What each part of `fast` earns, on rows held out of the training parts. No test row is scored."""

from dataclasses import replace
from statistics import fmean

import pytest

from intentbench.core.rows import by_intent
from intentbench.engine.experiment import Experiment
from intentbench.metrics.scores import score
from intentbench.plugin.cases import target_case
from intentbench.registry.loading import bundled_registry
from intentbench.splits.folds import assign_folds
from intentbench.splits.loading import Data
from intentbench.splits.named import draw
from intentbench.splits.split import Split

REGISTRY = bundled_registry()
HINT3 = ("sofmattress", "curekart", "powerplay11")
PARTS = {
    "middle-layer": {"middle_layer_weight": 0},
    "wording": {"wording_weight": 0},
    "names": {"use_names": False},
    "prototypes": {"use_prototypes": False},
    "scarcity": {"offset_scarcity": False},
}

pytestmark = pytest.mark.filterwarnings("ignore::intentbench.core.errors.DataWarning")


def held_out(dataset):
    """The training part, with a fifth of each intent held out."""
    rows = Data(REGISTRY, dataset).split().train
    groups = by_intent(draw(rows, len(rows), seed=7)).values()
    train = [row for group in groups for row in group[len(group) // 5 :]]
    return Split(dataset, train, [row for group in groups for row in group[: len(group) // 5]])


def answers_on(split, entry):
    return Experiment(split, "fast", entry).run().trials[0].answers


def cross_validated(dataset, entry):
    """A fifth of a small bot is too few rows, so every row is held out, in several ways."""
    rows = Data(REGISTRY, dataset).split().train
    for seed in range(3):
        folds = [Split(dataset, *part) for part in assign_folds(rows, 5, seed).parts()]
        yield [answer for fold in folds for answer in answers_on(fold, entry)]


def unbalanced(split):
    """Every third intent keeps one example."""
    groups = enumerate(by_intent(split.train).values())
    return replace(split, train=[row for n, own in groups for row in (own if n % 3 else own[:1])])


def macro_f1_by_regime(settings):
    large = [held_out(name) for name in ("clinc150", "hwu64", "banking77")]
    regimes = {
        "full": large,
        "5-shot": [replace(each, train=draw(each.train, 5, seed=7)) for each in large],
        "unbalanced": [unbalanced(each) for each in large],
    }
    entry = REGISTRY.model("fast").with_settings(settings)
    runs = {
        regime: [answers_on(split, entry) for split in splits] for regime, splits in regimes.items()
    }
    runs["HINT3"] = [answers for name in HINT3 for answers in cross_validated(name, entry)]
    return {regime: fmean(score(each)["macro_f1"] for each in runs[regime]) for regime in runs}


@pytest.mark.parametrize(
    ("name", "part"), [target_case(REGISTRY, f"fast-gain-from-{part}", part) for part in PARTS]
)
def test_each_part_earns_its_place(name, part, bench):
    whole, without = macro_f1_by_regime({}), macro_f1_by_regime(PARTS[part])
    gains = {regime: 100 * (whole[regime] - without[regime]) for regime in whole}
    shown = ", ".join(f"{regime} {gain:+.1f}" for regime, gain in gains.items())

    print(f"The whole model: {whole}\n{part}: {shown}")
    bench.target(name, fmean(gains.values()))
