"""The documented CI jobs, by their own commands, from `init` in an empty repository."""

import os
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from intentbench.core.rows import Row
from tests import toys
from tests.project import CHECKOUT
from tests.repository import Repository

MANUAL = (CHECKOUT / "docs/gate.md").read_text("utf-8")
GITHUB, GITLAB = map(yaml.safe_load, re.findall(r"```yaml\n(# \.git.*?)```", MANUAL, re.DOTALL))
ACTION = yaml.safe_load((CHECKOUT / "action.yml").read_text("utf-8"))
ROWS = toys.bot()
CONFLICT = [*ROWS, Row(ROWS[0].text, "track")]


def shell(script, folder, **variables):
    """intentbench is on the path already, so the commands that install it are left out."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(
        ["bash", "-eo", "pipefail", "-c", script],
        cwd=folder,
        env=os.environ | {"PATH": path} | {name: str(each) for name, each in variables.items()},
        capture_output=True,
        text=True,
        check=False,
    )


@pytest.fixture
def propose(tmp_path):
    """Pushes rows on a branch of a bot in `bots/shop`, whose own tests cannot even be imported."""
    origin = Repository.create(tmp_path / "origin")
    folder = toys.write_csv(origin.folder / "bots/shop/bot.csv", ROWS).parent
    (origin.folder / "conftest.py").write_text("import the_bots_framework")
    (origin.folder / "pytest.ini").write_text("[pytest]\naddopts = --flag-of-an-absent-plugin")
    assert shell("intentbench init bot.csv --model tfidf", folder).returncode == 0
    origin.commit()

    def propose(rows):
        origin.branch("edit")
        toys.write_csv(folder / "bot.csv", rows)
        origin.commit()
        return origin

    return propose


@pytest.mark.parametrize(("rows", "status"), [(toys.bot(count=22), 0), (CONFLICT, 1)])
def test_the_github_action(propose, tmp_path, rows, status):
    origin = propose(rows)
    clone = origin.runner(tmp_path / "runner", origin.pull_request("edit"))
    (summary := tmp_path / "step_summary_1").touch()

    done = shell(
        ACTION["runs"]["steps"][-1]["run"],
        clone.folder / "bots/shop",
        ARGUMENTS=ACTION["inputs"]["arguments"]["default"],
        GITHUB_ACTIONS="true",
        GITHUB_BASE_REF="main",
        GITHUB_STEP_SUMMARY=summary,
        GITHUB_WORKSPACE=clone.folder,
        RUNNER_TEMP=tmp_path,
    )

    assert done.returncode == status, done.stdout + done.stderr
    assert summary.read_text().startswith(f'### Gate "bot" {"failed" if status else "passed"}')
    marks = re.findall(r"^::error file=(.*),line=(\d+)::", done.stdout, re.MULTILINE)
    assert marks == [("bots/shop/bot.csv", "122")] * status


@pytest.mark.parametrize(("rows", "status"), [(toys.bot(count=22), 0), (CONFLICT, 1)])
def test_the_gitlab_job(propose, tmp_path, rows, status):
    origin = propose(rows)
    folder = origin.runner(tmp_path / "runner", "refs/heads/edit").folder / "bots/shop"
    install, *script = GITLAB["gate"]["script"]

    done = shell(
        "\n".join(script), folder, CI_MERGE_REQUEST_DIFF_BASE_SHA=origin.git("rev-parse", "main")
    )

    assert install.startswith("pip install")
    assert done.returncode == status, done.stdout + done.stderr
    artifacts = GITLAB["gate"]["artifacts"]
    junit = ElementTree.parse(folder / artifacts["reports"]["junit"])
    assert (len(junit.findall("testcase")), len(junit.findall("*/failure"))) == (1, status)
    assert all((folder / name).is_file() for name in artifacts["paths"])


def test_the_workflow_needs_nothing_that_a_fork_lacks():
    triggers = GITHUB[True]  # YAML reads the key `on` as true.

    assert set(triggers) == {"pull_request", "push"}
    assert not re.search(r"\b(vars|secrets)\.", f"{GITHUB}{ACTION}")


def test_the_data_cannot_give_the_runner_commands(project, repository, cli, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    hostile = "a\n::add-mask::b ##[error] 100%"
    project.write([*ROWS, Row(hostile, "book"), Row(hostile, "track")])

    lines = cli("gate").out.splitlines()

    resumed = lines.index(f"::{lines[0].removeprefix('::stop-commands::')}::")
    assert [line.partition("::")[2][:10] for line in lines[resumed + 1 :][:2]] == ["error file"] * 2
    assert all("100%25" in line for line in lines[resumed + 1 :][:2])


def test_a_test_that_stops_pytest_is_named_with_a_command_that_works(project):
    project.init(ROWS, "tfidf")
    (project.folder / "test_actions.py").write_text("import the_bots_framework")

    stopped = shell("pytest -m benchmark", project.folder)
    advice = re.search(r"could not collect test_actions.py.*: (.*)", stopped.stdout)

    assert stopped.returncode == 2
    assert shell(advice[1], project.folder).returncode == 0


def test_one_gates_error_stops_no_other_and_reaches_every_file(project, cli):
    project.init(ROWS, "tfidf")
    project.init(ROWS, "tfidf", name="second")
    project.baseline.write_text("{")

    outcome = cli(
        "gate", "--json", "--summary", "a.md", "--junitxml", "a.xml", "--report", "a.html"
    )

    assert outcome.status == 2
    assert [(each["name"], each["passed"]) for each in outcome.json["gates"]] == [
        ("bot", False),
        ("second", True),
    ]
    for name in ("a.md", "a.xml", "a.html"):
        assert "is not a complete" in (project.folder / name).read_text("utf-8")


def test_no_gate_is_an_error(project, cli):
    assert cli("gate").status == 2
    project.config.unlink()
    assert cli("gate").status == 2


def test_an_alarm_from_a_setting_marks_that_setting(project, repository, cli, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    project.configure("threshold = 0.9999")
    line = project.config.read_text().split("\n").index("threshold = 0.9999") + 1

    assert f"::error file=intentbench.toml,line={line}::After the threshold" in cli("gate").out
