"""`train` and `run` with a log, and with labelled sheets of it."""

import csv
import io
import random
import zipfile
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import intentbench
from intentbench.core.errors import DataWarning, InputError
from intentbench.core.rows import Row
from intentbench.jobs.training.labels import (
    Answers,
    Labels,
    _families,
    most_right,
    promising,
    tuned,
)
from intentbench.models.handle import ModelHandle
from tests.toys import write_csv

THINGS = {
    "weather": ["the weather", "the forecast", "the rain", "the temperature"],
    "music": ["a song", "some jazz", "my playlist", "the album"],
    "alarm": ["my alarm", "the wake up call", "the timer", "the alarm clock"],
    None: ["zorblat quotas", "my uncle's llama", "tax form 88", "the knitting club"],
}
OPENINGS = ["check", "tell me about", "help with", "i need", "what about", "how about", "show me"]
BOT = [Row(f"{each} {THINGS[name][0]}", name) for name in THINGS if name for each in OPENINGS[:3]]
LIVE = {
    f"{opening} {thing} {ending}": name
    for name, things in THINGS.items()
    for opening, thing, ending in product(OPENINGS, things, ["please", "today"])
}
LOG = random.Random(0).sample(list(LIVE), len(LIVE))
FEW = [next(t for t in LOG if thing in t) for name in THINGS if name for thing in THINGS[name]]
ON_TOPIC = [text for text in LOG if LIVE[text] and text not in FEW]

pytestmark = pytest.mark.filterwarnings("ignore::intentbench.core.errors.DataWarning")


@pytest.fixture(autouse=True)
def _bot(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_csv(Path("bot.csv"), BOT)


def labelled(log, name="sheet.csv", size=40, blank=(), **options):
    intentbench.traffic(log, "bot.csv", sample=size, out=name, model="tfidf", **options)
    header, *rows = csv.reader(io.StringIO(Path(name).read_text(encoding="utf-8-sig")))
    labels = {text: "" if LIVE[text] in blank else LIVE[text] or "out_of_scope" for text in log}
    filled = [[id_, text, labels[text], *rest] for id_, text, _, *rest in rows]
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *filled])
    return name


def train(labels, log=LOG, **options):
    """With a model that needs no encoder."""
    return intentbench.train(
        "bot.csv", "model", "tfidf", traffic=log, labels=labels, keep_messages=True, **options
    )


def everything_in(folder):
    """Every file's bytes, unpacked, and without the padding of numpy's strings."""
    content = b""
    for path in filter(Path.is_file, Path(folder).rglob("*")):
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                content += b"".join(map(archive.read, archive.namelist()))
        content += path.read_bytes()
    return content.replace(b"\0", b"")


def test_one_command_learns_tunes_and_measures_and_keeps_no_message(encoder, cli):
    Path("log.txt").write_text("\n".join(LOG))
    command = "train", "bot.csv", "--traffic", "log.txt", "--labels", labelled(LOG), "--out", "m"

    said = cli(*command, "--json").json

    model = intentbench.load_model("m")
    new = [text.replace("please", "now") for text in LOG if "please" in text]
    truth = [LIVE[text.replace("now", "please")] for text in new]
    right = np.mean([a.intent == b for a, b in zip(model.predict(new), truth, strict=True)])
    assert said["right"]["low"] <= right <= said["right"]["high"]
    assert said["right_before"]["value"] < said["right"]["value"]
    assert (said["labelled"], said["threshold"]) == (40, model.threshold)
    stored = everything_in("m")
    assert not [word for word in (b"zorblat", b"llama", b"jazz", b"please") if word in stored]
    assert model.nearest(["my uncle's llama"])[0][0].row.place.startswith("sheet.csv:")
    assert "word for word" in " ".join(cli(*command, "--keep-messages").out.split())
    assert b"llama" in everything_in("m")


def test_no_labelled_message_is_answered_by_a_model_that_has_seen_it(monkeypatch, encoder):
    sheet, fit, predict, leaks = labelled(LOG), ModelHandle.fit, ModelHandle.predict, []

    def remember(self, split, seed):
        self.seen = {*(row.text for row in split.train), *split.unlabelled}
        fit(self, split, seed)

    def check(self, texts, candidates=None):
        leaks.append(self.seen.intersection(texts))
        return predict(self, texts, candidates)

    monkeypatch.setattr(ModelHandle, "fit", remember)
    monkeypatch.setattr(ModelHandle, "predict", check)
    intentbench.train("bot.csv", "model", traffic=LOG, labels=sheet)

    assert len(leaks) > 5
    assert not any(leaks)


def made_up(confidence, guessed):
    rows = [Row(str(at), "a" if right else None) for at, right in enumerate(guessed)]
    size = len(rows)
    labels = Labels(rows, np.arange(size), np.full(size, 1 / size), np.zeros(size))
    return labels, Answers(np.array(confidence), np.array(guessed), ~np.array(guessed))


def test_no_row_is_judged_at_a_threshold_that_it_chose():
    """One odd row moves the threshold to suit itself, and gets no credit for that."""
    labels, answers = made_up([0.95] * 19 + [0.85], [True] * 19 + [False])

    threshold, right = tuned(labels, answers, lambda some: 0.9 * some.is_out_of_scope.any())

    assert (threshold, right.value) == (0.9, pytest.approx(0.95))


def test_the_threshold_gives_the_most_right_answers():
    _, answers = made_up([0.9] * 10 + [0.5] * 10 + [0.45], [True] * 10 + [False] * 10 + [True])

    assert 0.55 < most_right(answers) < 0.85


def test_a_promise_is_kept_on_new_messages_nine_times_in_ten():
    chance, broken, made = np.random.default_rng(0), 0, 0
    for _ in range(30):
        confidence = chance.random(200) ** 0.5
        labels, answers = made_up(confidence, chance.random(200) < confidence)
        try:
            threshold = promising(0.25, labels, answers)(answers)
        except InputError:
            continue
        made += 1
        broken += 1 - 2 / 3 * (1 - threshold**3) / (1 - threshold**2) > 0.25

    assert made >= 15
    assert broken <= 3


def test_a_promise_that_cannot_be_made_saves_no_model():
    with pytest.raises(InputError, match=r"cannot promise that at most 0\.1%.*no model was saved"):
        train(labelled(LOG), max_wrong=0.001)

    assert not Path("model").exists()


def test_sheets_add_up_whether_the_log_grew_or_was_replaced():
    january, february = LOG[:100], LOG[100:]
    sheets = [labelled(january, "january.csv"), labelled(february, "february.csv")]

    one = train(sheets[0], january)

    for log in (LOG, february):
        both = train(sheets, log)
        assert len(both.labelled) == 80
        assert both.right.high - both.right.low < one.right.high - one.right.low
    with pytest.warns(DataWarning, match="drawn before the log changed"):
        assert intentbench.traffic(LOG, "bot.csv", labels=sheets, model="tfidf").labelled == 80


@pytest.mark.parametrize("log", [LOG[:100], LOG[100:]], ids=["its own log", "a later one"])
def test_a_sheet_that_passed_over_the_hard_rows_neither_tunes_nor_promises(log):
    sheet = labelled(LOG[:100], size=60, blank=[None])

    model = train(sheet, log)

    assert model.right is None
    assert model.chosen
    with pytest.raises(InputError, match="cannot promise anything"):
        train(sheet, log, max_wrong=0.5)


def test_near_copies_share_a_fold_and_count_once():
    texts = [
        f"{text} {number}"
        for text in ("where on earth is my order number", "cancel ticket")
        for number in (1, 22)
    ]
    rows = [
        Row(text, "any")
        for text in [*texts, "where on earth is my order number 1 pls", "play jazz"]
    ]

    labels = Labels(rows, _families(rows), np.full(6, 1 / 6), np.zeros(6))

    assert labels.folds[0] == labels.folds[1] == labels.folds[4] != labels.folds[2]
    assert labels.size == pytest.approx(36 / (9 + 4 + 1))


def test_a_frequent_message_does_not_decide_the_figure():
    odd = next(text for text in LOG if not LIVE[text])

    model = train(labelled(log := LOG + [odd] * 600), log)

    assert model.known > 0.7
    assert model.right.value == pytest.approx(train(labelled(LOG, "b.csv")).right.value, abs=0.25)


def test_a_sheet_given_twice_counts_once():
    sheet = labelled(LOG)

    assert train([sheet, sheet]).right == train(sheet).right


def test_rows_that_were_not_drawn_at_random_are_learnt_and_measure_nothing():
    with pytest.warns(DataWarning, match="trained on, and measure nothing"):
        model = train(labelled(LOG, for_training=True))

    assert (len(model.labelled), model.right) == (40, None)


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ({"labels": "sheet.csv"}, "--labels needs --traffic"),
        ({"traffic": LOG, "max_wrong": 0.1}, "--max-wrong needs --labels"),
        ({"traffic": LOG, "labels": "sheet.csv", "model": "tfidf"}, "Add --keep-messages"),
        ({"traffic": LOG, "labels": "sheet.csv", "max_wrong": 0.1, "threshold": 0.5}, "either"),
    ],
)
def test_a_request_that_cannot_be_met_is_refused(arguments, problem):
    with pytest.raises(InputError, match=problem):
        intentbench.train("bot.csv", "model", **arguments)


def test_unlabelled_messages_help_and_those_being_tested_are_left_out(encoder, capsys):
    test = [Row(text, LIVE[text]) for text in ON_TOPIC[:40]]
    log = [text.upper() for text in ON_TOPIC[:10]] + ON_TOPIC[40:]
    bot = [Row(text, LIVE[text]) for text in FEW]

    [plain], [learnt] = (intentbench.run(bot, test=test, traffic=each) for each in (None, log))

    assert "Left out 10 different messages" in capsys.readouterr().err
    assert learnt.evaluation.trials[0].provenance.details["messages_learnt"] == len(ON_TOPIC) - 40
    assert learnt.metrics["accuracy"] >= plain.metrics["accuracy"]


def test_a_self_trained_model_is_saved_whole(encoder):
    bot = [Row(text, LIVE[text]) for text in FEW]
    trained = intentbench.train(bot, "model", traffic=[*ON_TOPIC, "the rain in zanzibar"])

    loaded = intentbench.load_model("model")

    assert trained.messages_learnt == len(ON_TOPIC) + 1
    assert loaded.predict(LOG) == trained.predict(LOG)
    assert loaded.nearest(["the rain"])[0][0].row in bot
    assert b"zanzibar" not in everything_in("model")


def test_a_log_that_is_mostly_off_topic_changes_nothing(encoder, cli):
    log = [text for text in LOG if not LIVE[text]] + ON_TOPIC[:10]
    Path("log.txt").write_text("\n".join(log))

    plain = intentbench.train("bot.csv", "plain")
    outcome = cli("train", "bot.csv", "--traffic", "log.txt", "--out", "model")

    assert "too many of them are unlike" in " ".join(outcome.out.split())
    assert intentbench.load_model("model").predict(LOG) == plain.predict(LOG)
