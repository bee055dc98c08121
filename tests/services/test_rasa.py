import os
import signal
import uuid

import pytest
import yaml

from intentbench.data.rows import Row
from intentbench.splits.split import Split
from tests.services.behaviour import (
    TRAIN,
    OneBotBehaviour,
    TemporaryBotBehaviour,
    examples_of,
    is_perfect,
)
from tests.services.loopback import SECRET, Loopback, best_match, require, route


class Rasa(Loopback):
    """For the faults that a real server cannot be made to show."""

    model, variable = "rasa-server", "RASA_TOKEN"
    training_fails = False

    def __init__(self):
        super().__init__()
        self.bots = {}
        self.archives = {}
        self.fixed_intent = None

    def settings(self):
        return {"url": self.url}

    def add_bot(self, rows):
        self.load("theirs.tar.gz", examples_of(rows))
        return {"existing": True}

    def load(self, name, examples):
        self.bots["loaded"] = {"model_file": name, "model_id": uuid.uuid4().hex, "nlu": examples}

    def authorise(self, request):
        require(request.query.get("token") == SECRET, "User is not authenticated.", 401)

    @route("GET", "/status")
    def status(self, request):
        require(self.bots, "No agent loaded.", 409)
        return {name: self.bots["loaded"][name] for name in ("model_file", "model_id")}

    @route("POST", "/model/train")
    def train(self, request):
        require(not self.training_fails, "out of cheese", 500)
        nlu = yaml.safe_load(request.body)["nlu"]
        require(all("/" not in each["intent"] for each in nlu), "A retrieval intent")
        name = f"nlu-{uuid.uuid4().hex}.tar.gz"
        self.archives[f"models/{name}"] = {
            each["intent"]: [example["text"] for example in each["examples"]] for each in nlu
        }
        return 200, b"archive", {"filename": name}

    @route("PUT", "/model")
    def put(self, request):
        path = request.json["model_file"]
        self.load(path.removeprefix("models/"), self.archives[path])
        return 204, b"", {}

    @route("DELETE", "/model")
    def unload(self, request):
        self.bots.clear()
        return 204, b"", {}

    @route("POST", "/model/parse")
    def parse(self, request):
        self.status(request)
        self.asked.append(request.json["text"])
        name, confidence = best_match(self.bots["loaded"]["nlu"], request.json["text"])
        return {"intent": self.fixed_intent or {"name": name, "confidence": confidence}}


class TestRasa(TemporaryBotBehaviour, OneBotBehaviour):
    stand_in = Rasa

    def test_a_model_loaded_during_the_training_is_not_replaced(self, run, server):
        server.before_each_request = lambda request: (
            request.path == "/model/train" and server.add_bot(TRAIN)
        )

        assert run().status == 2
        assert server.bots["loaded"]["model_file"] == "theirs.tar.gz"

    def test_an_existing_bot_must_be_loaded(self, run):
        assert "has no model loaded" in run(existing=True).err

    def test_the_seed_reaches_the_classifier_of_any_pipeline(self, run, server):
        run("--seeds", "2", pipeline=[{"name": "SpacyNLP"}, {"name": "DIETClassifier"}])

        assert [yaml.safe_load(each.body)["pipeline"] for each in server.sent("/model/train")] == [
            [{"name": "SpacyNLP"}, {"name": "DIETClassifier", "random_seed": seed}]
            for seed in (0, 1)
        ]

    def test_text_is_not_read_as_markup(self, run, server):
        rows = [Row("see [this](link) for ${HOME}", "bank"), Row("007", "zoo")]

        assert is_perfect(run(train=TRAIN + rows, test=[Row(" /lions", "zoo")]))

        document = server.sent("/model/train")[0].body.decode()
        assert '- text: "see [this] (link) for ${HOME}"' in document
        assert server.asked == ["lions"]

    @pytest.mark.parametrize(
        ("intent", "expected"),
        [
            ({"name": "nlu_fallback", "confidence": 0.3}, (None, 0.0)),
            ({"name": "out_of_scope", "confidence": 0.9}, (None, 0.0)),
            ({"name": "faq", "full_retrieval_intent_name": "zoo", "confidence": 0.8}, ("zoo", 0.8)),
        ],
    )
    def test_rasas_special_intents_are_read(self, train, server, intent, expected):
        server.fixed_intent = intent

        assert train(Split("bot", TRAIN)).predict(["anything"]) == [expected]

    @pytest.mark.skipif(os.name != "posix", reason="only POSIX has SIGTERM to catch")
    def test_the_bot_is_deleted_when_the_job_is_cancelled(self, run, server):
        def cancel(request):
            if "gibberish" in str(request) and signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
                os.kill(os.getpid(), signal.SIGTERM)

        server.before_each_request = cancel

        assert (run().status, server.bots) == (143, {})
        assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL

    def test_other_test_sets_of_the_split_are_not_asked(self, cli, server, mirror, monkeypatch):
        monkeypatch.setenv("RASA_URL", server.url)

        outcome = cli("run", "sofmattress/full/difficult", "--model", "rasa-server", "--json")

        assert 0 < len(server.asked) <= outcome.json["results"][0]["n_test"]
