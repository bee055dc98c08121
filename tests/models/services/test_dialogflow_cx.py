import uuid

import pytest

from intentbench.core.rows import Row
from tests.models.services.behaviour import (
    TEST,
    TRAIN,
    ManyBotsBehaviour,
    VendorBehaviour,
    examples_of,
    is_perfect,
)
from tests.models.services.google_stand_in import PROJECT, Google, intent_of
from tests.models.services.loopback import require, route

pytest.importorskip("google.cloud.dialogflowcx_v3")

AGENTS = f"{PROJECT}/locations/global/agents"
AGENT = rf"/v3/{AGENTS}/(\w+)"


class DialogflowCx(Google):
    model, creation = "dialogflow-cx", f"^POST /v3/{AGENTS} "

    def new_bot(self, key, name, intents):
        bot = self.bots[key] = {"displayName": name, "intents": [], "threshold": 0}
        added = [self.add_intent(bot, f"{AGENTS}/{key}", intent) for intent in intents]
        bot["routes"] = [intent["name"] for intent in added]
        return bot

    def add_bot(self, rows, name="theirs"):
        intents = [intent_of(name, texts) for name, texts in examples_of(rows).items() if name]
        self.new_bot(name, name, intents)["trained"] = True
        return {"agent": name}

    @route("POST", f"/v3/{AGENTS}")
    def create(self, request):
        key = uuid.uuid4().hex
        built_in = [
            intent_of("Default Welcome Intent", ["hello there"]),
            intent_of("Default Negative Intent", [], isFallback=True),
        ]
        self.new_bot(key, request.json["displayName"], built_in)["trained"] = False
        return {"name": f"{AGENTS}/{key}", "startFlow": f"{AGENTS}/{key}/flows/start"}

    @route("GET", f"/v3/{AGENTS}")
    def list_agents(self, request):
        agents = [
            {"name": f"{AGENTS}/{key}", "displayName": bot["displayName"]}
            for key, bot in self.bots.items()
        ]
        return self.page(request, "agents", agents, size=2)

    @route("DELETE", AGENT)
    def delete(self, request, key):
        self.bot(key)
        del self.bots[key]
        return {}

    @route("GET", f"{AGENT}/intents")
    def list_intents(self, request, key):
        return self.page(request, "intents", self.bot(key)["intents"], size=1)

    @route("POST", f"{AGENT}/intents")
    def create_intent(self, request, key):
        require(all(each["repeatCount"] > 0 for each in request.json["trainingPhrases"]), "Count")
        return self.add_intent(self.bot(key), f"{AGENTS}/{key}", request.json)

    @route("PATCH", rf"{AGENT}/intents/(\w+)")
    def update_intent(self, request, key, name):
        require(request.query["updateMask"] == "trainingPhrases", "Missing display name")
        intent = next(each for each in self.bot(key)["intents"] if each["name"].endswith(name))
        intent["trainingPhrases"] = request.json.get("trainingPhrases", [])
        return intent

    @route("PATCH", f"{AGENT}/flows/start")
    def update_flow(self, request, key):
        routes = request.json["transitionRoutes"]
        require(all("triggerFulfillment" in each for each in routes), "A route leads nowhere")
        self.bot(key).update(
            routes=[each["intent"] for each in routes],
            threshold=request.json["nluSettings"]["classificationThreshold"],
        )
        return {}

    @route("POST", f"{AGENT}/flows/start:train")
    def train(self, request, key):
        return self.training(self.bot(key))

    @route("POST", f"{AGENT}(?:/environments/live)?/sessions/(.+):matchIntent")
    def match_intent(self, request, key, session):
        bot, text = self.bot(key), request.json["queryInput"]["text"]["text"]
        live = [
            each
            for each in bot["intents"]
            if each["name"] in bot["routes"] or each.get("isFallback")
        ]
        if match := self.match(bot, live, session, text):
            best = {"intent": match[0], "confidence": match[1], "matchType": "INTENT"}
            return {"text": text, "matches": [best]}
        return {"text": text, "matches": [{"matchType": "NO_MATCH", "confidence": 0.3}]}


class TestDialogflowCx(VendorBehaviour, ManyBotsBehaviour):
    stand_in = DialogflowCx

    def test_greetings_and_negative_examples_match_nothing_and_weak_matches_show(self, run):
        rows = [Row("hello", None), Row("what is jazz", None), Row("lions a b c d e f", "zoo")]

        assert is_perfect(run(test=rows))

    def test_an_environment_of_an_existing_agent_is_asked(self, run, server):
        assert "applies only to an existing agent" in run(environment="live").err

        assert is_perfect(run(**server.add_bot(TRAIN), environment="live"))
        assert len(server.sent("/environments/live/")) == len(TEST)
