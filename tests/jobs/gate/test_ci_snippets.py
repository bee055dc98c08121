"""The manual's CI jobs install only intentbench, so the bot's own tests cannot be imported."""

import re
import shlex
import subprocess
import sys

import pytest
import yaml

from tests.project import CHECKOUT
from tests.toys import bot

MANUAL = (CHECKOUT / "docs/ci.md").read_text("utf-8")
GITHUB, GITLAB = map(yaml.safe_load, re.findall(r"```yaml\n(# \.git.*?)```", MANUAL, re.DOTALL))
SCRIPTS = {
    "github": [step.get("run", "") for step in GITHUB["jobs"]["gate"]["steps"]],
    "gitlab": GITLAB["gate"]["script"],
}


def run(project, command):
    words = [sys.executable, "-m", *shlex.split(command)]
    return subprocess.run(words, cwd=project.folder, capture_output=True, text=True, check=False)


@pytest.fixture
def project(project):
    project.init(bot())
    (project.folder / "tests").mkdir()
    (project.folder / "tests/test_actions.py").write_text("import the_bots_framework")
    return project


@pytest.mark.parametrize("service", SCRIPTS)
def test_the_gate_runs_whatever_the_bots_own_tests_need(project, service):
    for name in ("conftest.py", "tests/conftest.py"):
        (project.folder / name).write_text("import the_bots_framework")
    (project.folder / "pytest.ini").write_text("[pytest]\naddopts = --flag-of-an-absent-plugin")
    [command] = [line for line in SCRIPTS[service] if line.startswith("pytest")]

    finished = run(project, command)

    assert finished.returncode == 0, finished.stdout + finished.stderr
    assert 'Gate "bot" passed' in (project.folder / "gate.md").read_text("utf-8")


def test_a_test_that_stops_the_gate_is_named_with_a_command_that_works(project):
    stopped = run(project, "pytest -m benchmark")

    advice = re.search(r"could not collect tests/test_actions.py.*: (pytest .*)", stopped.stdout)

    assert stopped.returncode == 2
    assert run(project, advice[1]).returncode == 0


def test_github_warms_the_cache_on_the_main_branch():
    triggers = GITHUB[True]  # YAML reads the key `on` as true.

    assert "pull_request" in triggers
    assert triggers["push"]["branches"] == ["main"]
