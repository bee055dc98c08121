"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import intentbench
from intentbench.jobs.floors.judging import judge_floor

CHECKOUT = Path(__file__).parents[1]
PAGES = sorted([*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md")])


def blocks(page, language):
    text = (CHECKOUT / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([\w./-]+\.\w+|\.\./\w+)[)#]", page.read_text("utf-8"))

    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_registry_pages_entries_work_together(project, tmp_path, cli):
    shutil.copytree(CHECKOUT / "example", tmp_path, dirs_exist_ok=True)
    (tmp_path / "majority.py").write_text(*blocks("docs/registry.md", "python"))
    registry = project("\n".join(blocks("docs/registry.md", "toml")))

    majority, loose = intentbench.run("support/5-shot", ["majority", "tfidf-loose"])

    assert majority.metrics["accuracy"] == pytest.approx(1 / 15)
    assert loose.metrics["accuracy"] > majority.metrics["accuracy"]
    assert judge_floor(registry, registry.floors["support-accuracy"]).passed
    assert "Our paper, Table 1" in cli("run", "support", "--model", "majority").out


def test_the_references_python_example_runs(capsys):
    exec(*blocks("docs/reference.md", "python"))

    assert "num_rows: 225" in capsys.readouterr().out


def test_the_status_page_is_up_to_date(mirror):
    script = [sys.executable, "-X", "utf8", CHECKOUT / "scripts/status_page.py"]

    page = subprocess.check_output(script, encoding="utf-8")

    assert page == (CHECKOUT / "docs/status.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("page", ["docs/cluster.md", "docs/robustness.md"])
def test_the_commands_that_need_no_other_machine_run(page, cli):
    lines = "".join(blocks(page, "sh")).splitlines()
    commands = [shlex.split(line, comments=True) for line in lines if "HOST" not in line]

    statuses = [cli(*words[1:]).status for words in commands if words[:1] == ["intentbench"]]

    assert set(statuses) == {0}
