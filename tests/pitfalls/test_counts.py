"""Every figure says how many rows it is a share of, and a bot has one size."""

import re

import pytest

import intentbench
from intentbench import Row
from tests import toys
from tests.project import EXACT_ONLY

OUT_OF_SCOPE = [Row(f"weather{number} today", None) for number in range(7)]
# With repeats, so that its rows, its in-scope rows and its distinct texts all differ in number.
BOT = [*toys.bot(count=10), *toys.utterances("book", 3), *OUT_OF_SCOPE]
SIZE = "70 rows (63 in 6 intents, 7 out of scope)"


def flat(text):
    return " ".join(text.split())


@pytest.mark.parametrize(
    "command",
    [
        "show",
        "run --model words",
        "init --model words",
        f"audit {' '.join(EXACT_ONLY)}",
        "convert --out bot.yml",
    ],
)
def test_every_command_counts_a_bot_alike(project, cli, command):
    name, *flags = command.split()

    printed = flat(cli(name, project.write(BOT), *flags).out)

    assert SIZE in printed
    assert not re.search(r"\d utterances", printed.partition("Warning")[0])


def test_the_gate_and_its_page_count_it_alike_too(project):
    project.init(BOT)

    printed = flat(project.pytest("--ib-summary", "gate.md").stdout.str())
    intentbench.write_report(out="page.html", skip=["audit", "papers"])
    page = flat((project.folder / "page.html").read_text("utf-8"))

    assert "passed: accuracy 100.0% on 63 in-scope rows" in printed
    assert "of 67 distinct utterances correctly" in printed
    assert all(SIZE in each for each in (printed, page, (project.folder / "gate.md").read_text()))
    assert "on 63 in-scope rows" in page
    assert "on 7 out-of-scope rows" in page
    assert "tested on 63 in-scope rows" in page


def test_each_metric_of_a_run_has_its_own_rows(project, cli):
    arguments = ("run", project.write(BOT), "--model", "words", "--max-wrong", 0.2)

    printed, [result] = cli(*arguments).out, cli(*arguments, "--json").json["results"]

    assert "Accuracy: 100.0% of 63 in-scope rows" in flat(printed)
    assert "Out of scope: 100.0% of 7 rows refused" in flat(printed)
    assert re.search(r"(?m)^mcc +100.0 +70$", cli(*arguments, "--all").out)
    assert "0.0% of 63 answers are wrong and 0.0% of 63 in-scope rows go" in flat(printed)
    assert (result["n_test"], result["rows"]["accuracy"], result["rows"]["auroc"]) == (70, 63, 70)
    assert result["rows"].keys() == result["metrics"].keys()


def test_score_counts_the_rows_of_each_metric(cli, tmp_path):
    file = tmp_path / "answers.csv"
    file.write_text("text,intent,predicted\na,zoo,zoo\nb,bank,zoo\nc,,zoo\n")

    assert "Accuracy: 50.0% of 2 in-scope rows" in flat(cli("score", file).out)
    assert cli("score", file, "--json").json["rows"]["oos_recall"] == 1


def test_a_missed_floor_counts_its_rows(project):
    rows = [*toys.bot(["book", "track"], 10), *OUT_OF_SCOPE]
    project.answer(rows, wrong=[*rows[:2], *OUT_OF_SCOPE[:1]], guess="track")
    project.init(rows, model="remote")
    project.configure(
        "floors = { oos_recall = 1.0 }\n"
        "intent_floors = { book = { recall = 0.9 }, track = { precision = 0.9 } }\n"
        '[floors.high]\nmodel = "tfidf"\nsplit = "example"\nmeasured = 0.99\nmargin = 0.01'
    )

    printed = flat(project.pytest().stdout.str())

    assert "oos_recall is 85.71%, under its floor of 100.00%, on 7 out-of-scope rows" in printed
    assert "recall of book is 80.00%, under its floor of 90.00%, on 10 rows" in printed
    assert "83.33%, under its floor of 90.00%, on the 12 in-scope rows predicted as it" in printed
    assert "under its floor of 98.00% Measured on 75 in-scope rows" in printed


def test_a_gate_counts_the_test_rows_that_are_trained_on(project, cli):
    copied = [Row(f"{row.text.upper()}!", row.intent) for row in toys.utterances("book", 3)]
    test = project.write([*copied, Row("tracka a trackb", "track")], "test.csv")

    made = cli("init", project.write(BOT), "--test", test, "--model", "words", "--json")
    printed = flat(project.pytest().stdout.str())

    assert made.json["n_leaked"] == 3
    assert [row["place"] for row in made.json["leaked"]] == [f"{test}:{n}" for n in (2, 3, 4)]
    assert "3 of 4 test rows are also trained on" in made.err
    assert "3 of 4 test rows are also trained on" in printed


def test_a_gate_names_predictions_that_are_no_intent(project):
    rows = toys.bot()
    project.answer(rows, wrong=toys.of(rows, "book"), guess="BOOK")

    assert '"BOOK" (20 rows)' in " ".join(project.init(rows, model="remote").warnings)
