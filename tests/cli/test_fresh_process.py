"""What only a new process shows: warnings on import, and how libraries print an error.

The `lowest` environment of tox runs these on the oldest libraries that pyproject.toml allows.
"""

import signal
import subprocess
import sys

import pytest


@pytest.mark.parametrize("command", ["--help", "run example/5-shot", "run --model tfidf"])
def test_an_ordinary_command_gives_no_warning(lab, encoder, command):
    finished = lab.finish("intentbench", *command.split())

    assert finished.ret == 0, finished.stderr.str()
    assert "warning" not in finished.stderr.str().lower()


@pytest.mark.parametrize("command", ["show", "run --seeds many"])
def test_a_mistake_in_the_arguments_gives_the_usage_and_no_traceback(lab, command):
    finished = lab.finish("intentbench", *command.split())

    assert finished.ret == 2
    assert "Usage" in finished.stderr.str()
    assert "Traceback" not in finished.stderr.str()


def test_the_plugin_gives_no_warning(lab):
    lab.configure('[floors.guard]\nmodel = "probe"\nsplit = "example"\nminimum = 0.0')

    lab.pytest().assert_outcomes(passed=1, warnings=0)


STOPPED_IN_A_FINALISER = """
import time

class Garbage:
    def __del__(self):
        raise KeyboardInterrupt

def answer(text):
    Garbage()
    for _ in range(3000):
        time.sleep(0.01)
    raise RuntimeError("The Ctrl-C was dropped.")
"""


def test_a_ctrl_c_that_lands_in_a_finaliser_still_stops_the_command(tmp_path):
    (tmp_path / "stopped.py").write_text(STOPPED_IN_A_FINALISER)
    command = [sys.executable, "-m", "intentbench", "run", "example", "--model", "stopped:answer"]

    # A shell's background job, as CI may be, inherits an ignored Ctrl-C.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    finally:
        signal.signal(signal.SIGINT, before)

    assert (done.returncode, "Interrupted." in done.stderr) == (130, True)
