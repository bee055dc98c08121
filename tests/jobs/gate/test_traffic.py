"""The replay of users' messages, through a model that is trained here and through a running bot."""

import tomllib

import pytest
import tomlkit

import intentbench
from intentbench.core.errors import InputError
from intentbench.core.rows import Row
from tests.models.services.loopback import Loopback, best_match, route
from tests.project import kinds
from tests.toys import bot, of, utterances, without

# One row alone teaches the word that a fifth of refund's messages use, so no fold can miss it.
SLANG = Row("cashback", "refund")
ROWS = [*bot(), SLANG]
PLAIN = [Row(f"{row.text} secret", row.intent) for row in without(bot(count=28), ROWS)]
MESSAGES = [row.text for row in PLAIN] + [f"cashback{'!' * count}" for count in range(1, 9)]
MOVED = [*bot(), Row("cashback", "cancel")]


def log(project, messages=MESSAGES):
    (project.folder / "log.txt").write_text("\n".join(messages) + "\n")
    return "log.txt"


@pytest.mark.parametrize("model", ["tfidf", "words"])
def test_harm_that_only_the_traffic_shows_fails_with_its_messages_and_its_line(project, model):
    project.init(ROWS, model, name="blind")
    project.init(ROWS, model, traffic=log(project))
    assert project.gate(MOVED, name="blind").passed

    result = project.pytest("-k", "gate[bot]", "--ib-summary", "gate.md")

    assert result.ret == 1
    result.stdout.fnmatch_lines(
        [
            'Gate "bot" failed: refund lost 8 of the 16 * to cancel; look at bot.csv:122.',
            "  log.txt:*: went from refund to cancel",
        ]
    )
    assert "log.txt:" in (project.folder / "gate.md").read_text()


@pytest.mark.parametrize("model", ["tfidf", "words"])
def test_the_baseline_keeps_no_text_of_the_messages(project, cli, model):
    assert cli("init", project.write(ROWS), "--model", model, "--traffic", log(project)).status == 0

    assert tomllib.loads(project.config.read_text())["gates"]["bot"]["traffic"] == "log.txt"
    assert "secret" not in project.baseline.read_text()
    assert "Replayed 56 different messages of log.txt" in intentbench.gate().notes[-1]


def test_a_gate_keeps_the_option_that_says_who_the_user_is(project, cli):
    turns = "".join(f"Ann,{text}\nAria,one moment\n" for text in MESSAGES)
    (project.folder / "log.csv").write_text(f"sender,text\n{turns}")
    asked = ("init", project.write(ROWS), "--model", "words", "--traffic", "log.csv")

    assert "--user-rows" in cli(*asked).err
    assert cli(*asked, "--user-rows", "sender=Ann").status == 0
    assert "Replayed 56 different messages" in intentbench.gate().notes[-1]


@pytest.mark.parametrize("model", ["tfidf", "words"])
def test_messages_that_find_a_new_intent_are_a_gain(project, model):
    asked = [row.text for row in utterances("wifi", 28)[20:]]
    project.init(ROWS, model, traffic=log(project, MESSAGES + asked))

    assert project.gate(ROWS + utterances("wifi")).passed


def test_a_newer_log_needs_no_update(project):
    project.init(ROWS, "tfidf", traffic=log(project, MESSAGES[:20]))
    log(project, MESSAGES[20:])

    assert project.gate(ROWS).passed
    assert kinds(project.gate(MOVED))[0] == "traffic"


def test_a_threshold_that_silences_sure_answers_moves_them(project):
    project.init(ROWS, traffic=log(project))
    project.configure("threshold = 0.99")

    assert "to (out of scope)" in intentbench.gate().alarms[-1].message


def test_a_log_that_cannot_be_read_is_an_error(project):
    project.init(ROWS, traffic=log(project))
    (project.folder / "log.txt").unlink()

    assert project.pytest().ret == 2


def test_a_log_cannot_be_the_training_data(project):
    with pytest.raises(InputError, match="also read as its training data"):
        project.init(ROWS, traffic="bot.csv")


class RunningBot(Loopback):
    def __init__(self):
        super().__init__()
        self.learn(ROWS)

    def learn(self, rows):
        self.examples = {row.intent: [each.text for each in of(rows, row.intent)] for row in rows}
        self.asked.clear()

    def authorise(self, request):
        """Anyone may ask."""

    @route("POST", "/parse")
    def parse(self, request):
        self.asked.append(request.json["text"])
        intent, _ = best_match(self.examples, self.asked[-1].rstrip("!"))
        return {"intent": intent, "confidence": 0.9}


@pytest.fixture
def running(project, monkeypatch):
    """A gate on a bot that runs on this machine, with a test set and traffic."""
    monkeypatch.setenv("no_proxy", "*")
    server = RunningBot()
    settings = {
        "url": f"{server.url}/parse",
        "body": {"text": "${text}"},
        "intent_path": "intent",
        "confidence_path": "confidence",
        "requests_per_minute": 1_000_000,
    }
    live = {"base": "http", "settings": settings}
    project.config.write_text(tomlkit.dumps({"models": {"live": live}}))
    test = project.write(without(bot(count=28), ROWS), "test.csv")
    project.init(ROWS, "live", test=test, traffic=log(project))
    server.asked.clear()
    yield server
    server.stop()


def test_a_running_bot_is_held_to_the_answers_that_it_gave(project, running):
    assert intentbench.gate().passed
    running.learn(MOVED)

    assert "refund lost 8 of the 16 logged messages" in intentbench.gate().alarms[0].message


def test_a_running_bots_replay_is_capped_and_announced(project, running, capsys):
    project.configure("traffic_limit = 10")
    intentbench.gate(update=True)
    running.asked.clear()
    capsys.readouterr()

    verdict = intentbench.gate()

    assert verdict.passed
    assert len([text for text in running.asked if text in MESSAGES]) == 10
    assert "takes 10 requests to live" in capsys.readouterr().err


def test_a_running_bot_cannot_be_compared_on_other_messages(project, running):
    log(project, [f"{text} again" for text in MESSAGES])

    assert kinds(intentbench.gate()) == ["unchecked"]
    assert intentbench.gate(update=True).passed
    assert intentbench.gate().passed


def test_a_running_bots_misfiled_rows_are_judged_with_no_more_requests(project, running):
    misfiled = [Row(f"{row.text} now", "track") for row in of(ROWS, "book")[:8]]

    assert kinds(project.gate(ROWS + misfiled))[0] == "misfiled"
    assert len(running.asked) == 48 + len(MESSAGES)


def test_answers_from_a_run_that_broke_off_are_not_trusted(project, running):
    def refuse_the_last(request):
        if len(running.asked) == 48 + len(MESSAGES) - 1:
            running.fail("/parse", 401, times=1)
            running.before_each_request = lambda request: None

    running.before_each_request = refuse_the_last
    assert project.pytest().ret != 0
    assert len(running.asked) > 48
    running.learn(of(ROWS, "book"))

    assert "drop" in kinds(intentbench.gate())


@pytest.mark.parametrize("messages", [["[REDACTED]"] * 100, [PLAIN[0].text]])
def test_a_log_that_can_show_nothing_cannot_pass_an_edit(project, messages):
    project.init(ROWS, "tfidf", traffic=log(project))
    log(project, messages)

    unchanged, edited = project.gate(ROWS), project.gate(ROWS[1:])

    assert unchanged.passed
    assert kinds(edited) == ["unchecked"]
