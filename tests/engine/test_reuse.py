"""A result is reused only where all that decides it is known."""

import json
import os
import sys
import warnings
from pathlib import Path

import pytest

import intentbench
from intentbench.core.errors import DataWarning
from tests import toys
from tests.project import project  # noqa: F401

ROWS = toys.bot(count=6)
TESTED = toys.utterances("book", 12)[6:]
TABLE = """
[datasets.mine]
train = "bot.csv"
test = "test.csv"
[papers.ours]
citation = "A made-up paper"
systems = [{ name = "it", model = "tfidf" }]
[tables."ours/1"]
source = "A made-up paper, Table 1"
title = "Accuracy"
columns = [{ dataset = "mine", metric = "accuracy" }]
printed = { it = [100] }
"""
RECORDING = """
from intentbench import load_registry
from intentbench.plugin.cases import case_marks
from intentbench.jobs.papers.cells import PrintedTable

pytestmark = case_marks()

def test_cell(bench):
    table = PrintedTable(load_registry(), "ours/1")
    bench.cell(table, table.cells[0], train=True)
"""


class Reader(toys.Words):
    """It answers from a file, which it finds beside the project's own."""

    def __init__(self, files):
        self.file = Path(intentbench.load_registry().models["words"].folder, files[0])

    def predict(self, texts):
        return [(self.file.read_text(), 1.0)] * len(texts)


class Grumbler(toys.Words):
    def fit(self, texts, intents, *, seed):
        warnings.warn("cannot read this language", DataWarning, stacklevel=1)
        warnings.warn("did not converge", UserWarning, stacklevel=1)
        super().fit(texts, intents, seed=seed)


@pytest.fixture
def bot(project):  # noqa: F811
    project.write(ROWS)
    project.write(TESTED, "test.csv")
    return project


def run(model, **arguments):
    folder = intentbench.load_registry().models["words"].folder
    [summary] = intentbench.run(folder / "bot.csv", model, test=folder / "test.csv", **arguments)
    return summary


def test_a_model_that_reads_a_file_of_its_own_is_scored_afresh(bot):
    bot.configure('[datasets.mine]\ntrain = "bot.csv"\ntest = "test.csv"')
    bot.configure('[floors.guard]\nmodel = "remote"\nsplit = "mine"\nminimum = 0.9')
    bot.answer(TESTED)
    bot.pytest().assert_outcomes(passed=1)
    run("remote", save="old.json")

    bot.answer(TESTED, wrong=TESTED)

    with pytest.warns(DataWarning, match="match no intent"):
        after = run("remote", save="new.json")
    assert (after.cached, after.metrics["accuracy"]) == (False, 0)
    assert intentbench.compare("old.json", "new.json").regression
    bot.pytest().assert_outcomes(failed=1)
    assert [each.status for each in intentbench.plan("mine", "remote")] == ["to train"]


def test_an_entry_that_opts_in_is_keyed_by_the_files_that_it_names(bot, monkeypatch):
    bot.configure(
        f'[models.reader]\nclass = "{__name__}:Reader"\ncache = true\nsettings.files = ["said"]'
    )
    (said := bot.folder / "said").write_text("book")
    (bot.folder / "below").mkdir()
    monkeypatch.chdir("below")
    other = ROWS[-1].intent
    first, second, stamp = run("reader"), run("reader"), said.stat()

    said.write_text(other)
    os.utime(said, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))

    assert [(each.cached, each.metrics["accuracy"]) for each in (first, second, run("reader"))] == [
        (False, 1),
        (True, 1),
        (False, 0),
    ]


@pytest.mark.parametrize("opt_in", ["", "cache = true"])
def test_an_edited_factory_is_scored_afresh(bot, monkeypatch, opt_in):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(bot.folder)
    bot.configure(f'[models.made]\nclass = "factory:make"\n{opt_in}')

    def confidence(sharpness):
        Path("factory.py").write_text(
            "from intentbench.models.tfidf import Tfidf\n"
            f"def make(): return Tfidf(sharpness={sharpness})\n"
        )
        try:
            return run("made").evaluation.trials[0].answers[0].confidence
        finally:
            del sys.modules["factory"]

    assert confidence(0.01) < 0.5 < confidence(50.0)


def test_a_variant_with_a_class_of_its_own_does_not_inherit_the_promise(bot):
    bot.configure('[models.kept]\nbase = "words"\ncache = true\n[models.same]\nbase = "kept"')
    bot.configure('[models.other]\nbase = "kept"\nclass = "tests.toys:Words"')
    bot.configure('[models.never]\nbase = "tfidf"\ncache = false')

    twice = {name: run(name) and run(name) for name in ("same", "other", "never")}

    assert [name for name, second in twice.items() if second.cached] == ["same"]


def test_no_cache_trains_again(bot, cli):
    def is_cached(*flags):
        return cli("run", "--model", "tfidf", "--json", *flags).json["results"][0]["cached"]

    assert [is_cached(), is_cached(), is_cached("--no-cache")] == [False, True, False]
    planned = cli("run", "--model", "tfidf", "--no-cache", "--dry-run", "--json").json
    assert [each["status"] for each in planned["trainings"]] == ["to train"]


def test_no_cache_in_pytest_trains_again(bot, cache):
    bot.configure('[floors.guard]\nmodel = "tfidf"\nsplit = "example"\nminimum = 0.1')
    bot.pytest().assert_outcomes(passed=1)
    before = {file: file.stat().st_mtime_ns for file in cache.glob("results/*")}

    bot.pytest("--ib-no-cache").assert_outcomes(passed=1)

    assert before == {file: file.stat().st_mtime_ns for file in cache.glob("results/*")} != {}


def test_a_cached_run_shows_the_warnings_of_the_run_that_made_it(bot, cli):
    bot.configure(f'[models.grumbler]\nclass = "{__name__}:Grumbler"\ncache = true')
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        intentbench.run("bot.csv", "grumbler")

    again = cli("run", "bot.csv", "--model", "grumbler", "--json")

    assert again.json["results"][0]["cached"]
    assert again.err.count("cannot read this language") == again.err.count("not converge") == 1


def test_a_bundled_models_warning_outlasts_its_training(bot, cli, encoder):
    rows = [toys.Row(f"где мой заказ {n}", f"intent{n % 2}") for n in range(10)]
    data = bot.write(rows, "ru.csv")

    first, second = (
        cli("run", data, "--model", "fast-v1", "--folds", 2, "--json") for _ in range(2)
    )

    assert second.json["results"][0]["cached"]
    assert "reads only English" in first.err
    assert "reads only English" in second.err


def test_a_recorded_cell_counts_only_for_the_rows_that_it_was_measured_on(bot, cli):
    def status():
        return cli("table", "ours/1", "--json").json["cells"][0]["status"]

    bot.configure(TABLE)
    bot.write(ROWS[::3], "test.csv")
    Path("test_recording.py").write_text(RECORDING)
    bot.pytest("test_recording.py", "--import-mode=importlib").assert_outcomes(passed=1)
    assert status() == "reproduced"

    bot.write([toys.Row(f"{row.text} too", row.intent) for row in ROWS])
    assert status() == "not-run"

    bot.pytest("test_recording.py", "--import-mode=importlib").assert_outcomes(passed=1)
    bot.write(ROWS)
    assert status() == "reproduced", "each project's run is kept beside the other's"


@pytest.mark.parametrize("test", ["data/test.csv", "copied.csv"])
def test_no_test_row_helps_to_choose_a_threshold(bot, cli, test):
    from tests.toy_models import TRAININGS

    bot.write(ROWS, "data/train.csv")
    bot.write(TESTED, "data/test.csv")
    bot.write(TESTED, "copied.csv")
    bot.configure('[models.voter]\nclass = "tests.toy_models:WordVoter"')
    TRAININGS.clear()

    outcome = cli("run", "data", "--test", test, "--model", "voter", "--max-wrong", 0.2, "--json")

    assert outcome.json["results"][0]["advice"]["curve"]
    _, *for_advice = (set(texts) for texts, *_ in TRAININGS)
    assert set().union(*for_advice) == {row.text for row in ROWS}


def test_a_test_set_alone_scores_a_bot_that_needs_no_training(bot, cli):
    bot.answer(TESTED, wrong=TESTED[:3])

    [result] = cli("run", "--test", "test.csv", "--model", "remote", "--json").json["results"]

    assert (result["n_train"], result["metrics"]["accuracy"]) == (0, 0.5)
    assert "example" not in json.dumps(result["data"])


def test_a_test_set_alone_is_refused_for_a_model_that_learns(bot, cli):
    outcome = cli("run", "--test", "test.csv", "--model", "tfidf")

    assert (outcome.status, "needs training data" in outcome.err) == (2, True)
