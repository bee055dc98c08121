"""Whole processes, each with the cache that it is given."""

import os
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[1]
# A process starts with its parent's peak memory on record, so a small parent stands between.
MEASURE = """
import resource, subprocess, sys
status = subprocess.run([sys.executable, *sys.argv[1:]]).returncode
print(f"\\n{resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss}", end="")
sys.exit(status)
"""


@dataclass
class Finished:
    seconds: float
    peak_gigabytes: float
    output: str


def start_python(cache, *arguments, folder=CHECKOUT):
    """In a process group of its own, as a terminal would start it."""
    if os.name != "posix":
        pytest.skip("it needs POSIX signals and memory accounts")
    return subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        cwd=folder,
        # An installed package has its bytecode, so compiling is no part of a command's time.
        env=os.environ | {"INTENTBENCH_CACHE": str(cache), "PYTHONDONTWRITEBYTECODE": ""},
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def run_python(cache, *arguments, status=0, folder=CHECKOUT):
    started = time.perf_counter()
    process = start_python(cache, "-c", MEASURE, *arguments, folder=folder)
    try:
        output, _, peak = process.communicate()[0].rpartition("\n")
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
    assert process.returncode == status
    peak_bytes = int(peak) * (1 if sys.platform == "darwin" else 1024)
    return Finished(time.perf_counter() - started, peak_bytes / 1e9, output)
