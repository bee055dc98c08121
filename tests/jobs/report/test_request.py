"""A bot's model and reading reach every section, and every command that the page prints."""

import html
import re
import shlex
from pathlib import Path

import pytest

import intentbench
from intentbench.core.rows import Row
from tests import toys
from tests.jobs.report.pages import Page

ROWS = toys.bot()
LOG = [f"{intent}h {intent}g please" for intent in toys.INTENTS] + ["bookh cancelh hoursh", "zzz"]
QUICK = ("--out", "page.html", "--skip=curves", "--skip=robustness")

pytestmark = pytest.mark.usefixtures("no_drawing")


def write(name, lines, encoding="utf-8"):
    Path(name).write_text("\n".join(lines), encoding=encoding)
    return name


def odd_log(name="log.csv"):
    """It can be read only with `--text-column said --encoding cp1252`."""
    lines = [f"{text} café,some other {text}" for text in LOG]
    return write(name, ["said,replied", *lines], "cp1252")


def commands(page="page.html"):
    found = re.findall(r"<code>intentbench ([^<]*)</code>", Page(page).html)
    return [shlex.split(html.unescape(each)) for each in dict.fromkeys(found)]


@pytest.mark.parametrize("data", [(), ("bot.csv",)], ids=["no-data", "its-data"])
@pytest.mark.parametrize("flags", [("--threshold", 0.5), ("--folds", 3)], ids=lambda f: f[0])
def test_a_flag_leaves_the_gates_model_and_reading(project, cli, data, flags):
    rows = [*ROWS, *toys.utterances("chitchat", 6)]
    project.init(rows, options=intentbench.ReadOptions(out_of_scope=["chitchat"]))
    log = write("log.txt", LOG)

    outcome = cli("report", *data, "--traffic", log, *flags, *QUICK)

    page, is_judged = Page("page.html"), flags[0] == "--threshold"
    assert f"words answers {'75.0' if is_judged else '87.5'}% of real messages" in page.opening
    assert "120 in 6 intents, 6 out of scope" in page.section("bot-1")
    assert ("Gate “bot” passed" in page.opening) is is_judged
    for each in (page.opening, outcome.err):
        assert ("at its own threshold, 0." if is_judged else "is not judged") in each


@pytest.mark.parametrize("is_gated", [False, True])
def test_a_log_is_read_with_the_flags_and_the_bot_without(project, cli, is_gated):
    rows = [*ROWS, Row("café bookh", "book")]
    project.init(rows) if is_gated else project.write(rows)
    flags = "--traffic", odd_log(), "--text-column", "said", "--encoding", "cp1252"

    assert cli("report", "bot.csv", "--model", "words", *flags, *QUICK).status == 0

    page = Page("page.html")
    # "zzz café" is answered only if both files spell the word alike.
    assert "words answers 100.0% of real messages" in page.opening
    assert ("Gate “bot” passed" in page.opening) is is_gated


def test_a_flag_that_only_the_data_needs_still_reaches_it(project, cli):
    write("bot.csv", ["text,intent", *(f"{row.text} café,{row.intent}" for row in ROWS)], "cp1252")
    log = write("log.txt", ["café", "thé"])

    cli("report", "bot.csv", "--model", "words", "--traffic", log, "--encoding=cp1252", *QUICK)

    assert "words answers 50.0% of real messages" in Page("page.html").opening


def test_a_gates_own_log_is_read_as_the_gate_reads_it(project, cli):
    write("log.csv", ["said,replied", *(f"{text},some other words" for text in LOG)])
    project.init(ROWS)
    project.configure('traffic = "log.csv"\ntraffic_column = "said"')

    cli("report", "--traffic", "./log.csv", *QUICK)

    assert "words answers 87.5% of real messages" in Page("page.html").opening


def test_every_printed_command_does_what_the_page_says(project, cli):
    """Each list is too long for the page, so that it names the command which lists it all."""
    intents = [f"topic{first}{second}x" for first in "abc" for second in "abcd"]
    rows = [*toys.bot(intents, 5) * 2, *toys.utterances("chitchat", 5)]
    test = [Row(f"{b}h now {a}", a) for a in intents for b in intents] + rows[:1]
    write("my bot.csv", ["kind,said", *(f"{row.intent},{row.text}" for row in rows)])
    project.write(test, "test.csv")
    news = [f"zebra xylophone {word}" for word in "abcdefghijklmnopqrst"]
    write("log.csv", ["said,replied", *(f"{text},no" for text in [*news, *(r.text for r in rows)])])
    flags = (
        "--test test.csv --model tfidf --threshold 0.3 --out-of-scope chitchat --traffic log.csv"
    )
    flags += " --text-column said --max-wrong 0.9 --out page.html --skip curves"

    assert cli("report", "my bot.csv", *flags.split()).status == 0

    page, printed = Page("page.html"), commands()
    assert {each[0] for each in printed} == {"run", "audit", "traffic", "discover"}
    assert all("--all" in each for each in printed if each[0] in {"run", "audit"})
    for words in printed:
        exact = ["--ignore=suspect-label", "--ignore=overlap", "--fail-on=never"]
        outcome = cli(*words, "--json", *exact * (words[0] == "audit"))
        assert outcome.status == 0, (words, outcome.err)
        found = outcome.json
        if words[0] == "audit":
            kinds = [each["kind"] for each in found["findings"]]
            assert f"first 50 of {kinds.count('duplicate')} findings" in page.text
            assert "leak" in kinds
        elif words[0] == "traffic":
            assert f"tfidf answers {found['answered']:.1%} of real" in page.opening
        elif words[0] == "discover":
            assert f"1. {found['written'][0]} nearest" in page.section("discovery")
        elif "--perturb" not in words:
            assert f"first 100 of {len(found['results'][0]['confusions'])} pairs" in page.text
    assert Path("sheet.csv").exists()


def test_no_command_is_printed_for_what_it_cannot_name(project):
    skip = ["curves", "robustness"]
    intentbench.write_report([(r.text, r.intent) for r in ROWS], "words", out="a.html", skip=skip)
    intentbench.write_report(project.write(ROWS), toys.Words(), out="b.html", skip=skip)
    intentbench.write_report("bot.csv", "words", out="c.html", skip=skip)

    assert commands("a.html") == commands("b.html") == []
    assert commands("c.html") == [["traffic", "LOG", "--bot", "bot.csv", "--model", "words"]]


def test_a_setting_is_mentioned_beside_a_command_and_not_shown(project, cli):
    project.configure('[models.voter]\nclass = "tests.toy_models:WordVoter"')
    cli("report", project.write(ROWS), "--model", "voter", "--set", "confidence=0.4321", *QUICK)

    page = Page("page.html")
    assert "--model voter (with the same --set options)" in page.text
    assert "confidence=" not in page.html


def test_each_model_is_scored_at_the_threshold_of_run_and_traffic(project, cli):
    project.configure('[models.other]\nbase = "words"')
    data = project.write(intentbench.load_split("example").train)
    log = write("log.txt", [row.text for row in intentbench.load_split("example").test])

    cli("report", data, "--model=tfidf", "--model=other", "--traffic", log, *QUICK)

    page, [run] = Page("page.html"), intentbench.run(data, "tfidf")
    answered = intentbench.traffic(log, data, model="tfidf").answered
    assert run.threshold > 0
    assert f"tfidf threshold {run.threshold:g} " in page.section("models-1")
    assert "other threshold 0 " in page.section("models-1")
    assert f"Out-of-scope recall {run.metrics['oos_recall']:.1%}" in page.section("bot-1")
    assert f"tfidf answers {answered:.1%} of real messages" in page.opening


def test_a_gates_model_that_suits_itself_to_the_language_is_shown_once(project, cli):
    project.configure(
        '[models.voter]\nclass = "tests.toy_models:WordVoter"\nother_languages = {confidence = 0.4}'
    )
    project.init(ROWS, "voter")
    cli("report", *QUICK)

    assert re.findall(r"Model voter.*? on", Page("page.html").part("<main", "</main>")) == [
        "Model voter on"
    ]
