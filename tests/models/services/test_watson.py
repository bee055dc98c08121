import json
import re
import time
import uuid
import zipfile
from urllib.parse import parse_qs

import pytest

from intentbench import load_split
from intentbench.core.rows import Row
from tests.models.services.behaviour import (
    TEST,
    TRAIN,
    ManyBotsBehaviour,
    VendorBehaviour,
    examples_of,
    is_perfect,
)
from tests.models.services.loopback import (
    SECRET,
    Loopback,
    RefusalError,
    best_match,
    require,
    route,
)

pytest.importorskip("ibm_watson")
jwt = pytest.importorskip("jwt")


class Watson(Loopback):
    model, variable, creation = "watson", "WATSON_API_KEY", "^POST /v1/workspaces "
    polls_to_train, training_fails = 2, False
    wrong_credential_status = 400

    def __init__(self):
        super().__init__()
        self.bots = {}
        now = int(time.time())
        self.token = jwt.encode({"iat": now, "exp": now + 3600}, "signature" * 4)

    def settings(self):
        return {"url": self.url, "iam_url": self.url}

    def add_bot(self, rows, name="theirs"):
        self.bots[name] = {"name": name, "examples": examples_of(rows), "polls": 0}
        self.bots[name]["updated"] = uuid.uuid4().hex
        return {"workspace": name}

    def authorise(self, request):
        if request.path != "/identity/token":
            require(request.headers["Authorization"] == f"Bearer {self.token}", "Unauthorized", 401)
            require("version" in request.query, "Missing version")

    def bot(self, workspace):
        require(workspace in self.bots, "Resource not found", 404)
        return self.bots[workspace]

    @route("POST", "/identity/token")
    def exchange_key(self, request):
        if parse_qs(request.body.decode())["apikey"] != [SECRET]:
            body = {
                "errorCode": "BXNIM0415E",
                "errorMessage": "Provided API key could not be found.",
            }
            raise RefusalError(400, "", body=body)
        return {"access_token": self.token}

    @route("POST", "/v1/workspaces(_async)?")
    def create(self, request, is_async):
        require(is_async or len(request.body) <= 1_500_000, "Too large", 413)
        body = request.json
        names = [intent["intent"] for intent in body["intents"]]
        require(len({name.lower() for name in names}) == len(names) <= 2000, "Unique Violation")
        require(all(re.fullmatch(r"(?!sys-)[\w.-]{1,128}", name) for name in names), "Bad name")
        groups = {intent["intent"]: intent["examples"] for intent in body["intents"]}
        groups[None] = body["counterexamples"]
        examples = {name: [each["text"] for each in group] for name, group in groups.items()}
        for texts in examples.values():
            require(len({text.lower() for text in texts}) == len(texts), "Unique Violation")
            require(all(re.fullmatch(r"[^\t\r\n]{1,1024}", text) for text in texts), "Bad text")
        workspace = uuid.uuid4().hex
        self.bots[workspace] = body | {"examples": examples, "polls": self.polls_to_train}
        return 201, {"workspace_id": workspace}, {}

    @route("GET", "/v1/workspaces")
    def list_page(self, request):
        start = int(request.query.get("cursor", 0))
        every = [{"workspace_id": key, "name": bot["name"]} for key, bot in self.bots.items()]
        more = {"next_cursor": str(start + 2)} if every[start + 2 :] else {}
        return {"workspaces": every[start : start + 2], "pagination": more}

    @route("GET", r"/v1/workspaces/(\w+)")
    def read(self, request, workspace):
        bot = self.bot(workspace)
        if self.training_fails:
            return {"status": "Failed", "status_errors": [{"message": "out of cheese"}]}
        audit = {"updated": bot.get("updated")} if request.query["include_audit"] == "true" else {}
        bot["polls"] = max(0, bot["polls"] - 1)
        return {"status": "Training" if bot["polls"] else "Available", **audit}

    @route("DELETE", r"/v1/workspaces/(\w+)")
    def delete(self, request, workspace):
        self.bot(workspace)
        del self.bots[workspace]
        return {}

    @route("POST", r"/v1/workspaces/(\w+)/message")
    def message(self, request, workspace):
        bot, text = self.bot(workspace), request.json["input"]["text"]
        require(not bot["polls"], "Still training")
        require(re.fullmatch(r"[^\t\r\n]{1,2048}", text), "Bad input")
        self.asked.append(text)
        intent, confidence = best_match(bot["examples"], text)
        return {"intents": [{"intent": intent, "confidence": confidence}] if intent else []}

    @route("POST", r"/v2/assistants/(\w+)/environments/live/message")
    def message_stateless(self, request, assistant):
        intents = self.message(request, assistant)["intents"]
        return {"output": {"generic": [], **({"intents": intents} if intents else {})}}

    def add_actions(self, rows, titles):
        """An assistant with an action for each intent. Returns its export."""
        names = {name: f"action_{n}_intent_{n}7" for n, name in enumerate(titles, 1)}
        self.add_bot([Row(row.text, names.get(row.intent)) for row in rows])
        actions = [
            {"action": name.partition("_intent")[0], "title": title, "condition": {"intent": name}}
            for name, title in zip(names.values(), titles.values(), strict=True)
        ]
        intents = [
            {"intent": name, "examples": [{"text": text} for text in texts]}
            for name, texts in self.bots["theirs"]["examples"].items()
            if name
        ]
        return {"workspace": {"actions": actions, "intents": intents, "counterexamples": []}}


ASSISTANT = {"assistant": "theirs", "environment": "live"}
TITLES = {"zoo": "Visit", "bank": " Money? ", "music": "Fun", "weather": "Fun"}
AS_READ = {"zoo": "Visit", "bank": "Money?"}
AS_READ |= {"music": "Fun (action_3_intent_37)", "weather": "Fun (action_4_intent_47)"}


def titled(rows):
    return [Row(row.text, AS_READ.get(row.intent)) for row in rows]


class TestWatson(VendorBehaviour, ManyBotsBehaviour):
    stand_in = Watson

    def test_every_query_is_one_billed_users_and_asks_for_weak_matches(self, run, server):
        run()

        bodies = [request.json for request in server.sent("/message")]
        assert {(body["user_id"], body["alternate_intents"]) for body in bodies} == {
            ("intentbench", True)
        }

    def test_the_upload_opts_out_of_learning_and_keeps_text_as_text(self, run, server):
        run(train=[*TRAIN, Row("mail @home or a@b.example", "bank")])

        body = server.sent(server.creation)[0].json
        assert body["learning_opt_out"] is True
        assert body["system_settings"]["spelling_auto_correct"] is False
        assert body["counterexamples"] == [{"text": "what is love"}]
        assert {"text": "mail @ home or a@b.example"} in body["intents"][0]["examples"]

    def test_a_large_workspace_is_created_asynchronously(self, run):
        filler = [Row(f"{number} {'x' * 1000}", "bank") for number in range(1600)]

        assert is_perfect(run(train=TRAIN + filler))

    def test_the_lite_plan_takes_a_hundred_intents(self, run):
        many = [Row(f"text{number}", f"intent{number}") for number in range(101)]

        assert "101 intents, and its limit is 100" in run(train=many, lite_plan=True).err

    def test_an_assistant_is_asked_through_version_two(self, run, server):
        server.add_bot(TRAIN)

        assert is_perfect(run(assistant="theirs", environment="live"))
        assert run(assistant="theirs").status == 2

    @pytest.mark.parametrize("data", ["export/skill.json", "export", "export.zip"])
    def test_actions_are_scored_against_their_own_export(self, run, cli, server, tmp_path, data):
        export = json.dumps(server.add_actions(TRAIN, TITLES))
        (tmp_path / "export").mkdir()
        (tmp_path / "export/skill.json").write_text(export)
        with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
            archive.writestr("skill.json", export)
        # For its test.csv and its entry.
        run(test=titled(TEST[:4]), **ASSISTANT)

        outcome = cli("run", data, "--test", "test.csv", "--model", "bot", "--json")

        assert outcome.status == 0, outcome.err
        assert outcome.json["results"][0]["metrics"]["accuracy"] == 1

    def test_other_data_needs_the_export_for_the_actions_titles(self, run, server, tmp_path):
        (tmp_path / "skill.json").write_text(json.dumps(server.add_actions(TRAIN, TITLES)))
        data = {"train": titled(TRAIN), "test": titled(TEST[:4]), **ASSISTANT}

        assert 'Set "export"' in run(**data).err
        assert "lost.json: cannot read" in run(**data, export="lost.json").err
        assert len(server.asked) == 1
        assert is_perfect(run(**data, export="skill.json"))

    def test_ibms_sample_export_gives_the_titles_that_it_is_read_under(self, shared):
        export = shared / "formats/watson-json/customer_care_sample_action_skill.json"

        from intentbench.models.services.watson import action_titles

        titles = action_titles(export)

        assert titles["action_11419_intent_44259"] == "Where are you located?"
        assert {*titles.values(), "fallback_connect_to_agent"} == set(load_split(export).intents)

    def test_an_unchanged_workspace_is_not_asked_again(self, run, server):
        existing = server.add_bot(TRAIN)

        assert [run(**existing).result["cached"] for _ in range(2)] == [False, True]

    def test_the_access_token_is_hidden_too(self, run, server):
        server.fail("snow please", 500)

        assert server.token not in run().err
