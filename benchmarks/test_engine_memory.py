"""Peak memory, of a process of its own for each model."""

import subprocess
import sys

import pytest

from benchmarks.engine.needs import require
from intentbench.plugin.cases import target_case
from intentbench.registry.loading import bundled_registry

REGISTRY = bundled_registry()


@pytest.mark.skipif(sys.platform != "linux", reason="the peak is read from /proc")
@pytest.mark.parametrize(
    ("name", "rows_by_model"),
    [
        # Enough rows for two updates each, since the first makes the optimiser's state.
        target_case(REGISTRY, "engine-memory-base", {"roberta-base": 64, "use": 64, "nli-fsl": 43}),
        target_case(REGISTRY, "engine-memory-large", {"bert-large": 64}),
    ],
)
def test_peak_memory(name, rows_by_model, bench, pytestconfig):
    peaks = {}
    for model, rows in rows_by_model.items():
        require(REGISTRY.model(model))
        command = [sys.executable, "-m", "benchmarks.engine.peak_memory", model, str(rows)]
        peaks[model] = float(subprocess.check_output(command, cwd=pytestconfig.rootpath))

    print(f"Peak GB: {peaks}")
    bench.target(name, max(peaks.values()))
