"""What Dialogflow ES and CX share: credentials, limits and long-running operations."""

import os
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

from google.auth.exceptions import RefreshError
from google.oauth2 import credentials, service_account
from pydantic import Field

from intentbench.core.errors import InputError, ModelError
from intentbench.models.services.calling import StatusError, excerpt
from intentbench.models.services.credentials import Address, optional_secret
from intentbench.models.services.trainable import Limits, TrainableService

KEY_FILE_VARIABLE = "GOOGLE_APPLICATION_CREDENTIALS"
FALLBACK_INTENT = "Default Fallback Intent"

# An identifier is one step of a resource's path.
Identifier = Annotated[str, Field(pattern=r"^[\w:.-]*$")]


@dataclass(kw_only=True)
class GoogleAgent(TrainableService):
    project: Identifier = ""
    location: Identifier = "global"
    # The environment of an existing agent to ask. By default, its draft answers.
    environment: Identifier = ""
    # Google treats 0 as its default of 0.3, so this is just above 0.
    classification_threshold: Annotated[float, Field(gt=0, le=1)] = 0.01
    credential_variable: str = "GOOGLE_OAUTH_ACCESS_TOKEN"

    ADDRESS = Address("DIALOGFLOW_URL", example="https://dialogflow.googleapis.com")
    LIMITS = Limits(
        intents=1998,  # Of 2,000, two are built in.
        examples=100_000,
        examples_per_intent=2000,
        example_length=768,
        query_length=256,
        name_length=100,
        reserved_names=(FALLBACK_INTENT, "Default Negative Intent", "Default Welcome Intent"),
        unique_within="intent",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.environment and self._is_temporary:
            raise InputError(
                f'{self.TITLE}: "environment" applies only to an existing agent. Name that agent '
                "too."
            )

    def _client(self, kind: Any) -> Any:
        if not self.project:
            raise InputError(f'{self.TITLE} needs the setting "project", a Google Cloud project.')
        options = {"api_endpoint": self._url}
        return kind(transport="rest", credentials=self._credentials, client_options=options)

    @cached_property
    def _credentials(self) -> Any:
        """The credentials that the environment names.

        The SDK's own search would try a metadata server.
        """
        if token := optional_secret(self.credential_variable):
            return credentials.Credentials(token, quota_project_id=self.project)
        if not (key_file := os.environ.get(KEY_FILE_VARIABLE)):
            raise InputError(
                f"{self.TITLE} needs the environment variable {KEY_FILE_VARIABLE}, the path of a "
                f"service account's key, or {self.credential_variable}. Set one and rerun."
            )
        try:
            return service_account.Credentials.from_service_account_file(key_file)
        except (OSError, ValueError, AttributeError):
            # The variable may hold the key itself by mistake, so neither it nor the cause is shown.
            raise InputError(
                f"{KEY_FILE_VARIABLE}: is not the path of a service account's JSON key. Correct "
                f"it, or set {self.credential_variable} to an access token."
            ) from None

    def _request(self, method: Callable[..., Any], **fields: object) -> Callable[[], Any]:
        """A call of the SDK, with the SDK's own retries turned off."""

        def send() -> Any:
            try:
                return method(request=fields, retry=None, timeout=self.timeout_seconds)
            except RefreshError as error:
                raise StatusError(401, f"The credential is wrong or has expired. {error}") from None

        return send

    def _list(self, kind: str, method: Callable[..., Any], parent: str) -> list[Any]:
        request = self._request(method, parent=parent)
        return self._author.call(f"list the {kind}", lambda: list(request()))

    def _operate(self, work: str, client: Any, method: str, **fields: object) -> None:
        """Start an operation, and wait for it to succeed."""
        start = self._request(getattr(client, method), **fields)
        operation = self._author.create(work, start).operation
        if not operation.done:
            read = self._request(client.get_operation, name=operation.name)
            operation = self._author.wait_until(
                work, lambda: now if (now := self._author.call(work, read)).done else None
            )
        if operation.HasField("error"):
            raise ModelError(f"{self._name} could not {work}: {excerpt(operation.error.message)}")


def new_session(parent: str) -> str:
    """A fresh session's path, so that one query's context does not carry over to the next."""
    return f"{parent}/sessions/{uuid.uuid4()}"
