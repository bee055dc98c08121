"""Files that a release stored keep opening. Add a folder for each release; edit none.

Commit 4bd3ec5 wrote the files of `v1` and `v1-held-out`, and commit f3d75ac those of `v2`
and `v2-own-models`.
"""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest

import intentbench
from intentbench.engine.recorded_runs import RecordedRun
from intentbench.jobs.gate.baseline import Baseline
from intentbench.jobs.gate.bot import GatedBot
from intentbench.models.services.llm import Llm
from intentbench.registry.gates import Gate
from tests.stored.toy_encoder import ToyEncoder

HERE = Path(__file__).parent
BASELINE, SHARD = "intentbench-baseline-bot.json", "shard.json"


def enter(release, folder, monkeypatch):
    shutil.copytree(HERE / release, folder, dirs_exist_ok=True)
    (folder / "project.toml").rename(folder / "intentbench.toml")
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def v1(tmp_path, monkeypatch):
    return enter("v1", tmp_path, monkeypatch)


@pytest.fixture
def v2(tmp_path, monkeypatch, cache):
    shutil.copytree(HERE / "v2/runs", cache / "runs")
    return enter("v2", tmp_path, monkeypatch)


@pytest.fixture(params=["v1", "v2"])
def release(request):
    return request.getfixturevalue(request.param)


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


@pytest.mark.parametrize(("gate", "paired"), [("bot", 11), ("held", 7)])
def test_a_baseline_with_repeated_rows_and_a_log_or_a_test_set(v2, gate, paired):
    verdict = intentbench.gate(gate)

    assert (verdict.passed, verdict.comparison.overall.paired) == (True, paired)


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
def test_a_trained_model(release, cli, monkeypatch, model):
    monkeypatch.setattr("intentbench.models.kernel.model.load_encoder", ToyEncoder)
    then = json.loads((release / f"{model}-said.json").read_bytes())["predictions"]

    now = cli("predict", model, *(each["text"] for each in then), "--json").json["predictions"]

    assert now == [pytest.approx(each, abs=1e-3) for each in then]


def test_a_recorded_run(v1):
    answers = RecordedRun.read(v1 / "recorded.json").trial().answers

    assert (len(answers), len({each.row.intent for each in answers})) == (90, 16)


def test_a_shard(v1):
    merged = intentbench.merge_shards(SHARD)

    assert ([case.name for case in merged.cases], merged.passed) == (["gate bot", "guard"], True)


class TestSecondRelease:
    def test_a_project(self, v2):
        registry = intentbench.load_registry()

        assert registry.floors["guard"].level == 0.5
        assert (registry.gates["bot"].traffic, registry.gates["held"].threshold) == ("log.txt", 0.6)

    @pytest.mark.parametrize(
        ("saved", "arguments", "paired"),
        [
            ("run.json", {"models": "loose", "folds": 2}, 11),
            ("run-held-out.json", {"models": "tfidf", "test": "test.csv", "seeds": 2}, 7),
        ],
    )
    def test_a_saved_run(self, v2, saved, arguments, paired):
        intentbench.run("bot.csv", **arguments, save="today.json")

        overall = intentbench.compare(saved, "today.json").overall

        assert (overall.paired, overall.lost, overall.gained) == (paired, 0, 0)

    def test_a_trained_models_threshold_and_examples(self, v2):
        model = intentbench.load_model("tfidf")

        [[nearest]] = model.nearest(["book a bike"], 1)

        assert (model.threshold, len(model.examples), nearest.row.place) == (0.6, 12, "bot.csv:3")

    def test_a_recorded_run_of_a_projects_own_table(self, v2):
        [cell] = intentbench.table("ours/1")

        assert (cell.status, cell.measured) == ("reproduced", 100)

    def test_recorded_runs_of_a_function_and_an_estimator_count_until_their_code_changes(self, v2):
        shutil.copytree(HERE / "v2-own-models", v2, dirs_exist_ok=True)
        (v2 / "project.toml").replace(v2 / "intentbench.toml")
        assert [cell.measured for cell in intentbench.table("ours/1")] == [50, 100]

        (v2 / "stored_rule.py").write_text("def answer(text):\n    return None\n")
        del sys.modules["stored_rule"]

        assert [cell.measured for cell in intentbench.table("ours/1")] == [None, 100]

    def test_a_language_models_paid_replies_are_found(self, cache):
        model = Llm(url="http://127.0.0.1:1/v1", model="tiny", shortlist=0, encoder="none")
        model.fit(["a", "b"], ["x", "y"], seed=0)
        shutil.copytree(HERE / "v2-own-models/replies", cache / "replies", dirs_exist_ok=True)
        model._ask = None

        assert model.predict(["c"]) == [("y", 0.75)]

    def test_a_recorded_run_with_a_canary(self, v2):
        run = RecordedRun.read(v2 / "recorded.json")

        assert (len(run.gold), run.canary.losses[0]) == (76, 9.043836)

    def test_a_shard(self, v2):
        merged = intentbench.merge_shards(SHARD)

        assert (len(merged.cases), len(merged.runs), merged.passed) == (5, 1, True)

    def test_a_labelled_sheet(self, v2):
        measured = intentbench.traffic("log.txt", "bot.csv", model="tfidf", labels="sheet.csv")

        assert (measured.labelled, measured.right.value) == (7, pytest.approx(5 / 8))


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

    assert baseline.is_of(GatedBot("bot", gate, variant, split))
    edited = variant.with_settings({"wording_weight": 0.4})
    assert not baseline.is_of(GatedBot("bot", gate, edited, split))


def test_a_baseline_with_digests_of_its_test_rows_and_an_acceptance(tmp_path, monkeypatch):
    enter("v3", tmp_path, monkeypatch)

    verdict = intentbench.gate()

    assert (verdict.passed, verdict.comparison.overall.paired) == (True, 7)
    assert [each.kind for each in Baseline.read(tmp_path / BASELINE).accepted] == ["loosened"]
