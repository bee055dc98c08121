import re
import uuid

import pytest

from intentbench.core.rows import Row
from intentbench.splits.split import Split
from tests.models.services.behaviour import TRAIN, VendorBehaviour, examples_of, is_perfect
from tests.models.services.loopback import SECRET, Loopback, best_match, require, route

pytest.importorskip("azure.ai.language.conversations")

PROJECT = r"/language/authoring/analyze-conversations/projects/([\w.-]{1,50})"


class AzureClu(Loopback):
    model, variable = "azure-clu", "AZURE_LANGUAGE_KEY"
    polls_to_train, training_fails, failed_status = 2, False, "failed"

    def __init__(self):
        super().__init__()
        self.bots = {}
        self.jobs = {}

    def settings(self):
        return {"url": self.url}

    def add_bot(self, rows):
        deployment = {"modelId": uuid.uuid4().hex, "lastDeployedDateTime": "2026-01-01"}
        self.bots["theirs"] = {"examples": examples_of(rows), "live": deployment}
        return {"project": "theirs", "deployment": "live"}

    def authorise(self, request):
        require(request.headers["Ocp-Apim-Subscription-Key"] == SECRET, "Access denied", 401)
        require(request.query["api-version"] == "2023-04-01", "Bad version")

    def bot(self, project):
        require(project in self.bots, "Project not found", 404)
        return self.bots[project]

    def job(self, finish, polls=1):
        key = uuid.uuid4().hex
        self.jobs[key] = [polls, finish]
        return 202, b"", {"operation-location": f"{self.url}/jobs/{key}?api-version=2023-04-01"}

    @route("GET", r"/jobs/(\w+)")
    def poll(self, request, key):
        self.jobs[key][0] -= 1
        polls, finish = self.jobs[key]
        return {"status": "running"} if polls > 0 else finish() or {"status": "succeeded"}

    @route("POST", f"{PROJECT}/:import")
    def import_project(self, request, project):
        assets = request.json["assets"]
        require(request.json["metadata"]["projectName"] == project, "The names differ")
        names = [intent["category"] for intent in assets["intents"]]
        require(len({name.lower() for name in names}) == len(names) <= 500, "Bad intents")
        require(all(re.fullmatch(r"[^:$&%*()+~#/?]{1,50}", name) for name in names), "Bad name")
        texts = [each["text"].lower() for each in assets["utterances"]]
        require(len(set(texts)) == len(texts), "Repeated utterance")
        require(all(0 < len(text) <= 500 for text in texts), "Bad utterance")
        rows = [Row(each["text"], each["intent"]) for each in assets["utterances"]]
        self.bots[project] = {"examples": examples_of(rows)}
        return self.job(lambda: self.bot(project).update(imported=True))

    @route("POST", f"{PROJECT}/:train")
    def train(self, request, project):
        require(self.bot(project).get("imported"), "Still importing", 409)

        def finish():
            if self.training_fails:
                return {"status": self.failed_status, "errors": [{"message": "out of cheese"}]}
            return self.bot(project).update(model=request.json["modelLabel"])

        return self.job(finish, self.polls_to_train)

    @route("PUT", rf"{PROJECT}/deployments/(\w+)")
    def deploy(self, request, project, deployment):
        require(self.bot(project).get("model") == request.json["trainedModelLabel"], "No model")
        return self.job(lambda: self.bot(project).update({deployment: {}}))

    @route("GET", rf"{PROJECT}/deployments/(\w+)")
    def read_deployment(self, request, project, deployment):
        return self.bot(project)[deployment]

    @route("GET", PROJECT)
    def read_project(self, request, project):
        self.bot(project)
        return {"projectName": project}

    @route("DELETE", PROJECT)
    def delete(self, request, project):
        self.bot(project)
        return self.job(lambda: self.bots.pop(project) and None)

    @route("POST", "/language/:analyze-conversations")
    def analyse(self, request):
        parameters = request.json["parameters"]
        bot = self.bot(parameters["projectName"])
        require(parameters["deploymentName"] in bot, "Deployment not found", 404)
        text = request.json["analysisInput"]["conversationItem"]["text"]
        require(text.strip() and len(text.encode("utf-16-le")) <= 2000, "Bad text")
        self.asked.append(text)
        intent, confidence = best_match(bot["examples"], text)
        scores = [{"category": intent or "None", "confidenceScore": confidence}]
        return {"result": {"prediction": {"topIntent": intent or "None", "intents": scores}}}


class TestAzureClu(VendorBehaviour):
    stand_in = AzureClu

    def test_no_example_is_withheld_from_training(self, run, server):
        run()

        options = server.sent(":train")[0].json["evaluationOptions"]
        assert (options["trainingSplitPercentage"], options["testingSplitPercentage"]) == (100, 0)

    @pytest.mark.parametrize("status", ["cancelled", "partiallyCompleted"])
    def test_a_job_that_the_sdk_would_poll_for_ever_is_an_error(self, run, server, status):
        server.training_fails, server.failed_status = True, status

        assert f"could not train: {status}" in run().err

    def test_an_intent_named_none_is_not_out_of_scope(self, train):
        model = train(Split("bot", [*TRAIN, Row("nothing", "None")]))

        assert model.predict(["nothing", "love"]) == [("None", 1.0), (None, 0.0)]

    def test_a_text_under_two_intents_is_sent_once_with_a_warning(self, run):
        outcome = run(train=[*TRAIN, Row("Bank Balance", "zoo")])

        assert is_perfect(outcome)
        assert 'left out, such as "Bank Balance"' in outcome.err

    def test_no_minute_has_more_than_ten_authoring_posts(self, run, server, clock):
        server.polls_to_train, times = 1, []
        server.before_each_request = lambda request: (
            str(request).startswith("POST /language/authoring") and times.append(clock.now)
        )

        assert is_perfect(run("--seeds", "6", test=TRAIN[:1]))
        assert len(times) == 12
        assert min(later - earlier for earlier, later in zip(times, times[10:], strict=False)) > 60

    def test_a_project_with_no_deployment_is_never_trained_over(self, run, server):
        server.add_bot(TRAIN)

        assert (run(project="theirs").status, server.requests) == (2, [])
