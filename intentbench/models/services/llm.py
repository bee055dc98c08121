"""A language model behind any OpenAI-compatible chat endpoint."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import requests
from pydantic import JsonValue, NonNegativeInt, PositiveInt

from intentbench.core.errors import InputError, suggest
from intentbench.encoders.encoder import DEFAULT_ENCODER
from intentbench.models.protocol import NO_CONTEXT, Context
from intentbench.models.services.calling import PlainHttp, StatusError, excerpt, safely_quoted
from intentbench.models.services.credentials import (
    Address,
    is_loopback,
    optional_secret,
    read_secret,
)
from intentbench.models.services.prompts import Prompter, no_match_label, read_label
from intentbench.models.services.service import Example, Reply, ReplyStore, Service

OUTSIDE_THE_LABELS = "(outside the labels)"
# OpenAI's limits on a schema's choices.
MOST_CHOICES = 1000
MANY_CHOICES = 250
MOST_CHARACTERS_IN_MANY_CHOICES = 15_000
# Ollama ignores the newer name, and OpenAI's reasoning models refuse the older. A refusal can be
# detected and an ignored limit cannot, so the older is tried first.
OLDER_LIMIT, NEWER_LIMIT = "max_tokens", "max_completion_tokens"
CHAT = "/chat/completions"
_AZURE_DEPLOYMENT = re.compile(r"/openai/deployments/([^/?]+)")


@dataclass(kw_only=True)
class Llm(Service):
    """A language model that is prompted to choose an intent.

    The prompt offers the `shortlist` intents nearest to the message, or all of them if that is 0,
    with `shots` examples of each.
    """

    model: str = ""
    shots: NonNegativeInt = 1
    shortlist: NonNegativeInt = 5
    encoder: str = DEFAULT_ENCODER
    instructions: str = "Name the intent of the user's message."
    # What each intent means, by its name.
    descriptions: dict[str, str] = field(default_factory=dict)
    structured: bool = True
    max_tokens: PositiveInt = 100
    # `parameters` are added to the request, replacing ours. `omit` names fields to leave out.
    parameters: dict[str, JsonValue] = field(default_factory=dict)
    omit: list[str] = field(default_factory=list)
    credential_variable: str = "OPENAI_API_KEY"

    TITLE = "The language model"
    ADDRESS = Address(
        "OPENAI_BASE_URL", default="http://127.0.0.1:8080/v1", harmless_query=r"api-version=[\w.-]+"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self._limit_name = OLDER_LIMIT

    def fit(
        self,
        texts: Sequence[str],
        intents: Sequence[str],
        *,
        seed: int,
        context: Context = NO_CONTEXT,
    ) -> None:
        self._check_descriptions({*intents, *context.novel, *context.supports})
        super().fit(texts, intents, seed=seed, context=context)

    def details(self) -> dict[str, JsonValue]:
        return super().details() | {"model": excerpt(self._model)}

    def _read_state(self) -> str | None:
        """The model's name: the setting, an Azure deployment's, or the server's only model's."""
        if self.model:
            return self.model
        if deployment := _AZURE_DEPLOYMENT.search(self._url):
            return deployment[1]
        names = self._caller.call(
            "list its models", lambda: [each["id"] for each in self._send("GET", "/models")["data"]]
        )
        if len(names) != 1:
            raise InputError(
                f'{self._name} needs the setting "model". Choose one of: '
                f"{excerpt(', '.join(names)) or 'none is listed'}"
            )
        return str(names[0])

    @property
    def _model(self) -> str:
        return str(self._first_state)

    @property
    def learns(self) -> bool:
        """Always true: even with no examples to show, it needs the training data's intents."""
        return True

    def _prepare(self, examples: Sequence[Example], seed: int, data: str) -> ReplyStore:
        self._check_choices()
        self._seed = seed
        self._prompter = Prompter(
            examples,
            instructions=self.instructions,
            descriptions=self.descriptions,
            shots=self.shots,
            shortlist=self.shortlist,
            encoder=self.encoder,
            seed=seed,
        )
        return ReplyStore(self._key(examples, seed), lasting=True)

    def _check_descriptions(self, intents: set[str]) -> None:
        known = sorted({*intents, no_match_label(intents)})
        if unknown := sorted(self.descriptions.keys() - known):
            problems = [
                f"The training data has no intent {safely_quoted(name)}.{suggest(name, known)}"
                for name in unknown
            ]
            raise InputError(
                f'{self.TITLE}, setting "descriptions": {" ".join(problems)} '
                "Correct each name, or remove it."
            )

    def _check_choices(self) -> None:
        longest = sorted(map(len, self._labels), reverse=True)[: self.shortlist or None]
        is_wordy = len(longest) >= MANY_CHOICES and sum(longest) > MOST_CHARACTERS_IN_MANY_CHOICES
        if self.structured and (is_wordy or len(longest) >= MOST_CHOICES):
            raise InputError(
                f"{self.TITLE} cannot take {len(longest):,} intents in one schema, so nothing was "
                f'sent. Set "shortlist" to less than {MANY_CHOICES}.'
            )

    def _ask(self, text: str) -> Reply:
        completion = self._complete(text)
        label, probability = read_label(completion["choices"][0], structured=self.structured)
        usage = completion.get("usage") or {}
        tokens = {name: usage.get(name) or 0 for name in ("prompt_tokens", "completion_tokens")}
        if label == self._prompter.no_match:
            return Reply(**tokens)
        if label in self._labels:
            return Reply(intent=label, confidence=probability, **tokens)
        # Full confidence, or a threshold would turn this into a correct "out of scope".
        return Reply(intent=OUTSIDE_THE_LABELS, confidence=1.0, **tokens)

    def _complete(self, text: str) -> Any:
        request = self._request(text)
        try:
            completion = self._send("POST", CHAT, json=request)
        except requests.HTTPError as error:
            if self._limit_name == NEWER_LIMIT or not _asks_for_newer_limit(error.response):
                raise
            self._limit_name = NEWER_LIMIT
            return self._complete(text)
        # OpenRouter has already said 200 by the time that its provider fails.
        failure = completion.get("error")
        if (
            isinstance(failure, dict)
            and isinstance(failure.get("code"), int)
            and failure["code"] >= 400
        ):
            raise StatusError(failure["code"], json.dumps(completion))
        return completion

    def _request(self, text: str) -> dict[str, Any]:
        prompt = self._prompter.prompt(text)
        request = {
            "model": self._model,
            "messages": prompt.messages,
            "temperature": 0,
            "seed": self._seed,
            "logprobs": True,
        }
        # OpenAI refuses a request that has both names.
        if {OLDER_LIMIT, NEWER_LIMIT}.isdisjoint([*self.omit, *self.parameters]):
            request[self._limit_name] = self.max_tokens
        if self.structured:
            schema = {
                "type": "object",
                "properties": {"intent": {"type": "string", "enum": prompt.labels}},
                "required": ["intent"],
                "additionalProperties": False,
            }
            request["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": "intent", "strict": True, "schema": schema},
            }
        kept = {name: value for name, value in request.items() if name not in self.omit}
        return kept | self.parameters

    @cached_property
    def _http(self) -> PlainHttp:
        return PlainHttp(self.timeout_seconds, "" if self._api_key else self.credential_variable)

    @property
    def _api_key(self) -> str:
        if self.credential_variable and not is_loopback(self._url):
            return read_secret(self.credential_variable, self._name)
        return optional_secret(self.credential_variable)

    def _send(self, method: str, path: str, **options: Any) -> Any:
        key = self._api_key
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        base, _, query = self._url.partition("?")
        # Azure's classic addresses take a key here, and only an Entra token, a JWT, as a bearer.
        if key and (query or _AZURE_DEPLOYMENT.search(base)) and not key.startswith("eyJ"):
            headers["api-key"] = key
        # Azure's portal shows the address of the whole route.
        url = base.removesuffix(CHAT) + path
        return self._http.send(method, url, headers=headers, params=query, **options).json()


def _asks_for_newer_limit(reply: requests.Response | None) -> bool:
    return (
        reply is not None
        and reply.status_code == requests.codes.bad_request
        and OLDER_LIMIT in reply.text
        and NEWER_LIMIT in reply.text
    )
