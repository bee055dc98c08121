"""Scores that quietly mean something else."""

from itertools import permutations

import pytest

import intentbench
from intentbench.core.rows import Row
from tests.project import EXACT_ONLY
from tests.toys import bot, utterances, without


def run_on(project, cli, train, test, model, *arguments):
    test_file = project.write(test, "test.csv")
    return cli("run", project.write(train), "--test", test_file, "--model", model, *arguments)


@pytest.mark.parametrize(
    ("threshold", "in_scope_accuracy", "oos_recall"),
    [(0, 1, 0), (0.2, 1, 0), (0.35, 1, 1), (0.6, 0.5, 1), (1, 0, 1)],
)
def test_a_threshold_never_touches_the_raw_guess(
    project, cli, threshold, in_scope_accuracy, oos_recall
):
    test = [Row("a", "refund"), Row("b", None), Row("c", "track")]
    project.script({"a": ("refund", 0.35), "b": ("track", 0.2), "c": ("track", 0.9)})
    (project.folder / "said.csv").write_text(
        "text,intent,predicted,confidence\n"
        "a,refund,refund,0.35\nb,NO_NODES_DETECTED,track,0.2\nc,track,track,0.9\n"
    )
    flags = ("--threshold", threshold, "--json")
    [result] = run_on(project, cli, bot(), test, "remote", *flags).json["results"]
    expected = {"accuracy": 1, "in_scope_accuracy": in_scope_accuracy, "oos_recall": oos_recall}
    verdict = project.init(bot(), "remote", test="test.csv", threshold=threshold)
    scored = cli("score", "said.csv", *flags).json
    for metrics in (result["metrics"], scored["metrics"], verdict.metrics):
        assert {metric: metrics[metric] for metric in expected} == expected
    assert result["confusions"] == []
    assert {each.row.text: each.predicted for each in verdict.answers}["a"] == "refund"


def test_many_intents_give_ranked_pairs_that_fit_a_terminal(project, cli):
    names = [f"a_rather_long_family_of_related_intents_number_{n:03}" for n in range(150)]
    rows = [Row(f"{'so very ' * 9}{n} {copy}", names[n]) for n in range(150) for copy in range(4)]
    mistakes = dict.fromkeys(rows[40:43], names[7]) | dict.fromkeys(rows[:2], "retired")
    mistakes[rows[-1]] = None
    project.script({row.text: (mistakes.get(row, row.intent), 0.9) for row in rows})
    run = ("run", project.write(rows), "--model", "remote")

    [result] = cli(*run, "--json").json["results"]
    assert [
        (each["intent"], each["predicted"], each["count"]) for each in result["confusions"]
    ] == [
        (names[10], names[7], 3),
        (names[0], "retired", 2),
        (names[149], None, 1),
    ]
    places = {each["place"] for each in result["confusions"][1]["utterances"]}
    assert places == {"bot.csv:2", "bot.csv:3"}
    assert len(result["intents"]) == 151

    shown = cli(*run).out
    assert "-> retired (2 of 4)" in shown
    assert "bot.csv:601" in shown
    assert len(shown.splitlines()) < 60
    assert max(map(len, (shown + cli(*run, "--all").out).splitlines())) <= 80


@pytest.mark.filterwarnings("always::intentbench.core.errors.DataWarning")
@pytest.mark.parametrize("typo", ["Book", "boook", "book_"])
def test_unseen_test_intents_are_named_and_counted(project, cli, typo):
    test = [Row("booka bookb", "book"), Row("bookc bookd", typo), Row("stop it", "cancel")]
    outcome = run_on(project, cli, bot(["book", "price"]), test, "words", "--json")
    assert outcome.json["results"][0]["metrics"]["accuracy"] == pytest.approx(1 / 3)
    assert f'"{typo}" (test.csv:3). Did you mean "book"?' in outcome.err
    assert '"cancel" (test.csv:4)' in outcome.err

    findings = cli("audit", "bot.csv", "--test", "test.csv", "--json", *EXACT_ONLY).json["findings"]
    hinted = {each["places"][0]: "Did you mean" in each["message"] for each in findings}
    assert hinted == {"test.csv:3": True, "test.csv:4": False}


@pytest.mark.parametrize("order", [*permutations(["zoo", "bank", "music"]), ("10", "9", "Z")])
def test_scores_are_keyed_by_intent_name(project, cli, order):
    topics = dict(zip(order, ["animal", "money", "guitar"], strict=True))
    train = [Row(r.text, name) for name, topic in topics.items() for r in utterances(topic)]
    # The first intent's test row has the second's words.
    test = [Row("moneya", order[0]), Row("moneyb", order[1]), Row("guitara", order[2])]
    [result] = run_on(project, cli, train, test, "tfidf", "--json").json["results"]
    assert {each["intent"]: (each["precision"], each["recall"]) for each in result["intents"]} == {
        order[0]: (None, 0),
        order[1]: (0.5, 1),
        order[2]: (1, 1),
    }


@pytest.mark.filterwarnings("ignore:.*English encoder cannot read")
@pytest.mark.parametrize("model", ["tfidf", "fast"])
def test_two_intents_train_and_a_test_set_of_one_is_scored(project, cli, request, model):
    if model == "fast":
        request.getfixturevalue("encoder")
    train = bot(["book", "refund"])
    assert intentbench.run(project.write(train), model)[0].metrics["accuracy"] == 1
    for intent in ("book", "refund"):
        test = without(utterances(intent, 24), train)
        [result] = run_on(project, cli, train, test, model, "--json").json["results"]
        assert (result["metrics"]["accuracy"], result["metrics"]["mcc"]) == (1, None)


@pytest.mark.parametrize("command", [["run"], ["init"], ["train", "--out", "kept"]])
@pytest.mark.parametrize("out_of_scope", [[], [Row("hm", None), Row("eh", None)]])
def test_one_intent_is_a_clear_error(project, cli, command, out_of_scope):
    outcome = cli(*command, project.write(utterances("book") + out_of_scope), "--model", "tfidf")
    assert outcome.status == 2
    assert 'only the intent "book"' in outcome.err


@pytest.mark.parametrize("test", ["data/test.csv", "data/held/test.csv", "data/held"])
def test_a_test_set_inside_the_training_folder_is_not_trained_on(project, test):
    (project.folder / "data/held").mkdir(parents=True)
    train = bot()
    project.write(train, "data/train.csv")
    project.write([Row("only tested", "book")], test if "." in test else f"{test}/test.csv")

    split = intentbench.load_split(project.folder / "data", test=test)

    assert (split.train, split.test) == (train, [Row("only tested", "book")])
