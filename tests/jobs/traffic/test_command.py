"""`intentbench traffic`, from the log to the labelled sheet and back."""

import csv
from pathlib import Path

import pytest

import intentbench

TESTS = intentbench.load_split("example").test
TRUTH = {row.text: row.intent or "out_of_scope" for row in TESTS}
FREQUENT = TESTS[0].text
TRAFFIC = ("traffic", "log.csv", "--bot", "example", "--model", "tfidf")


def write(name, rows):
    with Path(name).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)


def read(name):
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def label(name, columns=("id", "text", "intent", "suggested"), done=None):
    rows = read(name)
    for row in rows[:done]:
        row["intent"] = TRUTH.get(row["text"]) or TRUTH[row["text"][:-1]]
    write(name, [columns, *([row[column] for column in columns] for row in rows)])


@pytest.fixture(autouse=True)
def log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dated = [*(("2024-03-06", text) for text in TRUTH), *[("2024-03-17", FREQUENT)] * 30]
    write("log.csv", [("date", "text"), *dated])
    return [text for _, text in dated]


@pytest.fixture
def answers():
    [result] = intentbench.run("example", "tfidf")
    return {answer.row.text: answer for answer in result.evaluation.trials[0].answers}


def test_without_labels(cli, log, answers):
    threshold = answers[FREQUENT].confidence
    found = cli(*TRAFFIC, "--threshold", threshold, "--json").json
    given = [answers[text].predicted for text in log if answers[text].confidence >= threshold]
    given = list(filter(None, given))
    assert (found["messages"], found["answered"]) == (120, pytest.approx(len(given) / 120))
    assert found["intents"] == pytest.approx({each: given.count(each) / 120 for each in given})
    intents = intentbench.load_split("example").intents
    assert found["unreached"] == [intent for intent in intents if intent not in given]
    weeks = [(week["start"], week["messages"]) for week in found["weeks"]]
    assert weeks == [("2024-03-04", 90), ("2024-03-11", 30)]
    assert found["weeks"][1]["intents"] == {answers[FREQUENT].predicted: 1}
    assert found["right"] is found["threshold"] is None


def test_distance_tells_the_training_data_from_another_subject():
    trained = [row.text for row in intentbench.load_split("example").train if row.intent]
    assert intentbench.traffic(trained, "example", model="tfidf").unfamiliar == 0
    foreign = ["物理学の講義", "χημεία", "ψάρι", "электричка", "космос"]
    with pytest.warns(match="script"):
        assert intentbench.traffic(foreign, "example", model="tfidf").unfamiliar > 0.5


def test_a_sheet_of_every_message_gives_the_true_figures(cli, log, answers):
    assert "Wrote 90 messages" in cli(*TRAFFIC, "--sample", 200, "--out", "sheet.csv").out
    assert (read("sheet.csv")[0]["text"], read("sheet.csv")[0]["repeats"]) == (FREQUENT, "31")
    label("sheet.csv")
    found = cli(*TRAFFIC, "--labels", "sheet.csv", "--max-wrong", 0.1, "--json").json
    said = [answers[text] for text in log]
    for key, among in (("right", said), ("in_scope", [each for each in said if each.row.intent])):
        truth = sum(each.predicted == each.row.intent for each in among) / len(among)
        assert found[key] == pytest.approx({"value": truth, "low": truth, "high": truth})
    given = [each for each in said if each.predicted and each.confidence >= found["threshold"]]
    assert sum(each.predicted != each.row.intent for each in given) <= 0.1 * len(given)
    assert found["promise"]["answered"] == pytest.approx(len(given) / 120)


def test_a_promise_that_cannot_be_kept_is_refused(cli):
    write("log.csv", [["text"], *([f"{text}{end}"] for text in TRUTH for end in ("", "!"))])
    cli(*TRAFFIC, "--sample", 40, "--out", "sheet.csv")
    label("sheet.csv", done=10)
    outcome = cli(*TRAFFIC, "--labels", "sheet.csv", "--max-wrong", 0)
    found = cli(*TRAFFIC, "--labels", "sheet.csv", "--max-wrong", 0, "--json").json
    assert found["threshold"] is None
    assert "No threshold can promise" in outcome.out
    assert f"promise is at most {found['possible']['max_wrong']:.0%}" in outcome.out


def test_a_larger_sheet_keeps_the_labels_and_none_is_written_over(cli):
    cli(*TRAFFIC, "--sample", 20, "--out", "sheet.csv")
    label("sheet.csv")
    refused = cli(*TRAFFIC, "--sample", 40, "--out", "sheet.csv")
    assert (refused.status, "holds labels" in refused.err) == (2, True)
    cli(*TRAFFIC, "--sample", 40, "--out", "more.csv", "--labels", "sheet.csv")
    assert [bool(row["intent"]) for row in read("more.csv")] == [True] * 20 + [False] * 20


def test_a_larger_sheet_takes_the_seed_of_the_first(cli):
    cli(*TRAFFIC, "--sample", 20, "--out", "sheet.csv", "--seed", 7)
    label("sheet.csv")
    larger = (*TRAFFIC, "--sample", 40, "--labels", "sheet.csv", "--out")
    assert "lacks" not in cli(*larger, "more.csv").err
    assert sum(bool(row["intent"]) for row in read("more.csv")) == 20
    outcome = cli(*larger, "other.csv", "--seed", 0)
    kept = sum(bool(row["intent"]) for row in read("other.csv"))
    assert f"lacks {20 - kept} labelled rows of sheet.csv" in outcome.err


def test_blank_rows_are_not_blamed_on_the_bot(cli):
    cli(*TRAFFIC, "--sample", 40, "--out", "sheet.csv")
    label("sheet.csv", done=1)
    asked = (*TRAFFIC, "--labels", "sheet.csv", "--max-wrong", 0)
    assert cli(*asked, "--json").json["in_doubt"] == pytest.approx(89 / 120)
    said = cli(*asked).out
    assert ("Label the blank rows" in said, "Improve the bot" in said) == (True, False)


def test_messages_that_were_trained_on_do_not_count(cli):
    cli(*TRAFFIC, "--sample", 200, "--out", "sheet.csv")
    label("sheet.csv")
    asked = ("traffic", "log.csv", "--model", "tfidf", "--labels", "sheet.csv", "--bot")
    assert "flatter" not in cli(*asked, "example").err
    assert "flatter" in cli(*asked, "sheet.csv").err

    train = [(row.text, row.intent or "oos") for row in intentbench.load_split("example").train]
    write("bot.csv", [("text", "intent"), *train, *list(TRUTH.items())[:10]])
    outcome = cli(*asked, "bot.csv", "--json")
    assert (outcome.json["labelled"], outcome.json["trained_on"]) == (80, 40)
    assert "left out 10 labelled rows" in outcome.err
    assert "are for the other 80" in " ".join(cli(*asked, "bot.csv").out.split())


@pytest.mark.parametrize("command", ["traffic", "discover"])
def test_a_script_that_the_examples_lack_is_pointed_out(cli, command):
    Path("log.txt").write_text("где мой заказ\nверните деньги\nok\n", encoding="utf-8")
    asked = (command, "log.txt", "--model", "tfidf", "--bot")
    assert "92% of its letters are in a script" in cli(*asked, "example").err
    write("bot.csv", [("text", "intent"), ("привет", "greet"), ("пока", "leave")])
    assert "script" not in cli(*asked, "bot.csv").err


@pytest.mark.parametrize("columns", [("id", "text", "intent"), ("text", "intent")])
def test_a_sheet_for_training_gives_no_estimate(cli, columns):
    cli(*TRAFFIC, "--sample", 30, "--out", "sheet.csv", "--for-training")
    label("sheet.csv", columns)
    outcome = cli(*TRAFFIC, "--labels", "sheet.csv")
    assert (outcome.status, "chosen for training" in outcome.err) == (2, True)


def test_a_half_done_sheet_is_a_test_set(cli):
    cli(*TRAFFIC, "--sample", 40, "--out", "sheet.csv")
    label("sheet.csv", done=20)
    outcome = cli("run", "example", "--test", "sheet.csv", "--model", "tfidf", "--json")
    assert outcome.json["results"][0]["n_test"] == 20
    train = intentbench.load_split("example").train
    write("bot.csv", [("text", "intent"), *((row.text, row.intent or "oos") for row in train)])
    assert cli("init", "bot.csv", "--test", "sheet.csv", "--model", "tfidf").status == 0
    verdict = intentbench.gate()
    assert "no intent" in " ".join(verdict.warnings)
    assert (verdict.passed, len(verdict.answers)) == (True, 20)


@pytest.mark.parametrize(
    ("flags", "problem"),
    [
        (["--sample", 10], "a size and a file"),
        (["--for-training"], "a size and a file"),
        (["--sample", 0, "--out", "s.csv"], "The sample is 0"),
        (["--sample", 5, "--out", "s.csv", "--seed", -1], "The seed is -1"),
        (["--sample", 5, "--out", "log.csv"], "is read by this command"),
        (["--sample", 5, "--out", "s.xlsx"], "written as CSV"),
        (["--max-wrong", 0.1], "needs --labels"),
        (["--max-wrong", 5, "--labels", "s.csv"], "a share from 0 to 1"),
        (["--labels", "missing.csv"], "missing.csv: cannot read"),
        (["--labels", "log.csv"], 'columns "text" and "intent"'),
        (["--threshold", 50], "from 0 to 1"),
    ],
)
def test_a_bad_request_is_explained(cli, flags, problem):
    outcome = cli(*TRAFFIC, *flags)
    assert outcome.status == 2
    assert problem in outcome.err


@pytest.mark.parametrize("command", ["traffic", "discover"])
def test_an_empty_log_and_one_that_the_model_cannot_read(cli, command, encoder):
    Path("log.txt").write_text("\n", encoding="utf-8")
    assert "holds no messages" in cli(command, "log.txt", "--bot", "example").err
    Path("log.txt").write_text("我的订单在哪里\n我要退款\n你好\n", encoding="utf-8")
    bot = ["--bot", "example"] if command == "traffic" else []
    english_only = cli(command, "log.txt", *bot, "--model", "fast-v1")
    assert "Use the model fast-multilingual" in english_only.err


def test_the_bot_may_be_in_memory_and_the_model_a_function():
    bot = {"greet": ["hello", "hi there"], "leave": ["bye", "see you"]}

    def by_length(text):
        return ("greet", 0.9) if len(text) > 3 else ("leave", 0.4)

    found = intentbench.traffic(
        ["hello", "hello", "hey", "ciao"], bot, model=by_length, threshold=0.5
    )
    assert (found.answered, found.intents, found.unreached) == (0.75, {"greet": 0.75}, ["leave"])
