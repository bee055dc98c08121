"""Edits that were once misjudged, by the default model on public data and on the samples."""

import random
import shutil

import pytest

import intentbench
from intentbench.core.rows import normalise
from tests.project import kinds
from tests.repository import Repository


@pytest.fixture(autouse=True)
def one_cache(encoder, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("INTENTBENCH_CACHE", str(tmp_path_factory.getbasetemp() / "example"))


def test_two_branches_that_add_the_same_intent_under_two_names(project, shared):
    samples, repository = shared / "faults/gate/merged-twins", Repository.create(project.folder)
    (project.folder / "data").mkdir()
    shutil.copyfile(samples / "base.csv", "data/base.csv")
    intentbench.init("data")
    repository.commit()
    for name in "ab":
        repository.branch(name)
        shutil.copyfile(samples / f"{name}.csv", f"data/{name}.csv")
        assert intentbench.gate(update=True).accepted == []
        repository.commit()
    repository.git("checkout", "main")

    verdicts = []
    for name in "ab":
        repository.git("merge", "--no-ff", name, "-m", "Merge")
        verdicts.append(intentbench.gate().passed)

    assert verdicts == [True, False]


def test_two_such_intents_in_one_change(project, shared):
    samples = shared / "faults/gate/merged-twins"
    (project.folder / "data").mkdir()
    shutil.copyfile(samples / "base.csv", "data/base.csv")
    intentbench.init("data")
    for name in "ab":
        shutil.copyfile(samples / f"{name}.csv", f"data/{name}.csv")

    assert "overlaps" in intentbench.gate().alarms[0].message


def test_a_small_bot_that_gains_three_intents(project, shared):
    samples, data = shared / "faults/gate/three-new-intents", project.folder / "bot.csv"
    shutil.copyfile(samples / "bot.csv", data)
    intentbench.init(data)
    data.write_text(data.read_text() + (samples / "more.csv").read_text())

    assert kinds(intentbench.gate()) == []


@pytest.mark.parametrize("draw", range(3))
def test_a_batch_of_live_messages_that_are_rightly_labelled(project, mirror, draw):
    split = intentbench.load_split("sofmattress")
    known = {normalise(row.text) for row in split.train}
    live = {normalise(row.text): row for row in split.test if row.intent}
    batch = random.Random(draw).sample([live[text] for text in sorted(live.keys() - known)], 200)
    project.init(split.train, "fast")

    assert [alarm.message for alarm in project.gate([*split.train, *batch]).alarms] == []
