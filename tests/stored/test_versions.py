"""Files that a release stored keep opening. Add a folder for each new version; edit none."""

import json
import re
import shutil
from pathlib import Path

import pytest
from intentbench.results.recorded_runs import RecordedRun

import intentbench
from intentbench.jobs.gate.baseline import Baseline
from intentbench.jobs.gate.bot import Bot
from intentbench.registry.gates import Gate
from tests.stored.toy_encoder import ToyEncoder

HERE = Path(__file__).parent
BASELINE, SHARD = "intentbench-baseline-bot.json", "shard.json"


@pytest.fixture
def v1(tmp_path, monkeypatch):
    shutil.copytree(HERE / "v1", tmp_path, dirs_exist_ok=True)
    (tmp_path / "project.toml").rename(tmp_path / "intentbench.toml")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def held_out(v1, cache):
    """The same bot with a test set, and a table of its own with a recorded cell."""
    shutil.copytree(HERE / "v1-held-out", v1, dirs_exist_ok=True)
    (v1 / "project.toml").replace(v1 / "intentbench.toml")
    (v1 / "runs").rename(cache / "runs")
    return v1


def test_a_project_and_its_baseline(v1):
    verdict = intentbench.gate()

    assert (verdict.passed, verdict.comparison.overall.paired) == (True, 12)
    assert intentbench.load_registry().floors["guard"].level == 0.5


def test_a_baseline_with_a_test_set(held_out):
    verdict = intentbench.gate()

    assert (verdict.passed, verdict.comparison.overall.paired) == (True, 7)


def test_a_saved_run_with_a_test_set_and_seeds(held_out):
    intentbench.run("bot.csv", "tfidf", test="test.csv", save="today.json")

    overall = intentbench.compare("run.json", "today.json").overall

    assert (overall.paired, overall.lost, overall.gained) == (7, 0, 0)


def test_a_recorded_run_of_a_projects_own_table_counts_while_its_labels_do(held_out):
    [cell] = intentbench.table("ours/1")
    with (held_out / "test.csv").open("a") as test:
        test.write("one more,book\n")

    assert (cell.status, cell.measured) == ("reproduced", 100)
    assert [each.status for each in intentbench.table("ours/1")] == ["not-run"]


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


def test_a_variant_of_fast_is_the_same_model_after_fast_gains_settings(v1):
    gate = Gate(data="bot.csv", model="mine")
    variant = intentbench.load_registry().model("fast").with_settings({"wording_weight": 0.3})
    # What version 1 wrote for base = "fast" with that setting.
    then = {"model": "mine", "settings_digest": "621740a64387"}
    baseline = Baseline.read(v1 / BASELINE).model_copy(update=then)
    split = intentbench.load_split("bot.csv")

    assert Bot("bot", gate, variant, split, baseline).has_old_model
    edited = variant.with_settings({"wording_weight": 0.4})
    assert not Bot("bot", gate, edited, split, baseline).has_old_model
