"""A flag that can do nothing with the input gets an error or a hint."""

import pytest

from tests import toys
from tests.project import EXACT_ONLY, project  # noqa: F401

RASA = (
    "nlu:\n- intent: hi\n  examples: |\n    - hello\n- intent: bye\n  examples: |\n    - so long\n"
)


@pytest.fixture
def folder(project):  # noqa: F811
    project.write(toys.bot())
    (project.folder / "nlu.yml").write_text(RASA)
    (project.folder / "guesses.csv").write_text("text,intent,predicted\na,zoo,zoo\nb,bank,zoo\n")
    return project.folder


@pytest.mark.parametrize(
    ("command", "flag"),
    [
        ("run example --model words --format latex", "--format"),
        ("show example --language de", "--language"),
        ("show example/5-shot --out-of-scope chitchat", "--out-of-scope"),
        (f"audit example {' '.join(EXACT_ONLY)} --encoding cp1252", "--encoding"),
        ("convert example out.csv --text-column 2", "--text-column"),
        ("train example --model tfidf --out kept --format csv", "--format"),
        ("show nlu.yml --intent-column label", "--intent-column"),
        ("show bot.csv --seed 3", "--seed"),
        ("show example --seed 3", "--seed"),
        ("run bot.csv --model words --dry-run --save run.json", "--save"),
        ("run bot.csv --model words --json --all", "--all"),
        (f"audit bot.csv {' '.join(EXACT_ONLY)} --json --all", "--all"),
        ("score guesses.csv --threshold 0.5", "--threshold"),
        ("score guesses.csv --language de", "--language"),
        ("table qi2020/8 --json --format latex", "--format"),
        ("cache --json prune --dry-run", "--json"),
    ],
)
def test_an_idle_flag_is_named(cli, folder, command, flag):
    outcome = cli(*command.split())

    assert outcome.status == 0
    assert f"{flag} has no effect" in outcome.err


@pytest.mark.parametrize(
    "command",
    [
        "show example --test bot.csv --text-column text",
        "show nlu.yml --test bot.csv --text-column text",
        "show bot.csv --encoding cp1252 --format csv",
        "show example/5-shot --seed 3",
        "run bot.csv --model words --threshold 0.5 --all",
    ],
)
def test_a_flag_that_acts_gets_no_hint(cli, folder, command):
    outcome = cli(*command.split())

    assert outcome.status == 0
    assert "has no effect" not in outcome.err


def test_compare_says_when_its_files_lack_the_model(cli, folder):
    cli("run", "bot.csv", "--model", "words", "--save", "run.json")

    assert "--model has no effect" in cli("compare", "run.json", "run.json", "--model", "fast").err
    assert "no effect" not in cli("compare", "run.json", "run.json", "--model", "words").err


def test_pruning_everything_within_a_limit_is_refused(cli):
    outcome = cli("cache", "prune", "--all", "--max-size", "2GB")

    assert outcome.status == 2
    assert "Give either --all or a limit" in outcome.err


def test_predict_takes_no_file_and_no_empty_text(cli, folder):
    cli("train", "bot.csv", "--model", "tfidf", "--out", "kept")
    (folder / "messages").write_text("hello\n")

    for name in ("logs.txt", "messages"):
        assert "no file is read" in cli("predict", "kept", name).err
    for blank in ("", " \t"):
        outcome = cli("predict", "kept", "hello", blank)
        assert (outcome.status, outcome.out) == (2, "")
        assert "Text 2 is empty" in outcome.err
    assert cli("predict", "kept", "where is my invoice.txt " * 40).err == ""
