import csv
from pathlib import Path

import pytest

import intentbench
from intentbench.render.wording import TRAINING_DATA_ALONE
from tests.jobs.report.pages import MARKUP, Page

QUICK = ("--model", "tfidf", "--out", "page.html", "--skip=papers", "--skip=curves", "--skip=audit")
QUICK += ("--skip=robustness",)


@pytest.fixture(autouse=True)
def _in_a_fresh_folder(tmp_path, monkeypatch, no_drawing):
    monkeypatch.chdir(tmp_path)


def write(name, rows):
    with Path(name).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)


def test_a_log_adds_its_figures_warnings_and_missing_intents(cli):
    truth = {
        row.text: row.intent or "out_of_scope" for row in intentbench.load_split("example").test
    }
    odd = f"zebra xylophone {MARKUP}"
    write("log.csv", [("date", "text"), *(("2024-03-06", text) for text in [*truth, *[odd] * 20])])
    write("sheet.csv", [("text", "intent"), *truth.items(), (odd, "")])

    cli("report", "example", "--traffic", "log.csv", "--labels", "sheet.csv", *QUICK)

    with pytest.warns(match="the labelled rows say nothing"):
        found = intentbench.traffic("log.csv", "example", labels="sheet.csv", model="tfidf")
    page = Page("page.html")
    assert f"On real messages, tfidf is right {found.right.value:.1%} of the time" in page.opening
    assert "accurate" not in page.opening
    assert f"{found.right.value:.1%} {100 * found.right.low:.1f}" in page.text
    for words in ("the labelled rows say nothing", "2024-03-04", "Proposed intents", odd):
        assert words in page.text
    assert (page.count("script"), page.count("img")) == (1, 0)


def test_figures_from_the_training_data_alone_say_so(awkward):
    # Beside the leaderboard, and each of two models' scores and thresholds.
    assert awkward.text.count(TRAINING_DATA_ALONE) == 5


def test_with_a_test_set_only_the_threshold_says_so(cli):
    cli("report", "example", "--max-wrong", 0.3, *QUICK)
    assert Page("page.html").text.count(TRAINING_DATA_ALONE) == 1


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["example", "--labels", "sheet.csv"], "needs --traffic"),
        (["example", "example/5-shot", "--traffic", "log.txt"], "Name one DATA"),
    ],
)
def test_a_log_is_for_one_bot(cli, arguments, problem):
    assert problem in cli("report", *arguments, *QUICK).err
