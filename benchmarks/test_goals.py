"""Every floor, and every target that names a metric."""

import pytest

from intentbench.plugin.cases import case_id, floor_marks, target_case
from intentbench.registry.loading import bundled_registry

REGISTRY = bundled_registry()


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, id=case_id(name, floor), marks=floor_marks(REGISTRY, floor))
        for name, floor in REGISTRY.floors.items()
    ],
)
def test_floor(name, bench):
    bench.floor(name)


@pytest.mark.parametrize(
    "name",
    [target_case(REGISTRY, name) for name, target in REGISTRY.targets.items() if target.split],
)
def test_target(name, bench):
    bench.target(name)
