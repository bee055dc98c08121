"""`intentbench discover`, on a log with two subjects that the bot lacks."""

import json
from itertools import product
from pathlib import Path

import pytest

import intentbench
from intentbench.data.formats.reader import read_rows

OPENINGS = ["please", "can you", "i want to", "how do i", "help me"]
SUBJECTS = {
    "parcel": ["track my parcel", "track the parcel delivery", "track a late parcel"],
    "password": ["reset my password", "reset the forgotten password", "reset a login password"],
    "pizza": ["order a pizza", "order cheese pizza", "order two large pizzas"],
    "weather": ["see the weather forecast", "see weekend weather", "get a weather forecast"],
}
TEXTS = {name: list(map(" ".join, product(OPENINGS, ends))) for name, ends in SUBJECTS.items()}
DISCOVER = ("discover", "log.txt", "--model", "tfidf")


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    log = [text for texts in TEXTS.values() for text in texts] + TEXTS["pizza"]
    Path("log.txt").write_text("\n".join(log), encoding="utf-8")
    rows = [
        {"text": text, "intent": name} for name in ("parcel", "password") for text in SUBJECTS[name]
    ]
    Path("bot.json").write_text(json.dumps(rows), encoding="utf-8")


def test_the_missing_intents_are_proposed_with_every_message(cli, encoder):
    found = cli("discover", "log.txt", "--bot", "bot.json", "--json").json
    pizza, weather = found["proposals"]
    assert sorted(pizza["texts"]) == sorted(TEXTS["pizza"] * 2)
    assert sorted(weather["texts"]) == sorted(TEXTS["weather"])
    assert "pizza" in pizza["name"]
    assert "weather" in weather["name"]
    assert pizza["nearest"] in {"parcel", "password"}


def test_a_draft_does_not_depend_on_the_order_of_the_log(encoder):
    log = Path("log.txt").read_text(encoding="utf-8").splitlines()
    proposals = intentbench.discover(log).proposals
    groups = sorted(sorted(set(each.texts)) for each in proposals)
    assert groups == sorted(map(sorted, TEXTS.values()))
    assert intentbench.discover(log[::-1]).proposals == proposals


def test_a_model_with_no_encoder_groups_by_wording():
    proposals = intentbench.discover("log.txt", "bot.json", model="tfidf").proposals
    subject = {text: name for name, texts in TEXTS.items() for text in texts}
    subjects = {frozenset(map(subject.get, each.texts)) for each in proposals}
    assert subjects == {frozenset({"pizza"}), frozenset({"weather"})}


@pytest.mark.parametrize(
    ("to_known", "to_weather", "proposed"),
    [
        (("parcel", 0.99), (None, 0.99), True),
        (("parcel", 0.99), (None, 1.0), True),
        (("parcel", 0.99), (None, 0.01), True),
        (("parcel", 0.99), ("parcel", 0.2), True),
        (("parcel", 0.99), ("parcel", 0.99), False),
        (("parcel", 0.99), ("parcel", 1.0), False),
        # A bot whose every confidence is 1 does not say what it is sure of.
        (("parcel", 1.0), ("parcel", 1.0), True),
        (("parcel", 1.0), (None, 0.99), True),
    ],
)
def test_only_confidence_in_an_intent_hides_a_subject(to_known, to_weather, proposed):
    def bot(text):
        return to_weather if text in TEXTS["weather"] else to_known

    proposals = intentbench.discover("log.txt", "bot.json", model=bot).proposals

    assert any(set(each.texts) <= set(TEXTS["weather"]) for each in proposals) == proposed


@pytest.mark.parametrize("out", ["new.yml", "new.csv", "new.jsonl"])
def test_the_chosen_proposals_are_written_as_training_data(cli, out):
    first, second, *_ = intentbench.discover("log.txt", model="tfidf").proposals
    assert "Wrote 2 intents" in cli(*DISCOVER, "--out", out, "--choose", f"1,{second.name}").out
    written = sorted((row.intent, row.text) for row in read_rows(Path(out)))
    assert written == sorted({(each.name, text) for each in (first, second) for text in each.texts})
    assert "already exists" in cli(*DISCOVER, "--out", out).err


@pytest.mark.parametrize(
    ("flags", "problem"),
    [
        (["--choose", 1], "need a file"),
        (["--choose", 99, "--out", "new.yml"], 'no proposal "99"'),
        (["--out", "log.txt", "--to", "csv", "--overwrite"], "is read by this command"),
        (["--out", "new.doc"], "names no format"),
    ],
)
def test_a_bad_request_is_explained(cli, flags, problem):
    outcome = cli(*DISCOVER, *flags)
    assert outcome.status == 2
    assert problem in outcome.err


def test_a_log_too_short_to_group_says_so(cli):
    Path("log.txt").write_text("hello", encoding="utf-8")
    assert "has no group of similar messages" in cli(*DISCOVER).out
