"""How many labels, flipped at random, the audit finds."""

from functools import cache

import pytest

from intentbench.plugin.cases import target_case
from intentbench.registry.loading import bundled_registry
from intentbench.splits.loading import Data

REGISTRY = bundled_registry()
# The audit's weights and cut were chosen on seeds under 2,000. A small dataset needs more of them.
SEEDS = {
    "sofmattress": range(2000, 2200),
    "banking77": range(2000, 2004),
    "clinc150": range(2000, 2002),
}


@cache
def measured(dataset):
    from benchmarks.gate.flips import recall_and_precision

    return recall_and_precision(Data(REGISTRY, dataset).split(), SEEDS[dataset])


@pytest.mark.parametrize(
    ("name", "dataset", "figure"),
    [
        target_case(REGISTRY, f"audit-{dataset}-{figure}", dataset, figure)
        for dataset in SEEDS
        for figure in ("recall", "precision")
    ],
)
def test_flipped_labels(name, dataset, figure, bench):
    bench.target(name, measured(dataset)[figure])
