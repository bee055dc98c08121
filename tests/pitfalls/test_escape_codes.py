"""Escape codes in users' text are shown as text, whichever way it is printed."""

import pytest

from intentbench import Row
from intentbench.support import progress
from tests import toys
from tests.project import EXACT_ONLY

# It sets a terminal's title. Unlike a colour, it is not stripped from output that is piped.
TITLE = "\x1b]0;mine\x07"
SHOWN = r"\x1b]0;mine\x07"


def assert_shown_as_text(printed):
    assert "\x1b]" not in printed
    assert "\x07" not in printed
    assert SHOWN in printed


@pytest.mark.parametrize(
    "command",
    [
        "run lone.csv --model words",
        f"show missing{TITLE}.csv",
        f"run bot.csv --model {TITLE}",
        "run bot.csv --model words --all",
        "show bot.csv --rows",
        f"audit bot.csv {' '.join(EXACT_ONLY)}",
        f"convert bot.csv out{TITLE}.csv",
        "init bot.csv --model words",
    ],
)
def test_in_a_command(project, cli, command):
    project.write(toys.utterances(f"a{TITLE}"), "lone.csv")
    project.write([*toys.bot(), *toys.utterances(f"a{TITLE}", 3)])

    outcome = cli(*command.split())

    assert_shown_as_text(outcome.out + outcome.err)


def test_in_a_label_of_progress(project, cli, monkeypatch):
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LOG_LINES", 0)
    project.configure('[models."m\\u001b]0;mine\\u0007"]\nclass = "tests.toys:Words"')

    assert_shown_as_text(cli("run", project.write(toys.bot()), "--model", f"m{TITLE}").err)


def test_in_an_error_under_pytest(project):
    project.init(toys.bot())
    project.write(toys.utterances(f"a{TITLE}"))

    assert_shown_as_text(project.pytest().stdout.str())


@pytest.mark.filterwarnings("default")
def test_in_a_missed_floor_and_a_warning_under_pytest(project):
    project.write(toys.bot(), "train.csv")
    project.write([Row("booka the bookb!", f"a{TITLE}")], "test.csv")
    project.configure(
        '[datasets.mine]\ntrain = "train.csv"\ntest = "test.csv"\n'
        '[floors.mine]\nmodel = "words"\nsplit = "mine"\nmeasured = 0.9\nmargin = 0.01'
    )

    printed = project.pytest().stdout.str()

    assert_shown_as_text(printed)
    assert f"a{SHOWN} -> book" in printed
    assert "have no training rows" in printed
