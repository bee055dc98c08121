"""Azure Conversational Language Understanding, through `azure-ai-language-conversations`."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal
from urllib.parse import urljoin, urlsplit

from azure.ai.language.conversations import ConversationAnalysisClient
from azure.ai.language.conversations.authoring import ConversationAuthoringClient
from azure.core.credentials import AzureKeyCredential
from azure.core.rest import HttpRequest

from intentbench.core.errors import InputError, ModelError
from intentbench.data.formats.utterances import LUIS_NONE
from intentbench.models.services.calling import Caller, excerpt
from intentbench.models.services.credentials import Address, read_secret
from intentbench.models.services.service import Reply
from intentbench.models.services.trainable import Limits, TrainableService, TrainingData

# The name of the temporary project's one model, and of its deployment.
LABEL = "intentbench"
UNFINISHED = {"notStarted", "running", "cancelling"}
# Azure allows 10 authoring POSTs a minute. It names no limit for PUT and DELETE, which count here.
WRITES_PER_MINUTE = 9


@dataclass(kw_only=True)
class AzureClu(TrainableService):
    """Azure's Conversational Language Understanding, as a model.

    It trains a temporary project, unless `project` and `deployment` name an existing one.
    """

    project: str = ""
    deployment: str = ""
    training_mode: Literal["standard", "advanced"] = "standard"
    language: str = "en-us"
    credential_variable: str = "AZURE_LANGUAGE_KEY"

    TITLE = "Azure CLU"
    ADDRESS = Address("AZURE_LANGUAGE_URL", example="https://NAME.cognitiveservices.azure.com")
    LIMITS = Limits(
        intents=499,  # Of 500, one is "None".
        examples=50_000,
        example_length=500,
        query_length=1000,
        name_length=50,
        refused_in_names=r"[:$&%*()+~#/?]",
        reserved_names=(LUIS_NONE,),
        unique_within="bot",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if bool(self.project) != bool(self.deployment):
            raise InputError(
                'Azure CLU: an existing bot is named by both "project" and "deployment". '
                "Give both, or neither to train a temporary one."
            )

    @property
    def _is_temporary(self) -> bool:
        return not self.project

    def _connect(self) -> None:
        self._analysis = self._client(ConversationAnalysisClient)
        if self._is_temporary:
            look = partial(self._authoring.get_project, self._bot_name)
            self._author.find("look for a project", look)

    @cached_property
    def _authoring(self) -> Any:
        return self._client(ConversationAuthoringClient)

    @cached_property
    def _writer(self) -> Caller:
        return Caller(self._name, self, WRITES_PER_MINUTE, quota="writes")

    def _client(self, kind: Any) -> Any:
        credential = AzureKeyCredential(read_secret(self.credential_variable, self.TITLE))
        seconds = self.timeout_seconds
        return kind(
            self._url,
            credential,
            retry_total=0,
            permit_redirects=False,
            connection_timeout=seconds,
            read_timeout=seconds,
        )

    def _train(self, training: TrainingData) -> None:
        recipe = {
            "modelLabel": LABEL,
            "trainingMode": self.training_mode,
            # By default, a fifth of the examples is withheld.
            "evaluationOptions": {
                "kind": "percentage",
                "trainingSplitPercentage": 100,
                "testingSplitPercentage": 0,
            },
        }
        client = self._authoring
        steps = {
            "import the project": self._start(client.begin_import_project, self._file(training)),
            "train": self._start(client.begin_train, recipe),
            "deploy": self._start(client.begin_deploy_project, LABEL, {"trainedModelLabel": LABEL}),
        }
        for work, start in steps.items():
            self._await_job(work, self._writer.create(work, start))

    def _file(self, training: TrainingData) -> dict[str, Any]:
        examples = {**training.examples, LUIS_NONE: training.out_of_scope}
        common = {"language": self.language, "dataset": "Train", "entities": []}
        return {
            "projectFileVersion": "2023-04-01",
            "stringIndexType": "Utf16CodeUnit",
            "metadata": {
                "projectKind": "Conversation",
                "projectName": self._bot_name,
                "language": self.language,
                "multilingual": False,
                "settings": {"confidenceThreshold": 0},
            },
            "assets": {
                "projectKind": "Conversation",
                "intents": [{"category": name} for name in examples],
                "entities": [],
                "utterances": [
                    {"text": text, "intent": name, **common}
                    for name, texts in examples.items()
                    for text in texts
                ],
            },
        }

    def _delete(self) -> None:
        work = "delete the project"
        if job := self._writer.find(work, self._start(self._authoring.begin_delete_project)):
            self._await_job(work, job)

    def _start(self, begin: Callable[..., Any], *arguments: object) -> Callable[[], str]:
        """A request that starts a job and returns its URL. The SDK's own poller can hang."""

        def start() -> str:
            replies: list[Any] = []
            begin(self._bot_name, *arguments, polling=False, raw_response_hook=replies.append)
            job = urlsplit(replies[-1].http_response.headers["operation-location"])
            # The key goes only to the configured host, whichever the reply names.
            return urljoin(self._url, f"/{job.path.lstrip('/')}?{job.query}")

        return start

    def _await_job(self, work: str, address: str) -> None:
        def is_done() -> bool:
            response = self._authoring.send_request(HttpRequest("GET", address))
            response.raise_for_status()
            job = response.json()
            if job["status"] not in {*UNFINISHED, "succeeded"}:
                reasons = excerpt(f"{job['status']} {json.dumps(job.get('errors', []))}")
                raise ModelError(f"{self._name} could not {work}: {reasons}")
            return job["status"] not in UNFINISHED

        self._author.wait_until(work, partial(self._author.call, work, is_done))

    def _read_state(self) -> str | None:
        if self._is_temporary:
            return None
        get = partial(self._authoring.get_deployment, self.project, self.deployment)
        return self._author.call(
            "read the deployment", lambda: "{modelId} {lastDeployedDateTime}".format_map(get())
        )

    def _ask(self, text: str) -> Reply:
        task = {
            "kind": "Conversation",
            "analysisInput": {"conversationItem": {"id": "1", "participantId": "1", "text": text}},
            "parameters": {
                "projectName": self.project or self._bot_name,
                "deploymentName": self.deployment or LABEL,
                "stringIndexType": "TextElement_V8",
            },
        }
        prediction = self._analysis.analyze_conversation(task)["result"]["prediction"]
        if (intent := prediction["topIntent"]) == LUIS_NONE:
            return Reply()
        scores = {each["category"]: each["confidenceScore"] for each in prediction["intents"]}
        return Reply(intent=intent, confidence=scores[intent])
