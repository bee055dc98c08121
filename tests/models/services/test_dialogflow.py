import json

import pytest

from intentbench.core.rows import Row
from intentbench.models.handle import ModelHandle
from tests.models.services.behaviour import (
    TEST,
    TRAIN,
    OneBotBehaviour,
    VendorBehaviour,
    examples_of,
    is_perfect,
)
from tests.models.services.google_stand_in import PROJECT, Google, intent_of, phrases_of
from tests.models.services.loopback import route

pytest.importorskip("google.cloud.dialogflow_v2")

AGENT = f"/v2/({PROJECT}(?:/locations/[\\w-]+)?)/agent"


class Dialogflow(Google):
    model = "dialogflow"

    def add_bot(self, rows):
        intents = [intent_of(name, texts) for name, texts in examples_of(rows).items() if name]
        bot = {"displayName": "theirs", "intents": intents, "threshold": 0, "trained": True}
        self.bots[PROJECT] = bot
        return {"existing": True}

    @route("GET", AGENT)
    def read(self, request, project):
        return {"displayName": self.bot(project)["displayName"]}

    @route("POST", AGENT)
    def set_agent(self, request, project):
        threshold = request.json.get("classificationThreshold")
        bot = request.json | {"intents": [], "threshold": threshold, "trained": False}
        self.bots[project] = bot
        for intent in (
            intent_of("Default Fallback Intent", [], isFallback=True),
            intent_of("Default Welcome Intent", ["hello there"]),
        ):
            self.add_intent(bot, f"{project}/agent", intent)
        return request.json

    @route("DELETE", AGENT)
    def delete(self, request, project):
        self.bot(project)
        del self.bots[project]
        return {}

    @route("GET", f"{AGENT}/intents")
    def list_page(self, request, project):
        return self.page(request, "intents", self.bot(project)["intents"], size=1)

    @route("POST", f"{AGENT}/intents:batchDelete")
    def delete_intents(self, request, project):
        bot, names = self.bot(project), {intent["name"] for intent in request.json["intents"]}
        kept = [intent for intent in bot["intents"] if intent["name"] not in names]
        return self.operation(lambda: bot.update(intents=kept))

    @route("POST", f"{AGENT}/intents:batchUpdate")
    def update_intents(self, request, project):
        for intent in request.json["intentBatchInline"]["intents"]:
            self.add_intent(self.bot(project), f"{project}/agent", intent)
        return self.operation(lambda: None)

    @route("POST", f"{AGENT}:train")
    def train(self, request, project):
        return self.training(self.bot(project))

    @route("POST", f"{AGENT}(?:/environments/live/users/-)?/sessions/(.+):detectIntent")
    def detect_intent(self, request, project, session):
        bot, text = self.bot(project), request.json["queryInput"]["text"]["text"]
        result = {"queryText": text}
        if match := self.match(bot, bot["intents"], session, text):
            result |= {"intent": match[0], "intentDetectionConfidence": match[1]}
        elif any(intent.get("isFallback") for intent in bot["intents"]):
            fallback = {"displayName": "Default Fallback Intent", "isFallback": True}
            result |= {"intent": fallback, "intentDetectionConfidence": 1}
        return {"queryResult": result}


class TestDialogflow(VendorBehaviour, OneBotBehaviour):
    stand_in = Dialogflow

    def test_greetings_are_not_captured_and_weak_matches_show(self, run):
        assert is_perfect(run(test=[Row("hello there", None), Row("lions a b c d e f", "zoo")]))

    def test_out_of_scope_rows_become_the_fallbacks_phrases(self, run, server):
        run()

        intents = server.sent("batchUpdate")[0].json["intentBatchInline"]["intents"]
        assert [phrases_of(each) for each in intents if each.get("isFallback")] == [
            ["what is love"]
        ]

    def test_a_region_and_an_environment_are_part_of_the_path(self, run, server):
        assert is_perfect(run(location="europe-west2"))
        assert is_perfect(run(**server.add_bot(TRAIN), environment="live"))

        assert len(server.sent("/locations/europe-west2/agent/sessions/")) == len(TEST)
        assert len(server.sent("/environments/live/")) == len(TEST)

    def test_a_project_is_needed_and_is_one_step_of_a_path(self, run, server):
        assert 'needs the setting "project"' in run(project="").err
        assert 'setting "project": String should match' in run(project="a/agent?x").err
        assert server.requests == []

    def test_a_key_pasted_in_place_of_its_path_is_not_shown(self, run, server, monkeypatch):
        monkeypatch.delenv(server.variable)
        monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", json.dumps({"private_key": "abcdef"}))

        outcome = run()

        assert outcome.status == 2
        assert "GOOGLE_APPLICATION_CREDENTIALS: is not the path" in outcome.err
        assert "abcdef" not in outcome.err

    def test_a_service_accounts_key_is_read(self, entry, server, monkeypatch, tmp_path):
        from cryptography.hazmat.primitives import serialization
        from cryptography.hazmat.primitives.asymmetric import rsa

        private_key = rsa.generate_private_key(65537, 1024).private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.NoEncryption(),
        )
        account = {"client_email": "ci@demo.example", "token_uri": server.url}
        (tmp_path / "key.json").write_text(
            json.dumps(account | {"private_key": private_key.decode()})
        )
        monkeypatch.delenv(server.variable)
        monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "key.json"))

        # No request is made with it: google-auth would also call Google's IAM.
        credentials = ModelHandle("bot", entry).model._credentials

        assert credentials.service_account_email == "ci@demo.example"
