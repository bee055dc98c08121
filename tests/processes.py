"""A project with the probe model in it, and real processes to run there."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections import namedtuple
from contextlib import suppress
from pathlib import Path

import pytest

MODELS = """
[models.probe]
class = "probe:Probe"
cache = true
rows_per_minute = 315
[models.gpu-probe]
base = "probe"
gpu = true
"""
Event = namedtuple("Event", "seed host pid")


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


class Lab:
    def __init__(self, folder, log):
        self.folder, self.log = folder, log
        self._started = []
        shutil.copy(Path(__file__).with_name("probe.py"), folder)
        self.configure("")
        log.write_text("")

    def configure(self, toml):
        (self.folder / "intentbench.toml").write_text(MODELS + toml)

    def start(self, module, *arguments, cwd=None, before=None, **environment):
        """In a process group of its own, as a terminal would start it."""

        def prepare():
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            if before:
                before()

        process = subprocess.Popen(
            [sys.executable, "-B", "-m", module, *map(str, arguments)],
            cwd=cwd or self.folder,
            env=os.environ | {"PROBE_LOG": str(self.log)} | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            preexec_fn=prepare,
        )
        self._started.append(process)
        return process

    def start_run(self, *flags, **options):
        return self.start("intentbench", "run", "--model", "probe", "--json", *flags, **options)

    def run(self, *flags, **options):
        return results_of(self.start_run(*flags, **options))[0]

    def finish(self, module, *arguments, **options):
        process = self.start(module, *arguments, **options)
        out, err = process.communicate(timeout=300)
        return pytest.RunResult(process.returncode, out.splitlines(), err.splitlines(), duration=0)

    def pytest(self, *flags, **options):
        return self.finish("pytest", "-m", "benchmark", *flags, **options)

    def events(self, kind="began"):
        lines = [line.split() for line in self.log.read_text().splitlines()]
        return [Event(int(seed), host, int(pid)) for what, seed, host, pid in lines if what == kind]

    def seeds(self, kind="began"):
        return sorted(event.seed for event in self.events(kind))

    def close(self):
        for process in self._started:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            process.stdout.close()
            process.stderr.close()


def results_of(process):
    out, err = process.communicate(timeout=300)
    assert process.returncode == 0, err
    return json.loads(out)["results"]


@pytest.fixture
def lab(tmp_path, tmp_path_factory):
    if os.name != "posix":
        pytest.skip("it needs POSIX signals")
    lab = Lab(tmp_path, tmp_path_factory.mktemp("probe") / "log")
    yield lab
    lab.close()
