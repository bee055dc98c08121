"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import get_args

import pytest

import intentbench
from intentbench import load_split
from intentbench.registry.catalogue import Registry
from intentbench.registry.splits import SplitEntry
from tests.parrot import write

CHECKOUT = Path(__file__).parents[1]
PAGES = sorted([*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md")])


def blocks(page, language):
    text = (CHECKOUT / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([\w./-]+\.\w+|\.\./\w+)[)#]", page.read_text("utf-8"))

    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_registry_page_shows_every_kind_of_entry():
    shown = tomllib.loads("\n".join(blocks("docs/registry.md", "toml")))
    split_kinds = get_args(get_args(SplitEntry)[0])

    assert set(shown) == set(vars(Registry()))
    assert {entry["kind"] for entry in shown["splits"].values()} == {
        kind for each in split_kinds for kind in get_args(each.model_fields["kind"].annotation)
    }


def test_the_registry_pages_entries_work_together(project, tmp_path, cli, capsys):
    shutil.copytree(CHECKOUT / "example", tmp_path, dirs_exist_ok=True)
    (tmp_path / "majority.py").write_text(*blocks("docs/registry.md", "python"))
    write("two-each.csv", [(row.text, row.intent) for row in load_split("example/2-shot").train])
    project("\n".join(blocks("docs/registry.md", "toml")))

    majority, loose = intentbench.run("support/5-shot", ["majority", "tfidf-loose"])

    assert majority.metrics["accuracy"] == pytest.approx(1 / 15)
    assert loose.metrics["accuracy"] > majority.metrics["accuracy"]
    for name in ("new-intents/fsid", "first-release/last-month", "as-released-2-shot"):
        assert load_split(f"support/{name}").test
    assert "Our paper, Table 1" in cli("run", "support", "--model", "majority").out
    assert pytest.main(["-m", "benchmark", "-k", "not gate", "--assert=plain"]) == 0
    assert "6 passed, 1 deselected, 1 xfailed" in capsys.readouterr().out
    assert {cell.status for cell in intentbench.table("ours2026/1")} == {"reproduced", "cited"}


def test_the_references_python_example_runs(capsys):
    exec(*blocks("docs/reference.md", "python"))

    assert "num_rows: 225" in capsys.readouterr().out


def test_the_traffic_pages_python_example_runs(capsys):
    exec(*blocks("docs/traffic.md", "python"))

    assert capsys.readouterr().out.startswith("90 ")


def test_the_status_page_is_up_to_date(mirror):
    script = [sys.executable, "-X", "utf8", CHECKOUT / "scripts/status_page.py"]

    page = subprocess.check_output(script, encoding="utf-8")

    assert page == (CHECKOUT / "docs/status.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("page", ["docs/cluster.md", "docs/scale.md"])
def test_the_commands_that_need_no_other_machine_run(page, cli):
    lines = "".join(blocks(page, "sh")).splitlines()
    commands = [shlex.split(line, comments=True) for line in lines if "HOST" not in line]

    statuses = [cli(*words[1:]).status for words in commands if words[:1] == ["intentbench"]]

    assert set(statuses) == {0}
