"""`train` and `predict`: the threshold, rankings, explanations and logs."""

import csv
import io
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import intentbench
from intentbench.core.errors import InputError
from intentbench.encoders.encoder import live_queries
from tests import toys
from tests.jobs.serving.conftest import ROWS

STORED = Path(__file__).parents[2] / "stored"
SURE, UNSURE = ROWS[0].text, "the"

# The toy bot's words are made up.
pytestmark = pytest.mark.filterwarnings("ignore:The model's English encoder")


def intents(outcome):
    return [each["intent"] for each in outcome.json["predictions"]]


class TestThreshold:
    def test_the_stored_one_holds_everywhere(self, kept, cli):
        model = intentbench.load_model(kept)

        assert intents(cli("predict", kept, SURE, UNSURE, "--json")) == ["book", None]
        assert intents(cli("predict", kept, SURE, UNSURE, "--top=2", "--json")) == ["book", None]
        assert [each.intent for each in model.predict([SURE, UNSURE])] == ["book", None]
        assert intentbench.predict(kept, UNSURE)[0].intent is None

    def test_zero_replaces_it(self, kept, cli):
        assert intents(cli("predict", kept, UNSURE, "--threshold", 0, "--json")) != [None]
        assert intentbench.predict(kept, UNSURE, 0)[0].intent is not None

    def test_train_stores_it_and_says_what_it_did(self, kept, cli):
        outcome = cli("train", "bot.csv", "--model=tfidf", "--out", "my bot", "--threshold=0.25")

        assert intentbench.load_model("my bot").threshold == 0.25
        assert "37 rows (36 in 6 intents, 1 out of scope) from bot.csv" in outcome.out
        assert "under 0.25" in outcome.out
        assert "intentbench predict 'my bot'" in outcome.out

    @pytest.mark.parametrize("threshold", ["85.7", "nan", "-0.1"])
    def test_one_that_is_no_confidence_is_refused_before_training(self, kept, cli, threshold):
        outcome = cli("train", "bot.csv", "--model=tfidf", "--out=new", f"--threshold={threshold}")

        assert (outcome.status, Path("new").exists()) == (2, False)


@pytest.mark.parametrize("text", ["", " \n", None, float("nan")])
def test_what_is_no_message_is_refused_in_python(kept, text):
    model = intentbench.load_model(kept)

    for ask in (model.predict, model.rank, model.nearest):
        with pytest.raises(InputError, match="Text 2 is"):
            ask(["hello", text])


def test_a_ranking_keeps_the_guess_that_the_threshold_refused(kept, cli):
    [found] = cli("predict", kept, UNSURE, "--top", 3, "--json").json["predictions"]
    [guess] = intentbench.predict(kept, UNSURE, 0)

    assert (found["intent"], len(found["ranking"])) == (None, 3)
    assert found["ranking"][0] == guess._asdict()
    assert f"{guess.confidence:.3f}" in cli("predict", kept, UNSURE, "--top", 3).out


def test_so_does_that_of_a_model_that_cannot_rank(kept):
    model = intentbench.load_model(kept)
    model.model.rank_intents = None

    [(answer, ranking)] = model.rankings([UNSURE], 3)

    assert (answer.intent, ranking) == (None, intentbench.predict(kept, UNSURE, 0))


class TestExplaining:
    @pytest.mark.parametrize("model", ["tfidf", "fast"])
    def test_each_training_row_is_nearest_to_itself(self, kept, model, request):
        if model == "fast":
            request.getfixturevalue("encoder")
        intentbench.train("bot.csv", kept, model)
        Path("bot.csv").unlink()

        nearest = intentbench.load_model(kept).nearest([row.text for row in ROWS])

        assert [(each[0].row, each[0].row.place) for each in nearest] == [
            (row, f"bot.csv:{line}") for line, row in enumerate(ROWS, 2)
        ]
        assert [each[0].similarity for each in nearest] == pytest.approx([1] * len(ROWS), abs=1e-3)

    def test_the_command_gives_places(self, kept, cli):
        [found] = cli("predict", kept, SURE, "--explain", "--json").json["predictions"]
        text = cli("predict", kept, SURE, "ωω", "--explain").out

        assert [each["intent"] for each in found["nearest"]] == ["book"] * 3
        assert found["nearest"][0]["place"] == "bot.csv:2"
        assert f'bot.csv:2  "{SURE}"  book' in text
        assert 'No training example is like "ωω"' in text

    def test_altered_examples_are_refused(self, kept, cli):
        Path(kept, "training-examples.json").write_text("{}")

        assert "is missing or damaged" in cli("predict", kept, SURE).err


class TestStoredModels:
    def test_the_first_version_ranks_and_says_why_it_cannot_explain(self, cli):
        old = STORED / "v1/tfidf"

        [found] = cli("predict", old, "my money back", "--top=5", "--json").json["predictions"]
        outcome = cli("predict", old, "my money back", "--explain")

        assert [each["intent"] for each in found["ranking"]] == ["refund", "book"]
        assert (outcome.status, outcome.out, "Train it again" in outcome.err) == (2, "", True)

    def test_the_first_version_can_be_trained_over(self, kept):
        shutil.copytree(STORED / "v1/tfidf", "old")

        intentbench.train("bot.csv", "old", "tfidf")

        assert intentbench.load_model("old").nearest(SURE)[0][0].row == ROWS[0]

    def test_the_second_version_keeps_its_threshold_and_examples(self, cli):
        texts = "book it", "i want"

        outcome = cli("predict", STORED / "v2/tfidf", *texts, "--explain", "--json")

        assert intents(outcome) == ["book", None]
        assert outcome.json["predictions"][0]["nearest"][0]["place"] == "bot.csv:5"


class TestLogs:
    def test_a_file_gets_the_answers_that_its_texts_would(self, kept, cli):
        Path("log.txt").write_text(f"{SURE}\n\n{UNSURE}\n{SURE}")

        given = cli("predict", kept, SURE, UNSURE, SURE, "--top=2", "--json").json["predictions"]
        read = cli("predict", kept, "--file=log.txt", "--top=2", "--json").json["predictions"]

        assert [each.pop("place") for each in read] == ["log.txt:1", "log.txt:3", "log.txt:4"]
        assert read == given

    def test_its_csv_has_even_rows_and_no_formula(self, kept, cli):
        Path("log.csv").write_text(f'id,said\n1,"{SURE},\nplease"\n2,=1+1\n3,ωω\n', "utf-8")

        flags = "--text-column=said", "--top=2", "--explain"
        rows = list(csv.reader(io.StringIO(cli("predict", kept, "--file=log.csv", *flags).out)))

        assert [row[0] for row in rows] == ["text", f"{SURE},\nplease", "'=1+1", "ωω"]
        assert (rows[1][1], rows[3][1]) == ("book", "(out of scope)")
        assert list(map(len, rows)) == [3 + 2 * 2 + 3 * 3 + 1] * 4

    def test_closed_standard_input_is_bad_input(self, kept, monkeypatch):
        monkeypatch.setattr(sys, "stdin", None)

        with pytest.raises(InputError, match="Standard input is closed"):
            list(intentbench.predict_log(kept, "-"))

    def test_standard_input_is_answered_before_more_is_read(self, kept, monkeypatch):
        class Pipe(io.RawIOBase):
            reads = 0

            def readable(self):
                return True

            def readinto(self, buffer):
                Pipe.reads += 1
                buffer[: len(SURE) + 1] = f"{SURE}\n".encode()
                return len(SURE) + 1

        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(Pipe())))
        answers = intentbench.predict_log(kept, "-")

        seen = [(next(answers).place, Pipe.reads) for _ in range(2)]

        assert seen == [("standard input:1", 1), ("standard input:2", 2)]

    def test_a_late_fault_leaves_no_whole_document(self, kept, cli):
        Path("log.txt").write_bytes(b"hello there\n" * 6000 + b"caf\xe9\n")

        outcome = cli("predict", kept, "--file=log.txt", "--json")

        assert (outcome.status, "log.txt:6001: not UTF-8" in outcome.err) == (2, True)
        with pytest.raises(json.JSONDecodeError):
            json.loads(outcome.out)

    @pytest.mark.parametrize(
        ("arguments", "problem"),
        [
            ((), "Give either"),
            (("hello", "--file=empty.txt"), "Give either"),
            (("--file=empty.txt",), "holds no messages"),
            (("--file=absent.txt",), "cannot read"),
            (("--file=kept",), "cannot read"),
        ],
    )
    def test_nothing_to_classify_is_an_error(self, kept, cli, arguments, problem):
        Path("empty.txt").write_text("\n \n")

        outcome = cli("predict", kept, *arguments, "--json")

        assert (outcome.status, outcome.out, problem in outcome.err) == (2, "", True)

    def test_a_text_that_names_a_file_points_at_the_flag(self, kept, cli):
        assert "give --file log.txt" in cli("predict", kept, "log.txt").err


class TestLiveQueries:
    TEXTS = ("hi", "where is my card", "?", "hi", "please " * 9, "is it far", "\u200b")

    def test_padding_changes_no_vector(self, encoder):
        alone = np.vstack([encoder.embed_layers([text]) for text in self.TEXTS])

        with live_queries():
            assert encoder.embed_layers(self.TEXTS) == pytest.approx(alone, abs=1e-5)

    def test_messages_leave_no_trace_in_the_cache(self, encoder, tmp_path, monkeypatch):
        intentbench.train(toys.write_csv(tmp_path / "bot.csv", ROWS), tmp_path / "kept")
        monkeypatch.setenv("INTENTBENCH_CACHE", str(tmp_path / "fresh"))
        model = intentbench.load_model(tmp_path / "kept")

        for ask in (model.predict, model.rank, model.nearest):
            ask(self.TEXTS)

        assert list((tmp_path / "fresh").rglob("*.*")) == []
