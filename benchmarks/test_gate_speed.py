"""The seconds that a team waits, from the command to its exit."""

import os
import random
import subprocess
import sys
import time

import pytest

from intentbench.plugin.cases import target_case
from intentbench.registry.loading import bundled_registry

REGISTRY = bundled_registry()
UTTERANCES = 2500
EDITED = 10


@pytest.mark.parametrize(
    ("name", "after_edit"),
    [target_case(REGISTRY, "gate-first", False), target_case(REGISTRY, "gate-after-edit", True)],
)
def test_seconds(name, after_edit, bench, tmp_path):
    from intentbench.data.formats.writers import write_rows
    from intentbench.encoders.loading import load_encoder
    from intentbench.splits.loading import Data

    load_encoder().network.load()
    rows = random.Random(0).sample(Data(REGISTRY, "banking77").split().train, UTTERANCES + EDITED)
    environment = os.environ | {"INTENTBENCH_CACHE": str(tmp_path / "cache")}

    def seconds(*command):
        started = time.perf_counter()
        subprocess.run([sys.executable, "-m", *command], cwd=tmp_path, env=environment, check=True)
        return time.perf_counter() - started

    write_rows(rows[:UTTERANCES], tmp_path / "nlu.yml")
    figure = seconds("intentbench", "init", "nlu.yml")
    if after_edit:
        write_rows(rows[EDITED:], tmp_path / "nlu.yml")
        figure = seconds("pytest", "-m", "benchmark")
    bench.target(name, figure)
