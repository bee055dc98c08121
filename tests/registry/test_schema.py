"""The JSON Schema of intentbench.toml is current, and agrees with intentbench's own checks."""

import json
import tomllib
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

import intentbench
from intentbench.core.errors import InputError
from intentbench.registry.loading import generate_schema
from tests.test_docs import CHECKOUT, PAGES, blocks

VALIDATOR = Draft202012Validator(intentbench.schema())
SCHEMA_FILE = ".intentbench.schema.json"


def problems(toml):
    return [error.message for error in VALIDATOR.iter_errors(tomllib.loads(toml))]


def test_the_shipped_schema_is_valid_and_up_to_date():
    Draft202012Validator.check_schema(intentbench.schema())

    assert intentbench.schema() == generate_schema(), "run scripts/refresh_docs.py"


def test_every_entry_and_field_is_described():
    entries = {n: each for n, each in generate_schema()["$defs"].items() if "properties" in each}
    fields = {f"{n}.{f}": each for n in entries for f, each in entries[n]["properties"].items()}

    assert "Gate.must_pass" in fields
    assert [name for name, each in (entries | fields).items() if not each.get("description")] == []


def test_it_accepts_the_bundled_entries_and_the_manuals_examples():
    bundled = [file.read_text("utf-8") for file in CHECKOUT.glob("registry/**/*.toml")]
    examples = [block for page in PAGES for block in blocks(page, "toml")]

    assert min(len(bundled), len(examples)) > 10
    assert [problem for toml in bundled + examples for problem in problems(toml)] == []


@pytest.mark.parametrize(
    "toml",
    [
        "[gates.bot]\ndata = 'd'\ntreshold = 0.5",
        "[gate.bot]\ndata = 'd'",
        "[gates.bot]\nmodel = 'tfidf'",
        "[gates.bot]\ndata = 'd'\nthreshold = 50",
        "[gates.bot]\ndata = 'd'\nfloors.acuracy = 0.5",
        "[gates.bot]\ndata = 'd'\nintent_floors.greet.recal = 0.5",
        "[gates.bot]\ndata = 'd'\nper_file = [{ path = 'a.csv', formt = 'csv' }]",
        "[gates.bot]\ndata = 'd'\nmust_refuse = [1]",
        "[models.mine]\nimport_path = 'a:B'",
        "[splits.'example/few']\nkind = 'few-shot'\nshots = 2\nfiles = 'a.csv'",
        "[splits.'example/few']\nkind = 'fewshot'\nshots = 2",
        "[floors.low]\nsplit = []\nminimum = 0.5",
        "format_version = 2",
    ],
)
def test_it_refuses_what_intentbench_refuses(toml, project):
    with pytest.raises(InputError):
        project(toml)

    assert problems(toml)


def test_the_command_prints_it(cli):
    assert cli("schema").json == intentbench.schema()


def test_a_project_points_at_it_and_its_gate_still_runs(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cli("convert", "example/5-shot", "bot.csv")
    assert cli("init", ".", "--model", "tfidf").status == 0
    project = Path("intentbench.toml")

    directive = cli("schema", "--out", SCHEMA_FILE).out.splitlines()[-1]
    project.write_text(f"{directive}\n{project.read_text()}")

    assert [f"{directive}\n"] == blocks("docs/extending.md", "toml")[:1]
    assert json.loads(Path(SCHEMA_FILE).read_text("utf-8")) == intentbench.schema()
    assert problems(project.read_text()) == []
    assert intentbench.gate().passed


def test_the_directive_is_relative_to_the_project_file(cli, project, tmp_path, monkeypatch):
    project("")
    (tmp_path / "my tools").mkdir()
    monkeypatch.chdir(tmp_path / "my tools")

    written = cli("schema", "--out", "s.json", "--json").json

    assert written == {"out": "s.json", "directive": "#:schema ./my%20tools/s.json"}


@pytest.mark.parametrize("contents", ['{"greet": ["hi"]}', "[1]", "[gates.bot]", '{"title": "a"}'])
def test_it_replaces_an_earlier_copy_and_nothing_else(contents, cli, tmp_path):
    copy, other = tmp_path / "copy.json", tmp_path / "other.json"
    copy.write_text('{"title": "intentbench.toml"}')
    other.write_text(contents)

    assert (cli("schema", "--out", copy).status, cli("schema", "--out", other).status) == (0, 2)
    assert json.loads(copy.read_text("utf-8")) == intentbench.schema()
    assert other.read_text() == contents
