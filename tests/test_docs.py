"""The manual agrees with the code, its examples run, and its links lead somewhere."""

import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from collections import Counter
from typing import get_args

import pytest
import typer

import intentbench
from intentbench import load_split
from intentbench.cli.app import app
from intentbench.registry.base import Metric
from intentbench.registry.catalogue import Registry
from intentbench.registry.datasets import SplitEntry
from scripts.manual import CHECKOUT, generated_files
from scripts.manual.markdown import read
from tests.parrot import write

COMMANDS = "docs/commands.md"
PAGES = sorted([*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md")])


def blocks(page, language):
    text = (CHECKOUT / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def anchors(page):
    """The names that GitHub gives to a page's headings."""
    prose = re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.DOTALL | re.MULTILINE)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    prose = re.sub(r"`[^`\n]+`", "", page.read_text("utf-8"))

    broken = []
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose):
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{file}#{anchor}")

    assert broken == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_scripts_and_benchmarks_that_a_page_names_exist(page):
    named = re.findall(r"(?<![\w/])(?:benchmarks|scripts)/[\w/*.-]*\w", page.read_text("utf-8"))

    assert [name for name in named if not any(CHECKOUT.glob(name))] == []


def test_the_pages_that_the_code_names_exist():
    patterns = [
        "intentbench/**/*.py",
        "registry/**/*.toml",
        "benchmarks/**/*.py",
        "scripts/**/*.py",
    ]
    files = [file for pattern in patterns for file in CHECKOUT.glob(pattern)]

    missing = [
        f"{file.relative_to(CHECKOUT)}: {page}"
        for file in files
        for page in re.findall(r"docs/[\w-]+\.md", file.read_text("utf-8"))
        if not (CHECKOUT / page).exists()
    ]

    assert missing == []


def test_the_index_lists_every_page():
    listed = set(re.findall(r"\]\(([\w-]+\.md)\)", read("docs/README.md")))

    assert listed == {page.name for page in CHECKOUT.glob("docs/*.md")} - {"README.md"}


def test_the_glossary_has_each_term_once():
    first_cells = re.findall(r"^\| (.*?) \|", read("docs/glossary.md"), re.MULTILINE)
    terms = Counter(re.findall(r"\*\*(.*?)\*\*", " ".join(first_cells)))

    assert {"intent", "out of scope", "baseline", "floor", "split", "cell", "FSID"} <= set(terms)
    assert [term for term, times in terms.items() if times > 1] == []


def test_the_generated_pages_are_up_to_date():
    # How a number is written in the schema depends on pydantic's version; test_schema.py checks it.
    pages = {name: text for name, text in generated_files().items() if name.endswith(".md")}

    stale = [name for name, text in pages.items() if text != read(name)]

    assert stale == [], "run scripts/refresh_docs.py"


def test_the_reference_has_every_command_and_public_name():
    commands = set(typer.main.get_command(app).commands)

    assert commands <= anchors(CHECKOUT / "docs/commands.md")
    assert {name.lower() for name in intentbench.__all__} <= anchors(CHECKOUT / "docs/api.md")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_commands_shown_have_only_options_that_exist(page):
    sections = dict(re.findall(r"^## `?([\w ]+)`?\n(.*?)(?=^## |\Z)", read(COMMANDS), re.S | re.M))
    called = r"(?:^|[` ])(?:intentbench (cache prune|\w+)|(pytest)) ([^`#|\n]*--[^`#|\n]*)"

    unknown = []
    for command, runner, arguments in re.findall(called, page.read_text("utf-8"), re.MULTILINE):
        known = sections.get(command or runner, "")
        known += sections["Reading files"] if "#reading-files" in known else ""
        flags = re.findall(r"--ib-[\w-]+" if runner else r"(?<!\S)--[\w-]+", arguments)
        unknown += [flag for flag in flags if not re.search(f"`{flag}[ `]", known)]

    assert [flag for flag in unknown if flag != "--help"] == []


def test_the_manual_has_every_metric_extra_and_variable():
    project = tomllib.loads(read("pyproject.toml"))["project"]
    source = "".join(file.read_text("utf-8") for file in CHECKOUT.glob("intentbench/**/*.py"))
    variables = re.findall(r'"(INTENTBENCH_[A-Z_]+)"', source)

    names = {*project["optional-dependencies"], *variables}

    assert [name for name in get_args(Metric) if f"`{name}`" not in read("docs/scoring.md")] == []
    assert [name for name in names if f"`{name}`" not in read("docs/reference.md")] == []


def test_the_manual_shows_every_kind_of_entry():
    shown = tomllib.loads("\n".join(blocks("docs/extending.md", "toml")))
    shown |= {"claims": {}} if "[claims." in read("docs/papers.md") else {}
    split_kinds = get_args(get_args(SplitEntry)[0])

    assert set(shown) == set(vars(Registry()))
    assert {entry["kind"] for entry in shown["splits"].values()} == {
        kind for each in split_kinds for kind in get_args(each.model_fields["kind"].annotation)
    }


def test_the_manuals_entries_work_together(project, tmp_path, cli, capsys):
    shutil.copytree(CHECKOUT / "example", tmp_path, dirs_exist_ok=True)
    write("two-each.csv", [(row.text, row.intent) for row in load_split("example/2-shot").train])
    project("\n".join(blocks("docs/extending.md", "toml")))

    plain, loose = intentbench.run("support/5-shot", ["tfidf", "tfidf-loose"])

    assert loose.metrics["calibration_error"] != plain.metrics["calibration_error"]
    for name in ("new-intents/fsid", "first-release/last-month", "as-released-2-shot"):
        assert load_split(f"support/{name}").test
    assert "Our paper, Table 1" in cli("run", "support", "--model", "tfidf").out
    assert pytest.main(["-m", "benchmark", "-k", "not gate", "--assert=plain"]) == 0
    assert "4 passed, 1 deselected, 1 xfailed" in capsys.readouterr().out
    assert {cell.status for cell in intentbench.table("ours2026/1")} == {"reproduced", "cited"}


def test_the_python_example_of_splits_runs(capsys):
    exec(blocks("docs/scoring.md", "python")[0])

    assert "num_rows: 225" in capsys.readouterr().out


def test_the_traffic_pages_python_example_runs(capsys):
    exec(*blocks("docs/traffic.md", "python"))

    assert capsys.readouterr().out.startswith("90 ")


def test_the_status_page_is_up_to_date(mirror):
    script = [sys.executable, "-X", "utf8", CHECKOUT / "scripts/status_page.py"]

    page = subprocess.check_output(script, encoding="utf-8")

    assert page == (CHECKOUT / "docs/status.md").read_text(encoding="utf-8")


def test_the_commands_that_need_no_other_machine_run(cli):
    lines = "".join(blocks("docs/reference.md", "sh")).splitlines()
    commands = [shlex.split(line, comments=True) for line in lines if "HOST" not in line]

    statuses = [cli(*words[1:]).status for words in commands if words[:1] == ["intentbench"]]

    assert set(statuses) == {0}


def test_every_test_that_needs_an_extra_is_run_with_the_extras():
    section = (CHECKOUT / "tox.ini").read_text().partition("[testenv:extras]")[2].split("\n[")[0]
    listed = [CHECKOUT / path for path in re.findall(r"tests/[\w/.]+", section)]
    needy = [
        file
        for file in CHECKOUT.glob("tests/**/*.py")
        if re.search(r"pytest\.importorskip\(", file.read_text("utf-8"))
    ]

    assert len(needy) > 10
    assert [file for file in needy if not any(map(file.is_relative_to, listed))] == []
