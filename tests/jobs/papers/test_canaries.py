"""A change to a model's code turns its recorded cells red."""

import math
import pkgutil

import pytest

from intentbench.core.errors import MissingExtraError
from intentbench.engine import canary
from intentbench.engine.recorded_runs import RecordedRun
from intentbench.jobs.papers.cells import PrintedTable
from intentbench.jobs.papers.verdicts import recorded_verdict
from intentbench.registry.loading import bundled_registry
from tests.jobs.papers.paper import column
from tests.parrot import dataset

NEURAL = "intentbench.models.neural"
HATT = f"{NEURAL}.episodic.hatt.Hatt"
BERT = "qi2020/A3", "bert-base", "hwu64", "5-shot", "full"


def kumar(system):
    return "kumar2022/1", system, "snips", "5-shot", "fsid"


@pytest.fixture(autouse=True)
def _nothing_measured(monkeypatch):
    monkeypatch.setattr(canary, "_measured", {})


def verdict_of(name, *place):
    table = PrintedTable(bundled_registry(), name)
    [cell] = [each for each in table.cells if each.place == place and not table.is_cited(each)]
    return recorded_verdict(table, cell)


def scaled(function):
    return lambda *arguments, **options: 1.1 * function(*arguments, **options)


@pytest.mark.parametrize(
    ("cell", "target", "breaking"),
    [
        (BERT, "torch.nn.functional.cross_entropy", scaled),
        (BERT, f"{NEURAL}.training.Optimisation.rate", scaled),
        (kumar("protobert"), "torch.nn.functional.cross_entropy", scaled),
        (kumar("protobert"), "torch.cdist", scaled),
        (kumar("dnnc"), f"{NEURAL}.transformer.dnnc.divergences", scaled),
        (kumar("hatt"), "torch.nn.functional.cross_entropy", scaled),
        (kumar("hatt"), f"{HATT}.__init__.__kwdefaults__", lambda own: own | {"episodes": 999}),
        (kumar("mlman"), f"{NEURAL}.episodic.mlman.masked_softmax", scaled),
        (kumar("sman"), f"{NEURAL}.episodic.sman.unevenness", scaled),
        (("qi2020/5", "rasa", "hwu64", "full", "full"), f"{NEURAL}.diet.model.L2", lambda _: 0),
    ],
)
def test_a_broken_model_turns_its_recorded_cell_red(monkeypatch, cell, target, breaking):
    pytest.importorskip("torch")
    before = verdict_of(*cell)
    canary._measured.clear()

    monkeypatch.setattr(target, breaking(pkgutil.resolve_name(target)))
    after = verdict_of(*cell)

    assert before.passed or before.known_miss
    assert (after.passed, after.known_miss, after.status) == (False, False, "stale")
    assert "train the cell again with --ib-record" in after.message


def test_breaking_the_loss_of_nli_fsl_moves_its_canary(monkeypatch):
    pytest.importorskip("torch")
    entry = bundled_registry().model("nli-fsl-paper")
    before = canary.canary_of("nli-fsl-paper", entry)
    canary._measured.clear()

    loss = "torch.nn.functional.binary_cross_entropy_with_logits"
    monkeypatch.setattr(loss, scaled(pkgutil.resolve_name(loss)))

    assert "loss at step 1 " in canary.canary_of("nli-fsl-paper", entry).moved_from(before)


@pytest.mark.usefixtures("without_torch")
def test_without_torch_a_recorded_cell_cannot_be_checked():
    with pytest.raises(MissingExtraError):
        verdict_of(*BERT)


def test_a_stale_cell_is_red_until_it_is_recorded_again(publish, tmp_path, monkeypatch):
    entries = dataset("a", [("bank example", "bank"), ("zoo example zoo", "zoo")])
    paper = publish(entries, {column("a"): 100}, systems="{ name = 'ours', model = 'tfidf' }")
    folder = tmp_path / "intentbench-runs"

    def status():
        return recorded_verdict(paper.table, paper.table.cells[0]).status

    paper.train(record_to=folder)
    assert status() == "reproduced"

    logits = "intentbench.models.tfidf.Tfidf._logits"
    monkeypatch.setattr(logits, scaled(pkgutil.resolve_name(logits)))
    canary._measured.clear()
    paper.train()
    assert status() == "stale"

    paper.train(record_to=folder)
    assert status() == "reproduced"

    [file] = folder.glob("*/*")
    RecordedRun.read(file).model_copy(update={"canary": None}).write(file)
    assert status() == "reproduced (no canary)"


@pytest.mark.parametrize(
    ("change", "moved"),
    [
        ({"losses": [1.0009, 2]}, ""),
        ({"losses": [1, 1.9989]}, "its loss at step 2 is 1.9989, and was 2.0000"),
        ({"losses": [math.nan, 2]}, "its loss at step 1 is nan, and was 1.0000"),
        ({"losses": [1]}, "its number of steps is 1, and was 2"),
        ({"scores": [0.6]}, "its confidence in answer 1 is 0.6000, and was 0.5000"),
        ({"answers": ["zoo"]}, "it answers with other intents"),
        ({"recipe": {"rate": 2e-6}}, 'its setting "rate" is 2e-06, and was 1e-06'),
    ],
)
def test_only_rounding_leaves_a_canary_unmoved(change, moved):
    then = canary.Canary(recipe={"rate": 1e-6}, losses=[1, 2], answers=["bank"], scores=[0.5])

    assert then.model_copy(update=change).moved_from(then) == moved
