"""A language model behind any OpenAI-compatible chat endpoint."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from pydantic import JsonValue, NonNegativeInt, PositiveInt

from intentbench.encoders.loading import DEFAULT_ENCODER
from intentbench.errors import InputError
from intentbench.models.services.addresses import Address, is_loopback
from intentbench.models.services.completions import read_label
from intentbench.models.services.credentials import optional_secret, read_secret
from intentbench.models.services.failures import excerpt
from intentbench.models.services.plain_http import PlainHttp
from intentbench.models.services.prompts import Prompter
from intentbench.models.services.replies import Reply, ReplyStore
from intentbench.models.services.service import Example, Service

OUTSIDE_THE_LABELS = "(outside the labels)"
# OpenAI's limits on a schema's choices.
MOST_CHOICES = 1000
MANY_CHOICES = 250
MOST_CHARACTERS_IN_MANY_CHOICES = 15_000


@dataclass(kw_only=True)
class Llm(Service):
    """`shots` is the examples shown for each of the `shortlist` intents; 0 of those is all."""

    model: str = ""
    shots: NonNegativeInt = 1
    shortlist: NonNegativeInt = 5
    encoder: str = DEFAULT_ENCODER
    instructions: str = "Name the intent of the user's message."
    structured: bool = True
    max_tokens: PositiveInt = 100
    # More fields of the request, which replace ours; and those that the server would refuse.
    parameters: dict[str, JsonValue] = field(default_factory=dict)
    omit: list[str] = field(default_factory=list)
    credential_variable: str = "OPENAI_API_KEY"

    TITLE = "The language model"
    ADDRESS = Address("OPENAI_BASE_URL", default="http://127.0.0.1:8080/v1")

    def details(self) -> dict[str, JsonValue]:
        return super().details() | {"model": excerpt(self._model)}

    def _read_state(self) -> str | None:
        """The model's name: the setting, or else that of the server's only model."""
        if self.model:
            return self.model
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

    def _prepare(self, examples: Sequence[Example], seed: int, data: str) -> ReplyStore:
        self._check_choices()
        self._seed = seed
        self._prompter = Prompter(
            examples,
            instructions=self.instructions,
            shots=self.shots,
            shortlist=self.shortlist,
            encoder=self.encoder,
            seed=seed,
        )
        return ReplyStore(self._key(examples, seed), lasting=True)

    def _check_choices(self) -> None:
        longest = sorted(map(len, self._labels), reverse=True)[: self.shortlist or None]
        is_wordy = len(longest) >= MANY_CHOICES and sum(longest) > MOST_CHARACTERS_IN_MANY_CHOICES
        if self.structured and (is_wordy or len(longest) >= MOST_CHOICES):
            raise InputError(
                f"{self.TITLE} cannot take {len(longest):,} intents in one schema, so nothing was "
                f'sent. Set "shortlist" to less than {MANY_CHOICES}.'
            )

    def _ask(self, text: str) -> Reply:
        completion = self._send("POST", "/chat/completions", json=self._request(text))
        label, probability = read_label(completion["choices"][0], structured=self.structured)
        usage = completion.get("usage") or {}
        tokens = {name: usage.get(name) or 0 for name in ("prompt_tokens", "completion_tokens")}
        if label == self._prompter.no_match:
            return Reply(**tokens)
        if label in self._labels:
            return Reply(intent=label, confidence=probability, **tokens)
        # With less than full confidence, a threshold would turn it into a right "out of scope".
        return Reply(intent=OUTSIDE_THE_LABELS, confidence=1.0, **tokens)

    def _request(self, text: str) -> dict[str, Any]:
        prompt = self._prompter.prompt(text)
        request = {
            "model": self._model,
            "messages": prompt.messages,
            "temperature": 0,
            "seed": self._seed,
            "max_completion_tokens": self.max_tokens,
            "logprobs": True,
        }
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
        headers = {"Authorization": f"Bearer {self._api_key}"} if self._api_key else {}
        return self._http.send(method, self._url + path, headers=headers, **options).json()
