"""What a person reads first in the output of `run` and `score`."""

import re

import pytest

from tests import parrot, toys

MODELS = ["fast-multilingual", "rasa-server", "dialogflow-cx", "watson", "tfidf"]
OUT_OF_SCOPE = [("x out_of_scope", "out_of_scope"), ("y zoo", "out_of_scope")]


@pytest.fixture(autouse=True)
def parrots(project, monkeypatch):
    """Five models with names of a usual length, which get 90, 60, 88, 90 and 60 rows right."""
    monkeypatch.setenv("COLUMNS", "80")
    entries = (
        f'[models.{name.upper()}]\nbase = "parrot"\nsettings.turn = {turn}\n'
        for turn, name in enumerate(MODELS)
    )
    data = parrot.dataset("bot", [*parrot.scoring(90, 60, 88), *OUT_OF_SCOPE])
    project.configure("".join([parrot.MODEL, data, *entries]))


def flags(count):
    return [word for name in MODELS[:count] for word in ("--model", name.upper())]


def flat(text):
    return " ".join(text.split())


def test_one_model_is_described_in_words(cli):
    printed = cli("run", "bot", "--model", "parrot", "--threshold", 0.857).out

    assert printed.splitlines()[0] == "parrot on bot, threshold 0.857"
    assert printed.split("\n\n")[1].splitlines() == [
        "Accuracy:     90.0% of 100 in-scope rows (95% interval 82.6-94.5)",
        "At threshold: 90.0% of those rows still get the right answer",
        "Out of scope: 50.0% of 2 rows refused (95% interval 9.5-90.5)",
        "Time:         60.0 s to train",
    ]
    assert re.search(r"(?m)^bank +50 +5 +5 +\d$", printed)


def test_metrics_go_by_their_names_only_with_all(cli):
    short, full = (cli("run", "bot", *flags(2), *more).out for more in ([], ["--all"]))
    metrics = cli("run", "bot", *flags(1), "--json").json["results"][0]["metrics"]

    assert [name for name in metrics if name in short] == ["accuracy"]
    assert all(re.search(rf"(?m)^{name} +\d", full) for name in metrics)


@pytest.mark.parametrize("count", [1, 2, 5])
@pytest.mark.parametrize("more", ["", "--seeds 2 --threshold 0.857", "--all --perturb case"])
def test_up_to_five_models_fit_eighty_columns(cli, count, more):
    outcome = cli("run", "bot", *flags(count), *more.split())

    printed = outcome.out
    assert outcome.status == 0, outcome.err

    assert max(map(len, printed.splitlines())) <= 80
    assert len(re.findall(r"(?m)^model ", printed)) == (count > 1)


def test_each_lead_gets_a_verdict(cli):
    three, five = (flat(cli("run", "bot", *flags(count)).out) for count in (3, 5))

    assert "FAST-MULTILINGUAL is the most accurate on 100 in-scope rows" in three
    assert "2.0 points ahead of DIALOGFLOW-CX, which could be noise (p = 0.500)" in three
    assert "30.0 points ahead of RASA-SERVER, which is beyond noise (p < 0.001)" in three
    assert "is joint first" in five
    assert "level with WATSON" in five


@pytest.mark.parametrize(
    ("line", "expected"),
    [("a,zoo,zoo", "Out of scope: not tested"), ("a,,zoo", "Accuracy: not tested")],
)
def test_what_the_rows_cannot_show_is_said_to_be_untested(cli, tmp_path, line, expected):
    (tmp_path / "answers.csv").write_text(f"text,intent,predicted\n{line}\n")

    assert expected in flat(cli("score", "answers.csv").out)


def test_several_models_get_their_thresholds_in_one_table(project, cli):
    rows = toys.bot()
    project.answer(rows, wrong=rows[::2], guess="track")

    models = "--model", "tfidf", "--model", "remote"
    printed = cli("run", project.write(rows), *models, "--max-wrong", 0.05).out

    assert re.search(
        r"(?m)^tfidf +0\.\d+ +cross-validated +[0-5]\.\d% of 12\d +0.0% of 120$", printed
    )
    assert re.search(r"(?m)^tfidf .* 100.0% at 0\.8 ", printed)
    assert "with its intent left out of training" in flat(printed)
    assert re.search(r"(?m)^remote +none +cross-validated", printed)
    assert "live traffic is usually worse" in flat(printed)
