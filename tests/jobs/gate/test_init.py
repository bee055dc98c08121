"""`init`, and the baseline that it writes."""

import difflib
import json
import tomllib

import pytest

import intentbench
from intentbench.core.rows import Row
from intentbench.jobs.gate.text import headline
from tests import toys
from tests.project import kinds

ROWS = toys.bot()


def files(project):
    return {path.name: path.read_bytes() for path in project.folder.iterdir() if path.is_file()}


def test_init_in_an_empty_folder_keeps_how_the_data_is_read(project, cli):
    project.config.unlink()
    path = project.folder / project.write([*ROWS, Row("blah", "noise")], "data/bot.csv")
    assert cli("init", path, "--model", "tfidf", "--out-of-scope", "noise").status == 0
    assert tomllib.loads(project.config.read_text()) == {
        "format_version": 1,
        "gates": {
            "bot": {
                "data": "data/bot.csv",
                "model": "tfidf",
                "format": "csv",
                "text_column": "text",
                "intent_column": "intent",
                "table_shape": "rows",
                "split_cells": "none",
                "out_of_scope": ["noise"],
            }
        },
    }
    assert intentbench.gate().passed


def test_the_suggested_settings_work_once_uncommented(project):
    project.init([Row('say "hi" \\ [now]', 'a "b".c'), *toys.utterances('a "b".c'), *ROWS])
    lines = project.config.read_text().splitlines()
    settings = [line.removeprefix("# ") for line in lines if not line.endswith(":")]
    project.config.write_text("\n".join(settings))
    gate = intentbench.load_registry().gates["bot"]
    assert gate.must_pass == {'a "b".c': ('say "hi" \\ [now]',)}
    assert intentbench.gate().passed


@pytest.mark.parametrize("field", ["min_drop", "floors", "intent_floors", "must_pass"])
def test_each_suggested_setting_can_be_uncommented_alone(project, field):
    project.init(ROWS)
    project.config.write_text(project.config.read_text().replace(f"# {field}", field))

    assert field in intentbench.load_registry().gates["bot"].model_fields_set


def test_init_adds_to_a_file_and_keeps_every_byte(project, cli):
    before = ("# ours\n" + toys.MODELS).replace("\n", "\r\n").rstrip().encode()
    project.config.write_bytes(before)
    project.init(ROWS)
    assert cli("init", "bot.csv", "--model", "words", "--name", "second").status == 0
    assert project.config.read_bytes().startswith(before)
    project.pytest().assert_outcomes(passed=2)


@pytest.mark.parametrize(
    ("lost", "advice"),
    [("config", "Remove the file"), ("baseline", "--ib-update"), (None, "--name")],
)
def test_init_overwrites_nothing(project, cli, lost, advice):
    project.init(ROWS)
    if lost:
        getattr(project, lost).unlink()
    project.write(ROWS[40:])
    before = files(project)
    outcome = cli("init", "bot.csv", "--model", "tfidf")
    assert (outcome.status, advice in outcome.err) == (2, True)
    assert files(project) == before


def test_init_gives_its_own_gate_a_baseline_that_is_missing(project):
    project.init(ROWS)
    before = files(project)
    project.baseline.unlink()
    project.init(ROWS)
    assert files(project) == before


@pytest.mark.parametrize(
    "arguments",
    [
        ["absent.csv"],
        ["bot.csv", "--model", "crash"],
        ["bot.csv", "--model", "wrods"],
        ["bot.csv", "--threshold", "2"],
        ["bot.csv", "--name", "../up"],
    ],
)
def test_a_failed_init_leaves_nothing_behind(project, cli, arguments):
    project.write(ROWS)
    before = files(project)
    assert cli("init", *arguments).status == 2
    assert files(project) == before


def test_the_data_may_be_the_project_folder_itself(project):
    project.write(ROWS)
    intentbench.init(".", model="words")
    assert intentbench.gate().notes == ["Changes to the training data: none."]


def test_the_baseline_moves_only_on_request(project):
    project.init(ROWS)
    before = project.baseline.read_bytes()
    project.gate(ROWS[10:])
    assert project.baseline.read_bytes() == before


def test_row_order_leaves_no_trace_in_the_baseline(project):
    project.init(ROWS)
    before = project.baseline.read_bytes()
    project.baseline.unlink()
    project.gate(ROWS[::-1], update=True)
    assert project.baseline.read_bytes() == before


def test_one_new_utterance_is_one_new_line(project):
    new = Row("hoursa, पर\u2060 «when»?", "hours")
    project.answer([*ROWS, new])
    project.init(ROWS, "remote")
    before = project.baseline.read_text("utf-8").splitlines()
    project.gate([new, *ROWS], update=True)
    diff = difflib.ndiff(before, project.baseline.read_text("utf-8").splitlines())
    [line] = [line for line in diff if not line.startswith(" ")]
    assert json.loads(line.strip("+ ,"))["text"] == new.text


def test_a_baseline_of_another_method_fails(project):
    project.init(ROWS)
    project.configure("folds = 4")
    assert kinds(project.gate(ROWS)) == ["unchecked"]
    assert project.gate(ROWS, update=True).passed
    assert project.gate(ROWS).passed


def test_a_baseline_of_other_data_fails(project):
    test = toys.without(toys.bot(count=28), ROWS)
    project.init(ROWS, test=project.write(test[:10], "test.csv"))
    project.write(test[10:], "test.csv")
    assert set(kinds(project.gate(ROWS))) == {"unchecked"}


def test_a_change_of_threshold_is_judged_and_noted(project):
    project.init(ROWS)
    project.configure("threshold = 0.99")
    verdict = project.gate(ROWS)
    assert headline(verdict) == (
        'Gate "bot" failed: after the threshold changed from 0 to 0.99, the bot fell from 120 to 0 '
        "right answers out of 120."
    )
    assert "The threshold changed from 0 to 0.99." in verdict.notes


ROUTER = """
import json
def answer(text):
    return next((tool for tool in json.load(open("tools.json")) if text.startswith(tool)), None)
"""
CASES = toys.bot(count=3)


@pytest.fixture
def router(project):
    """A function that does not learn, and the means to give it other tools."""
    (project.folder / "the_router.py").write_text(ROUTER)
    project.write(CASES)

    def give(tools):
        (project.folder / "tools.json").write_text(json.dumps(tools))

    give(toys.INTENTS)
    return give


def test_a_model_that_does_not_learn_needs_rows_that_it_has_not_seen(project, router, cli):
    before = files(project)

    outcome = cli("init", "bot.csv", "--model", "the_router:answer")

    assert (outcome.status, "--test" in outcome.err, "--traffic" in outcome.err) == (2, True, True)
    assert files(project) == before


def test_a_model_that_never_varies_may_not_lose_a_small_intent(project, router):
    intentbench.init("bot.csv", test="bot.csv", model="the_router:answer")
    router(toys.INTENTS[1:])

    alarm = intentbench.gate().alarms[-1]

    assert alarm.message == "book fell from 3 to 0 right answers out of 3."


@pytest.mark.parametrize(("tools", "status"), [(0, 2), (1, 2), (2, 0)])
def test_a_bot_at_chance_gets_no_gate(project, router, cli, tools, status):
    router(toys.INTENTS[:tools])

    outcome = cli("init", "bot.csv", "--test", "bot.csv", "--model", "the_router:answer")

    assert (outcome.status, "no better than chance" in outcome.err) == (status, status == 2)
    assert project.baseline.exists() == (status == 0)
