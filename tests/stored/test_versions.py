"""Files that a release stored keep opening. Add a folder for each new version; edit none."""

import json
import re
import shutil
from pathlib import Path

import pytest

import intentbench
from intentbench.models.saving import Manifest
from intentbench.results.recorded_runs import RecordedRun
from intentbench.results.saved import SavedRun
from intentbench.verdicts.gate.baseline import Baseline
from intentbench.verdicts.shards import ShardResult
from tests.stored.toy_encoder import ToyEncoder

HERE = Path(__file__).parent
BASELINE, SHARD = "intentbench-baseline-bot.json", "shard.json"


@pytest.fixture
def v1(tmp_path, monkeypatch):
    shutil.copytree(HERE / "v1", tmp_path, dirs_exist_ok=True)
    (tmp_path / "project.toml").rename(tmp_path / "intentbench.toml")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("kind", [Baseline, Manifest, RecordedRun, SavedRun, ShardResult])
def test_every_version_of_every_format_has_a_fixture(kind):
    stored = [json.loads(file.read_bytes()) for file in HERE.glob("v*/**/*.json")]

    versions = {each["format_version"] for each in stored if each.get("format") == kind.KIND}

    assert versions == set(range(1, kind.VERSION + 1))


def test_a_project_and_its_baseline(v1):
    verdict = intentbench.gate()

    assert (verdict.passed, verdict.comparison.overall.paired) == (True, 12)
    assert intentbench.load_registry().floors["guard"].level == 0.5


def test_a_saved_run(v1):
    intentbench.run("bot.csv", "loose", folds=2, save="today.json")

    overall = intentbench.compare("run.json", "today.json").overall

    assert (overall.paired, overall.lost, overall.gained) == (12, 0, 0)


@pytest.mark.parametrize("model", ["tfidf", "fast"])
def test_a_trained_model(v1, cli, monkeypatch, model):
    monkeypatch.setattr("intentbench.models.kernel.model.load_encoder", ToyEncoder)
    then = json.loads((v1 / f"{model}-said.json").read_bytes())["predictions"]

    now = cli("predict", model, *(each["text"] for each in then), "--json").json["predictions"]

    assert now == [pytest.approx(each, abs=1e-3) for each in then]


def test_a_recorded_run(v1):
    answers = RecordedRun.read(v1 / "recorded.json").trial().answers

    assert (len(answers), len({each.row.intent for each in answers})) == (90, 16)


def test_a_shard(v1):
    merged = intentbench.merge_shards(SHARD)

    assert ([case.name for case in merged.cases], merged.passed) == (["gate bot", "guard"], True)


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("intentbench.toml", "list models"),
        (BASELINE, "report --out page.html"),
        ("run.json", "compare run.json run.json"),
        ("tfidf/model.json", "predict tfidf hello"),
        (SHARD, f"merge {SHARD}"),
    ],
)
def test_a_file_from_a_newer_version_is_refused_and_left_as_it_is(v1, cli, name, command):
    newer = re.sub(r'(format_version"?\s*[:=]\s*)1', r"\g<1>99", (v1 / name).read_text())
    (v1 / name).write_text(newer)

    outcome = cli(*command.split())

    assert (outcome.status, "Upgrade intentbench" in outcome.err) == (2, True)
    assert Path(name).name in outcome.err
    assert (v1 / name).read_text() == newer
