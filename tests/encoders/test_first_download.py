"""The first command on a new machine, with the hub library's default settings."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.encoders.hub import TOKENIZER, WEIGHTS, Hub

CLIENT = Path(__file__).with_name("hub_client.py")
RUN = ("intentbench", "run", "example/1-shot", "--json")


@pytest.fixture
def hub():
    hub = Hub()
    yield hub
    hub.stop()


@pytest.fixture
def command(hub, tmp_path, tmp_path_factory):
    """Each command shares the Hub's cache with the others, and has no cached result."""
    hub_setting = re.compile(r"HF_|HUGGING_?FACE_|.*_PROXY$", re.IGNORECASE)
    inherited = {name: value for name, value in os.environ.items() if not hub_setting.match(name)}

    def command(*words):
        cache = tmp_path_factory.mktemp("cache")
        own = {"HF_ENDPOINT": hub.url, "HF_HOME": tmp_path / "hf", "INTENTBENCH_CACHE": cache}
        return subprocess.run(
            [sys.executable, CLIENT, *words],
            cwd=tmp_path,
            env=inherited | {name: str(value) for name, value in own.items()},
            capture_output=True,
            encoding="utf-8",
            check=False,
        )

    return command


def metrics(finished):
    assert finished.returncode == 0, finished.stderr
    [result] = json.loads(finished.stdout)["results"]
    assert not result["cached"]
    return result["metrics"]


def test_each_file_is_downloaded_once_and_then_serves_with_no_network(hub, command):
    first = metrics(command(*RUN))
    assert hub.downloads == {TOKENIZER: 1, WEIGHTS: 1}

    hub.stop()

    assert metrics(command(*RUN)) == first


def test_the_error_for_damaged_weights_gives_a_command_that_mends_them(command, tmp_path):
    first = metrics(command(*RUN))
    [weights] = tmp_path.glob(f"hf/**/{WEIGHTS}")
    weights.chmod(0o644)
    weights.write_bytes(weights.read_bytes()[:1000])

    damaged = command(*RUN)
    assert (damaged.returncode, "Traceback" in damaged.stderr) == (3, False)
    assert "model.onnx: is damaged" in damaged.stderr
    mending = command(*damaged.stderr.partition("run: ")[2].split())

    assert mending.returncode == 0, mending.stderr
    assert metrics(command(*RUN)) == first
