"""A real Rasa on real data. Run it under scripts/with-servers."""

import os

import pytest

from intentbench.core.errors import UnavailableError
from intentbench.plugin.cases import case_marks
from intentbench.registry.goals import Floor

# TensorFlow's arithmetic differs from one CPU to the next, so the margin is wide.
FLOOR = Floor(model="rasa-server", split=("sofmattress",), measured=0.71, margin=0.05)


@pytest.mark.parametrize(
    "floor", [pytest.param(FLOOR, id="rasa-server-sofmattress", marks=case_marks("standard"))]
)
def test_a_real_server_holds_its_floor(floor, bench, monkeypatch):
    from intentbench.jobs.floors import judge_floor

    # In the registry, this floor would train on whichever server RASA_URL happened to name.
    if not (url := os.environ.get("INTENTBENCH_RASA_URL")):
        raise UnavailableError("INTENTBENCH_RASA_URL is not set. Run under scripts/with-servers.")
    monkeypatch.setenv("RASA_URL", url)

    bench.conclude("rasa-server on sofmattress", judge_floor(bench.registry, floor))
