import os
import signal
import uuid

import pytest
import yaml

from intentbench.core.rows import Row
from intentbench.splits.split import Split
from tests.models.services.behaviour import (
    TEST,
    TRAIN,
    OneBotBehaviour,
    TemporaryBotBehaviour,
    examples_of,
    is_perfect,
)
from tests.models.services.loopback import SECRET, Loopback, best_match, require, route


class Rasa(Loopback):
    """For the faults that a real server cannot be made to show."""

    model, variable = "rasa-server", "RASA_TOKEN"
    training_fails = False

    def __init__(self):
        super().__init__()
        self.bots = {}
        self.archives = {}
        self.fixed_intent = None
        # The intents that have a response selector of their own. Rasa's default config has none.
        self.own_selectors = ()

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
        intent = self.fixed_intent or {
            "name": name and name.split("/")[0],
            "confidence": confidence,
        }
        selectors = self.select_responses(request.json["text"])
        if intent["name"] in selectors["all_retrieval_intents"]:
            own = selectors.get(intent["name"], {}).get("response", {})
            intent["full_retrieval_intent_name"] = own.get("intent_response_key")
        return {"intent": intent, "response_selector": selectors}

    def select_responses(self, text):
        """Every selector answers every text, whichever intent it has."""
        retrieval = {
            n: texts for n, texts in self.bots["loaded"]["nlu"].items() if "/" in (n or "")
        }
        selectors = {"all_retrieval_intents": sorted({name.split("/")[0] for name in retrieval})}
        for key in ("default", *self.own_selectors):
            own = {n: each for n, each in retrieval.items() if key in {"default", n.split("/")[0]}}
            name = own and (best_match(own, text)[0] or min(own))
            selectors[key] = {"response": {"intent_response_key": name or None}}
        return selectors


def with_faqs(rows, zoo="faq/zoo", bank="faq/bank"):
    return [Row(row.text, {"zoo": zoo, "bank": bank}.get(row.intent, row.intent)) for row in rows]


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
        ],
    )
    def test_rasas_special_intents_are_read(self, train, server, intent, expected):
        server.fixed_intent = intent

        assert train(Split("bot", TRAIN)).predict(["anything"]) == [expected]

    @pytest.mark.parametrize("own_selectors", [(), ("faq",)])
    def test_a_retrieval_intent_is_known_by_its_response(self, run, server, own_selectors):
        existing = server.add_bot(with_faqs(TRAIN))
        server.own_selectors = own_selectors

        assert is_perfect(run(train=with_faqs(TRAIN), test=with_faqs(TEST), **existing))

    def test_data_may_know_retrieval_intents_only_by_their_group(self, run, server):
        existing = server.add_bot(with_faqs([*TRAIN[:-1], Row("gibberish", "out_of_scope/other")]))
        server.own_selectors = ("faq", "out_of_scope")
        train, test = (with_faqs(rows, "faq", "faq") for rows in (TRAIN, TEST))

        assert is_perfect(run(train=train, test=test, **existing))

    def test_answers_of_a_model_that_was_swapped_in_a_failed_run_are_dropped(self, run, server):
        existing = server.add_bot(TRAIN)
        good = server.bots["loaded"]
        server.fail("snow please", 500)
        server.before_each_request = lambda request: (
            "lions" in str(request) and server.add_bot(with_faqs(TRAIN))
        )
        assert run(**existing).status == 3
        server.faults.clear()
        server.before_each_request = lambda request: None
        server.bots["loaded"] = good

        assert is_perfect(run(**existing))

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
