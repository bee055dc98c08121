"""IBM watsonx Assistant, through `ibm-watson`."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from http import HTTPStatus
from pathlib import Path
from typing import Any

from ibm_cloud_sdk_core import ApiException
from ibm_cloud_sdk_core.authenticators import IAMAuthenticator
from ibm_watson import AssistantV1, AssistantV2

from intentbench.core.errors import InputError, ModelError
from intentbench.data.formats import agents
from intentbench.data.formats.folders import folder_sources, zip_sources
from intentbench.data.formats.source import Archive, Source, is_zip, open_source
from intentbench.data.formats.utterances import clean
from intentbench.models.services.calling import (
    CredentialError,
    as_request_error,
    excerpt,
    safely_quoted,
)
from intentbench.models.services.credentials import Address, read_secret
from intentbench.models.services.service import KEYED_IF_SET, Reply
from intentbench.models.services.trainable import (
    Limits,
    TrainableService,
    TrainingData,
    one_line,
)

IAM = Address("WATSON_IAM_URL", example="https://iam.cloud.ibm.com", setting="iam_url")
LITE_INTENTS = 100
LARGEST_SYNCHRONOUS_BYTES = 1_400_000
# Without a user id, IBM bills each query as a new monthly user.
USER_ID = "intentbench"
_GENERATED_NAME = re.compile(r"action_\d+_intent_\d+")


def _without_entity_references(text: str) -> str:
    return re.sub(r"(?<!\w)@(?=\w)", "@ ", one_line(text))


@dataclass(kw_only=True)
class Watson(TrainableService):
    """watsonx Assistant as a model.

    It trains a temporary workspace, unless `workspace`, or `assistant` and `environment`, name an
    existing bot.
    """

    workspace: str = ""
    assistant: str = ""
    environment: str = ""
    # The assistant's export, for its actions' titles, if the training data is not that export.
    export: str = field(default="", metadata=KEYED_IF_SET)
    iam_url: str = ""
    credential_variable: str = "WATSON_API_KEY"
    lite_plan: bool = False
    algorithm: str = "latest"
    autocorrect: bool = False

    TITLE = "Watson"
    ADDRESS = Address(
        "WATSON_URL", example="https://api.REGION.assistant.watson.cloud.ibm.com/instances/ID"
    )
    LIMITS = Limits(
        intents=2000,
        examples=25_000,
        example_length=1024,
        query_length=2048,
        name_length=128,
        refused_in_names=r"(?i)[^\w.-]|(?<=^sys)-",
        unique_within="intent",
        plain_example=_without_entity_references,
        plain_query=one_line,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if bool(self.assistant) != bool(self.environment) or (self.assistant and self.workspace):
            raise InputError(
                'Watson: an existing bot is named by "workspace", or by both "assistant" and '
                '"environment". Give one or the other.'
            )
        self._workspace = self.workspace
        if self.lite_plan:
            self._limits = replace(self.LIMITS, intents=LITE_INTENTS)

    @property
    def _is_temporary(self) -> bool:
        return not (self.workspace or self.assistant)

    def _connect(self) -> None:
        self._titles = {} if self._is_temporary else self._read_titles()
        client = self._client
        if self._is_temporary:
            self._author.call("list the workspaces", partial(client.list_workspaces, page_limit=1))

    @cached_property
    def _client(self) -> Any:
        key = read_secret(self.credential_variable, self.TITLE)
        iam_url = IAM.resolve(self.iam_url, self.TITLE)

        def sign_in() -> Any:
            # Each attempt has its own, so that none waits on the request of the one before.
            authenticator = IAMAuthenticator(key, url=iam_url)
            try:
                authenticator.token_manager.get_token()
            except ApiException as error:
                # IAM answers a key that it does not know with 400, not 401.
                if error.status_code == HTTPStatus.BAD_REQUEST:
                    raise CredentialError(as_request_error(error)) from None
                raise
            return authenticator

        authenticator = self._author.call("get a token from IAM", sign_in)
        kind, date = (AssistantV2, "2024-08-25") if self.assistant else (AssistantV1, "2021-11-27")
        # Under its usual name, the SDK would also take settings from IBM's own files.
        client = kind(date, authenticator, service_name="intentbench_watson")
        client.set_service_url(self._url)
        client.set_http_config({"timeout": self.timeout_seconds, "allow_redirects": False})
        return client

    def _train(self, training: TrainingData) -> None:
        workspace = {
            "name": self._bot_name,
            "language": self.language,
            "learning_opt_out": True,
            "intents": [
                {"intent": name, "examples": [{"text": text} for text in texts]}
                for name, texts in training.examples.items()
            ],
            "counterexamples": [{"text": text} for text in training.out_of_scope],
            "system_settings": {
                "nlp": {"model": self.algorithm},
                "off_topic": {"enabled": True},
                "spelling_suggestions": False,
                "spelling_auto_correct": self.autocorrect,
            },
        }
        is_large = len(json.dumps(workspace)) > LARGEST_SYNCHRONOUS_BYTES
        create = self._client.create_workspace_async if is_large else self._client.create_workspace
        self._workspace = self._author.create(
            "create a workspace", lambda: create(**workspace).get_result()["workspace_id"]
        )
        self._trained_workspace()

    def _delete(self) -> None:
        # A creation whose reply was lost may still have made a workspace.
        for workspace in [self._workspace] if self._workspace else list(self._own_workspaces()):
            delete = partial(self._client.delete_workspace, workspace)
            self._author.find("delete the workspace", delete)

    def _own_workspaces(self) -> Iterator[str]:
        cursor = None
        while True:
            request = partial(self._client.list_workspaces, cursor=cursor)
            page = self._author.call("list the workspaces", request).get_result()
            own = (each for each in page["workspaces"] if each["name"] == self._bot_name)
            yield from (each["workspace_id"] for each in own)
            if not (cursor := page["pagination"].get("next_cursor")):
                return

    def _read_state(self) -> str | None:
        return self._trained_workspace().get("updated") if self.workspace else None

    def _trained_workspace(self) -> dict[str, Any]:
        """Wait until the workspace is trained, since until then its earlier model answers."""
        get = partial(self._client.get_workspace, self._workspace, include_audit=True)

        def available() -> dict[str, Any] | None:
            workspace = self._author.call("read the workspace", lambda: {**get().get_result()})
            if workspace["status"] in {"Failed", "Non Existent"}:
                reasons = [each["message"] for each in workspace.get("status_errors", [])]
                raise ModelError(
                    f"{self._name} could not train ({workspace['status']}). "
                    + excerpt(" ".join(reasons))
                )
            return workspace if workspace["status"] == "Available" else None

        return self._author.wait_until("train", available)

    def _ask(self, text: str) -> Reply:
        if self.assistant:
            query = {"text": text, "options": {"alternate_intents": True}}
            output = self._client.message_stateless(
                self.assistant, self.environment, input=query, user_id=USER_ID
            ).get_result()["output"]
            # Unlike version 1, version 2 may leave out the intents, and their confidence.
            intents = output.get("intents")
        else:
            intents = self._client.message(
                self._workspace, input={"text": text}, alternate_intents=True, user_id=USER_ID
            ).get_result()["intents"]
        if not intents:
            return Reply()
        name = intents[0]["intent"]
        is_untitled = _is_generated(name) and not (self._titles or self._is_temporary)
        if is_untitled and not any(map(_is_generated, self._labels)):
            raise InputError(
                f"{self._name} answers with generated names, such as {safely_quoted(name)}, and "
                f"{self.export or self._data or 'the data'} has no actions to give their titles. "
                'Set "export" to the path of the assistant\'s JSON export.'
            )
        return Reply(intent=name, confidence=intents[0].get("confidence", 1.0))

    def _label_for(self, intent: str) -> str:
        """An action's title, as in its export, in place of the generated name that replies give."""
        return self._titles.get(intent, intent)

    def _read_titles(self) -> dict[str, str]:
        if self.export or (self._data and Path(self._data).exists()):
            return action_titles(Path(self.export or self._data))
        return {}


def _is_generated(intent: str) -> bool:
    return _GENERATED_NAME.match(intent) is not None


def action_titles(export: Path) -> dict[str, str]:
    """The title of each generated intent name in an export: a file, folder or zip."""
    titles: dict[str, str] = {}
    for source in _sources(export):
        # A file that is no export of Watson's has no titles.
        with suppress(InputError):
            if agents.is_watson(source.json):
                titles |= _titles_in(source)
    return titles


def _sources(export: Path) -> Iterable[Source]:
    if (source := open_source(export, None)) is None:
        return folder_sources(export, None)
    return zip_sources(export, Archive(source), None) if is_zip(source) else [source]


def _titles_in(source: Source) -> dict[str, str]:
    """Read the file twice, with and without its actions, and pair each name with its title."""
    bare = Source(source.path, lambda: source.data.replace(b'"actions"', b'"unread"'))
    return {
        named.intent: clean(titled.intent, source.name, titled.line)
        for named, titled in zip(agents.read_watson(bare), agents.read_watson(source), strict=True)
        if named.intent and titled.intent and _is_generated(named.intent)
    }
