import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest

pytest.importorskip("torch")

import torch

from intentbench.core.errors import ModelError
from intentbench.core.rows import Row
from intentbench.engine.experiment import Experiment
from intentbench.models.neural import training
from intentbench.models.neural.model import NeuralModel
from intentbench.models.neural.training import Checkpoint, EarlyStopping, Optimisation, Run, train
from intentbench.splits.seen_novel import SeenNovel
from intentbench.splits.split import Split
from intentbench.support.cache import reusing
from tests.models.contract import ROWS

BOT = Split("bot", ROWS)
TEXTS = [row.text for row in ROWS]
TUNED = {"epochs": 3, "learning_rate": 1e-2, "batch_size": 8}
EPISODIC = {"episodes": 9, "queries": 2, "shots": 2}
RESUMABLE = {
    "bert-hint3": TUNED | {"precision": "bfloat16"},
    "nli-fsl": TUNED | {"epochs": 1, "least_steps": 0, "bias_correction": False},
    "diet": {"epochs": 9},
    "sman": EPISODIC,
}
KILLED_AT_STEP_FIVE = """
import os, sys
from intentbench.models.handle import ModelHandle
from intentbench.models.neural import training
from intentbench.registry.models import ModelEntry
from intentbench.splits.split import Split
from tests.models.contract import ROWS

update = training.Optimiser.update
training.Optimiser.update = lambda self, step: os._exit(9) if step == 5 else update(self, step)
training.seconds_between_checkpoints = lambda _: 0

ModelHandle("killed", ModelEntry.model_validate_json(sys.argv[1])).fit(Split("bot", ROWS), 0)
"""


def descend(slopes, plan, stopping=None):
    """Train one weight, from 0, whose gradient at each step is the next of `slopes`."""
    network = torch.nn.ParameterList([torch.zeros(1)])
    run = Run("", 0, Checkpoint("key"))
    train(network, slopes, lambda slope: [slope * network[0].sum()], plan, run, stopping)
    return network[0].item()


@pytest.mark.parametrize("name", RESUMABLE)
def test_an_interrupted_training_ends_as_an_unbroken_one(name, fitted, interrupt, updates, cache):
    def fit():
        return fitted(name, BOT, "dropping", **RESUMABLE[name])

    unbroken = fit().predict(TEXTS)
    interrupt(fit, at=5)
    updates.clear()

    assert fit().predict(TEXTS) == unbroken
    assert updates == [5, 6, 7, 8]
    assert not list((cache / "checkpoints").iterdir())


def test_training_time_includes_each_part_before_a_checkpoint(
    fitted, interrupt, updates, monkeypatch
):
    hour = 3600
    monkeypatch.setattr(training, "time", SimpleNamespace(monotonic=lambda: hour * len(updates)))

    def fit():
        return fitted("diet", BOT, **RESUMABLE["diet"])

    interrupt(fit, at=2)
    interrupt(fit, at=5)

    assert fit().model.fit_seconds // hour == 5
    assert fit().model.fit_seconds // hour == 0


def test_another_process_resumes_a_killed_training(fitted, tiny_entry, updates, pytestconfig):
    entry = tiny_entry("bert-base", "dropping", **TUNED).model_dump_json(by_alias=True)
    command = [sys.executable, "-c", KILLED_AT_STEP_FIVE, entry]
    assert subprocess.run(command, cwd=pytestconfig.rootpath).returncode == 9

    resumed, unbroken = (fitted("bert-base", BOT, "dropping", **TUNED) for _ in range(2))

    assert updates == [5, 6, 7, 8, *range(9)]
    assert [each.confidence for each in resumed.predict(TEXTS)] == pytest.approx(
        [each.confidence for each in unbroken.predict(TEXTS)], abs=1e-5
    )


@pytest.mark.parametrize(("interval", "trainings"), [(0, 1), (3600, 2)], ids=["costly", "quick"])
def test_a_run_that_is_stopped_while_it_scores_keeps_a_costly_training(
    interval, trainings, tiny_entry, updates, cache, monkeypatch
):
    def stop(*_):
        raise KeyboardInterrupt

    def run():
        entry = tiny_entry("bert-base", "dropping", **TUNED)
        return Experiment(Split("bot", ROWS, ROWS), "tiny", entry).run().trials[0].answers

    monkeypatch.setattr(training, "seconds_between_checkpoints", lambda _: interval)
    with monkeypatch.context() as patch:
        patch.setattr(NeuralModel, "predict", stop)
        with pytest.raises(KeyboardInterrupt):
            run()

    resumed = run()

    assert updates == [*range(9)] * trainings
    assert not list((cache / "checkpoints").iterdir())
    with reusing(False):
        assert resumed == run()


@pytest.mark.parametrize("change", ["damage", "seed", "setting", "row"])
def test_a_checkpoint_serves_only_its_own_training(change, fitted, interrupt, updates, cache):
    interrupt(lambda: fitted("bert-base", BOT, **TUNED), at=5)
    updates.clear()
    if change == "damage":
        [file] = (cache / "checkpoints").iterdir()
        file.write_bytes(file.read_bytes()[:-100])
    split = Split("bot", [*ROWS[1:], Row("zoo rain", "zoo")]) if change == "row" else BOT
    settings = TUNED | ({"weight_decay": 0.3} if change == "setting" else {})

    fitted("bert-base", split, seed=int(change == "seed"), **settings)

    assert updates == list(range(9))


@pytest.mark.parametrize(("name", "settings"), [("protobert", TUNED), ("sman", EPISODIC)])
def test_one_training_serves_every_step_of_a_growing_label_space(name, settings, fitted, updates):
    novel = [Row(f"{word} jazz", word) for word in ("rain", "snow", "sun")]
    whole = SeenNovel(ROWS, [*ROWS[::6], *novel], novel, ("rain", "snow", "sun"))
    small, large = (whole.with_first_novel(n).split("bot", novel_only=True) for n in (2, 3))
    fitted(name, small, **settings)
    trained = len(updates)

    reused = fitted(name, large, **settings).predict(TEXTS, large.candidates)

    assert len(updates) == trained
    for file in Checkpoint("").path.parent.iterdir():
        file.unlink()
    assert fitted(name, large, **settings).predict(TEXTS, large.candidates) == reused
    assert len(updates) == 2 * trained


def test_the_oldest_checkpoints_make_room(monkeypatch):
    monkeypatch.setattr(training, "BYTES_KEPT", 6000)
    old, new = Checkpoint("old"), Checkpoint("new")
    for each in (old, new):
        each.write({"network": {"weight": torch.zeros(1000)}})

    assert (old.path.exists(), new.path.exists()) == (False, True)


def test_training_leaves_the_callers_generator_alone(fitted, tiny):
    tiny("dropping")
    before = torch.get_rng_state()
    fitted("bert-base", BOT, "dropping", **TUNED)

    assert torch.get_rng_state().equal(before)


def test_the_rate_rises_and_then_falls_to_zero():
    plan = Optimisation(6.0, warmup_steps=2, decays=True)

    assert [plan.rate(step, 5) for step in range(5)] == pytest.approx([0, 3, 6, 4, 2])
    assert [replace(plan, decays=False).rate(step, 5) for step in (1, 4)] == [3, 6]
    assert replace(plan, warmup_steps=1000).rate(4, 5) == pytest.approx(0.024)


def test_adam_without_bias_correction_follows_its_formula():
    slopes, weight, first, second = [0.5, -0.2, 0.01], 0.0, 0.0, 0.0
    for slope in slopes:
        first, second = 0.9 * first + 0.1 * slope, 0.999 * second + 0.001 * slope**2
        weight -= 0.1 * first / (second**0.5 + 0.01)

    plan = Optimisation(0.1, epsilon=0.01, bias_correction=False)
    assert descend(slopes, plan) == pytest.approx(weight, rel=1e-5)


def test_only_a_long_gradient_is_clipped():
    assert descend([30.0, 0.25], Optimisation(1.0, "sgd")) == pytest.approx(-1.25)


@pytest.mark.parametrize(("patience", "steps"), [(float("inf"), 6), (2, 4)])
def test_reviews_keep_the_best_weights_and_may_stop_early(patience, steps, updates):
    scores = iter([1.0, 2.0, 2.05, 0.0, 1.0, 1.0])
    stopping = EarlyStopping(1, lambda: next(scores), patience, least_gain=0.1)

    assert descend([-1.0] * 6, Optimisation(1.0, "sgd"), stopping) == pytest.approx(2)
    assert len(updates) == steps


def test_the_best_weights_survive_an_interruption(interrupt):
    scores = iter([1.0, 2.0, 0.0, 0.0, 0.0])

    def work():
        return descend([-1.0] * 5, Optimisation(1.0, "sgd"), EarlyStopping(1, lambda: next(scores)))

    interrupt(work, at=3)

    assert work() == pytest.approx(2)


def test_divergence_is_an_error_and_not_a_score():
    with pytest.raises(ModelError, match=r"diverged at step 2 of 2.*learning_rate"):
        descend([1.0, float("nan")], Optimisation(1.0))
