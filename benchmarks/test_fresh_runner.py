"""A gate on a machine that has nothing installed or cached. It needs a package index."""

import os
import shutil
import subprocess
import sys
import time

import pytest

import intentbench
from benchmarks.processes import CHECKOUT
from intentbench.plugin.cases import target_case
from intentbench.registry.loading import bundled_registry

# As the action and the manual's jobs install it, and as they did with pip alone.
INSTALLS = {"uv": 'pip install -q uv && uv pip install -q "$0"', "pip": 'pip install -q "$0"'}


@pytest.mark.parametrize("name", [target_case(bundled_registry(), "gate-fresh-runner")])
def test_the_documented_job_against_pip(name, bench, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    intentbench.init(shutil.copy(CHECKOUT / "example/train.csv", "."))
    seconds = {}
    for tool, install in INSTALLS.items():
        empty = ("HF_HOME", "INTENTBENCH_CACHE", "PIP_CACHE_DIR", "UV_CACHE_DIR")
        variables = os.environ | {each: str(tmp_path / f"{tool}-{each}") for each in empty}
        variables.pop("PYTHONPATH", None)
        job = f'"$1" -m venv {tool} && . {tool}/bin/activate && {install} && intentbench gate'
        started = time.perf_counter()
        subprocess.run(["bash", "-c", job, CHECKOUT, sys.executable], env=variables, check=True)
        seconds[tool] = time.perf_counter() - started

    print({tool: round(each, 1) for tool, each in seconds.items()})
    bench.target(name, seconds["uv"] / seconds["pip"])
