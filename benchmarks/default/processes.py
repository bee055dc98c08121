"""Whole processes, timed from a cold cache."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]


@dataclass
class Finished:
    seconds: float
    peak_gigabytes: float
    output: str


def run_python(cache, *arguments):
    if not hasattr(os, "wait4"):
        pytest.skip("a child's peak memory cannot be read on this system")
    started = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        cwd=CHECKOUT,
        env=os.environ | {"INTENTBENCH_CACHE": str(cache)},
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) == 0
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Finished(time.perf_counter() - started, peak_bytes / 1e9, output)
