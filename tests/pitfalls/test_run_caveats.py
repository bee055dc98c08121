"""What a run says beside its scores, fresh or cached."""

import re

import pytest

import intentbench
from intentbench import Row
from tests import toys

UNSEEN = Row("tracka a trackb", "track")


def flat(text):
    return " ".join(text.split())


@pytest.fixture
def leaky(project):
    copied = [Row(f"{row.text.title()}?", row.intent) for row in toys.utterances("book", 3)]
    return project.write(toys.bot()), "--test", project.write([*copied, UNSEEN], "test.csv")


def test_test_rows_that_are_trained_on_are_counted_every_time(cli, leaky):
    for _ in range(2):
        outcome = cli("run", *leaky, "--model", "tfidf")

        assert "Training data: 120 rows (120 in 6 intents, 0 out of scope)" in outcome.out
        assert "3 of them also trained on" in flat(outcome.out)
        assert "3 of 4 test rows are also trained on" in outcome.err
    [result] = cli("run", *leaky, "--model", "tfidf", "--json").json["results"]
    assert (result["cached"], result["n_leaked"]) == (True, 3)


def test_a_report_counts_them(project, cli, leaky):
    skips = ("--skip", "audit", "--skip", "papers", "--skip", "curves")

    outcome = cli("report", *leaky, "--model", "words", "--out", "page.html", "--json", *skips)

    bot, models = (project.folder / "page.html").read_text("utf-8").split('id="models-1"')
    assert outcome.json["n_leaked"] == {"bot.csv": 3}
    assert all("3 of 4 test rows are also trained on" in part for part in (bot, models))


def test_a_named_split_counts_them_unless_it_is_cross_validated(project, cli, leaky):
    project.configure('[datasets.mine]\ntrain = "bot.csv"\ntest = "test.csv"')

    with pytest.warns(UserWarning, match="mine: 3 of 4 test rows are also trained on"):
        intentbench.run("mine", "words")
    assert "trained on" not in cli("run", "mine", "--model", "words", "--folds", 2).err


def test_a_predicted_name_is_reported_only_if_it_is_no_intent_at_all(project, cli):
    test = [Row(f"text {number}", "book") for number in range(4)]
    guesses = ("BOOK", "BOOK", "track", None)
    project.script({row.text: (guess, 0.9) for row, guess in zip(test, guesses, strict=True)})
    arguments = (project.write(toys.bot()), "--test", project.write(test, "test.csv"))

    for _ in range(2):
        outcome = cli("run", *arguments, "--model", "remote", "--json")

        assert outcome.json["results"][0]["unknown_predictions"] == {"BOOK": 2}
        assert 'count as wrong: "BOOK" (2 rows).' in outcome.err


@pytest.mark.parametrize("split", ["example", "example/kumar-1-shot/fsid"])
def test_seeds_that_change_nothing_are_no_spread(project, cli, split):
    printed = cli("run", split, "--model", "words", "--seeds", 3).out
    [result] = cli("run", split, "--model", "words", "--seeds", 3, "--json").json["results"]

    assert "±" not in printed
    assert "Every seed trains on the same rows" in printed
    assert "The 3 seeds change no answer of words" in flat(printed)
    assert (result["seeds_change_nothing"], result["spread"]["accuracy"]) == (True, 0)


def test_seeds_that_redraw_the_rows_or_the_folds_give_a_spread(project, cli):
    for data in ("example/5-shot", project.write(toys.bot())):
        printed = cli("run", data, "--model", "words", "--seeds", 2).out

        assert re.search(r"(?m)^Accuracy: +[\d.]+ ± ", printed)
        assert "same rows" not in printed


def test_a_mark_in_one_text_moves_no_other_text_to_another_fold(project):
    def folds(name, mark):
        marked = [Row(f"booka the bookb {number}{mark}", "book") for number in range(10)]
        project.init([*toys.bot(), *marked], name=name)
        baseline = (project.folder / f"intentbench-baseline-{name}.json").read_text("utf-8")
        return re.findall(r'"fold": (\d)', baseline)

    assert folds("plain", "!") == folds("marked", "%")
