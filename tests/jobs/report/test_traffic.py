import csv
from pathlib import Path

import pytest

import intentbench
from intentbench.render.wording import WORSE_LIVE
from tests.jobs.report.pages import MARKUP, Page

QUICK = ("--model", "tfidf", "--out", "page.html", "--skip=papers", "--skip=curves", "--skip=audit")
QUICK += ("--skip=robustness",)


@pytest.fixture(autouse=True)
def _in_a_fresh_folder(tmp_path, monkeypatch, no_drawing):
    monkeypatch.chdir(tmp_path)


def write(name, rows):
    with Path(name).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)


def test_a_log_adds_its_figures_and_missing_intents(cli):
    truth = {
        row.text: row.intent or "out_of_scope" for row in intentbench.load_split("example").test
    }
    odd = f"zebra xylophone {MARKUP}"
    write("log.csv", [("date", "text"), *(("2024-03-06", text) for text in [*truth, *[odd] * 20])])
    write("sheet.csv", [("text", "intent"), *truth.items(), (odd, "out_of_scope")])

    cli("report", "example", "--traffic", "log.csv", "--labels", "sheet.csv", *QUICK)

    found = intentbench.traffic("log.csv", "example", labels="sheet.csv", model="tfidf")
    page = Page("page.html")
    assert f"On real messages, tfidf is right {found.right.value:.1%} of the time" in page.opening
    assert "accurate" not in page.opening
    assert "no date" not in page.text
    assert f"Right {found.right.value:.1%} of all messages" in page.text
    for words in ("2024-03-04", "Proposed intents", odd):
        assert words in page.text
    assert (page.count("script"), page.count("img")) == (1, 0)


def test_the_headline_says_that_it_leaves_out_messages_that_were_trained_on(cli):
    split = intentbench.load_split("example")
    rows = [(row.text, row.intent or "out_of_scope") for row in [*split.test, *split.train[:5]]]
    write("log.csv", [("text",), *((text,) for text, _ in rows)])
    write("sheet.csv", [("text", "intent"), *rows])

    cli("report", "example", "--traffic", "log.csv", "--labels", "sheet.csv", *QUICK)

    assert "on the log’s 90 messages that it was not trained on" in Page("page.html").opening


def test_a_sheet_of_only_the_right_answers_gives_no_headline(cli):
    [run] = intentbench.run("example", "tfidf")
    answers = run.evaluation.trials[0].answers
    write("log.csv", [("text",), *((each.row.text,) for each in answers)])
    labels = [(a.row.text, a.predicted if a.predicted == a.row.intent else "") for a in answers]
    write("sheet.csv", [("text", "intent"), *labels])

    cli("report", "example", "--traffic", "log.csv", "--labels", "sheet.csv", *QUICK)

    page = Page("page.html")
    assert "The labels cannot show how often tfidf is right" in page.opening
    assert "Warning: sheet.csv: " in page.opening
    assert "of the time" not in page.opening
    assert "Right 100.0%" not in page.section("traffic")


def test_messages_with_no_date_are_counted_beside_the_weeks(cli):
    texts = [row.text for row in intentbench.load_split("example").test[:10]]
    dates = ["2024-03-06"] * 7 + [""] * 3
    write("log.csv", [("date", "text"), *zip(dates, texts, strict=True)])

    cli("report", "example", "--traffic", "log.csv", *QUICK)
    printed = cli("traffic", "log.csv", "--bot", "example", "--model", "tfidf").out

    for each in (Page("page.html").text, printed):
        assert "The weeks leave out 3 messages with no date, of 10 in all." in each


def test_figures_from_the_training_data_alone_say_so(awkward):
    # Beside the leaderboard, and each of two models' scores and thresholds.
    assert awkward.text.count(WORSE_LIVE) == 5


def test_with_a_test_set_only_the_threshold_says_so(cli):
    cli("report", "example", "--max-wrong", 0.3, *QUICK)
    assert Page("page.html").text.count(WORSE_LIVE) == 1


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["example", "--labels", "sheet.csv"], "needs --traffic"),
        (["example", "example/5-shot", "--traffic", "log.txt"], "Name one DATA"),
    ],
)
def test_a_log_is_for_one_bot(cli, arguments, problem):
    assert problem in cli("report", *arguments, *QUICK).err
