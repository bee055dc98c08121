"""A language model behind any OpenAI-compatible chat endpoint."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from http import HTTPStatus
from typing import Any

from pydantic import JsonValue, NonNegativeInt, PositiveInt

from intentbench.core.errors import InputError, listing, suggest
from intentbench.encoders.encoder import DEFAULT_ENCODER
from intentbench.models.protocol import Context, Prediction
from intentbench.models.services.calling import (
    PlainHttp,
    RequestError,
    StatusError,
    as_request_error,
    excerpt,
    safely_quoted,
)
from intentbench.models.services.credentials import (
    Address,
    is_loopback,
    optional_secret,
    read_secret,
)
from intentbench.models.services.prompts import (
    Prompt,
    Prompter,
    no_match_label,
    read_call,
    read_label,
)
from intentbench.models.services.service import (
    KEYED_IF_SET,
    Example,
    Reply,
    ReplyStore,
    Service,
    TimedReply,
)

OUTSIDE_THE_LABELS = "(outside the labels)"
TOKENS_FOR_A_LABEL = 100
REPLIES_TO_JUDGE, MOST_BYTES_IN_A_TOKEN = 10, 12
# OpenAI's limits on a schema's choices.
MOST_CHOICES = 1000
MANY_CHOICES = 250
MOST_CHARACTERS_IN_MANY_CHOICES = 15_000
# Shorter prompts fit any context, and no context holds fewer tokens than this.
SHORTEST_PROMPT_TO_CHECK, SMALLEST_CONTEXT = 2000, 200
# A prompt is checked only if it is this many times as long as one that fitted.
GROWTH_TO_CHECK = 1.05
# Ollama ignores the newer name, and OpenAI's reasoning models refuse the older. A refusal can be
# detected and an ignored limit cannot, so the older is tried first.
OLDER_LIMIT, NEWER_LIMIT = "max_tokens", "max_completion_tokens"
# The fields that some providers reject, each with how a rejection names it.
_DISPENSABLE = {
    OLDER_LIMIT: rf"^(?=.*{OLDER_LIMIT})(?=.*{NEWER_LIMIT})",
    "temperature": "temperature",
    "logprobs": "log.?prob",
    "response_format": "response.format|json.schema|structured output",
    "seed": r"(?<![a-z])seed\b",
}
_OUT_OF_TOKENS = re.compile(
    r"(?i)tokens.{0,40}(reached|exhausted)|(higher|increase).{0,12}max.{0,12}tokens"
    "|json_validate_failed"
)
_OUT_OF_CONTEXT = re.compile(
    "(?i)context.(length|size|window)|prompt is too long|input token count"
)
CHAT = "/chat/completions"
_AZURE_DEPLOYMENT = re.compile(r"/openai/deployments/([^/?]+)")


@dataclass(kw_only=True)
class Llm(Service):
    """A language model that is prompted to choose an intent.

    The prompt offers the `shortlist` intents nearest to the message, or all of them if that is 0,
    with `shots` examples of each. If the intents are tools, it is asked as an agent would ask it:
    with the `system_prompt`, every tool and the message, and nothing else.
    """

    model: str = ""
    shots: NonNegativeInt = 1
    shortlist: NonNegativeInt = 5
    encoder: str = DEFAULT_ENCODER
    instructions: str = "Name the intent of the user's message."
    system_prompt: str = field(default="", metadata=KEYED_IF_SET)
    # What each intent means, by its name, in place of any description in the data.
    descriptions: dict[str, str] = field(default_factory=dict, metadata=KEYED_IF_SET)
    structured: bool = True
    max_tokens: PositiveInt = TOKENS_FOR_A_LABEL
    # `parameters` are added to the request, replacing ours. `omit` names fields to leave out.
    parameters: dict[str, JsonValue] = field(default_factory=dict)
    omit: list[str] = field(default_factory=list)
    credential_variable: str = "OPENAI_API_KEY"

    reads_descriptions = True
    TITLE = "The language model"
    ADDRESS = Address(
        "OPENAI_BASE_URL", default="http://127.0.0.1:8080/v1", harmless_query=r"api-version=[\w.-]+"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self._rejected: list[str] = []
        self._length_to_check: float = SHORTEST_PROMPT_TO_CHECK

    def predict(self, texts: Sequence[str]) -> list[Prediction]:
        predictions = super().predict(texts)
        if self._tools and not any(each.intent for each in predictions):
            self._check_tools_were_read()
        self._details["model"] = excerpt(self._model)
        if left_out := [name for name in self._rejected if name != OLDER_LIMIT]:
            self._warn(
                f"it was asked without {listing(left_out)}, which it rejects."
                + " So every confidence is 1." * ("logprobs" in left_out)
                + ' Add that to the setting "omit" to hide this warning.'
            )
        return predictions

    def _check_tools_were_read(self) -> None:
        """Stop if no prompt had room for the tools. llama.cpp drops them for some models."""
        tokens = int(str(self._details.get("prompt_tokens", 0))) / max(1, len(self.latencies))
        is_a_run = len(self.latencies) >= REPLIES_TO_JUDGE
        if is_a_run and 0 < tokens < len(json.dumps(self._tools)) / MOST_BYTES_IN_A_TOKEN:
            self._store.discard()
            raise InputError(
                f"{self._name}: called no tool, and read only {tokens:.0f} tokens of each request, "
                "so it was not shown the tools. Use a model whose chat template has tools."
            )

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

    def _prepare(self, examples: Sequence[Example], seed: int, context: Context) -> ReplyStore:
        self._check_descriptions({*self._labels, *context.novel, *context.supports})
        if not context.tools:
            self._check_choices()
        self._seed, self._tools = seed, [dict(tool) for tool in context.tools]
        for tool in self._tools:
            if tool["name"] in self.descriptions:
                tool["description"] = self.descriptions[tool["name"]]
        self._prompter = Prompter(
            [] if self._tools else examples,
            intents=context.descriptions.keys(),
            instructions="\n\n".join(filter(None, (self.system_prompt, self.instructions))),
            descriptions={**context.descriptions, **self.descriptions},
            shots=self.shots,
            shortlist=self.shortlist,
            encoder=self.encoder,
            seed=seed,
        )
        described = filter(None, (context.descriptions, json.dumps(self._tools).strip("[]")))
        return ReplyStore(self._key(examples, seed, *described), lasting=True)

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
        label: str | None
        if self._tools:
            system = [{"role": "system", "content": self.system_prompt}] * bool(self.system_prompt)
            prompt = Prompt([], [*system, {"role": "user", "content": text}], self._tools)
            completion = self._complete(prompt, self._rejected)
            label, probability = read_call(completion["choices"][0]), 1.0
        else:
            completion = self._complete(self._prompter.prompt(text), self._rejected)
            label, probability = read_label(completion["choices"][0], structured=self.structured)
        usage = completion.get("usage") or {}
        tokens = {name: usage.get(name) or 0 for name in ("prompt_tokens", "completion_tokens")}
        if label is None or (label == self._prompter.no_match and not self._tools):
            return Reply(**tokens)
        if label in self._labels:
            return Reply(intent=label, confidence=probability, **tokens)
        # Full confidence, or a threshold would turn this into a correct "out of scope".
        return Reply(intent=OUTSIDE_THE_LABELS, confidence=1.0, **tokens)

    def _check(self, answered: TimedReply) -> None:
        """Stop if the server cuts prompts to fit its context, as Ollama does in silence.

        It then counts as many tokens for the prompt without its start as for the whole.
        """
        if self._tools or (tokens := answered.reply.prompt_tokens) < SMALLEST_CONTEXT:
            return
        prompt = self._prompter.prompt(answered.text)
        if prompt.size < self._length_to_check:
            return
        shorter = self._caller.call(
            "count a prompt's tokens",
            lambda: self._complete(prompt.without_start(), self._rejected)["usage"],
        )
        if shorter.get("prompt_tokens") == tokens:
            self._store.discard()
            raise InputError(
                f"{self._name}: reads only {tokens:,} tokens of a longer prompt, and drops its "
                "start. Give the model a larger context (OLLAMA_CONTEXT_LENGTH for Ollama), or "
                'set "shortlist" and "shots" to offer fewer intents and examples.'
            )
        self._length_to_check = prompt.size * GROWTH_TO_CHECK

    def _complete(self, prompt: Prompt, rejected: list[str]) -> Any:
        """Ask without the fields `rejected`, and then without any other that an error names.

        An error may only be quoting the text, so a field stays out only if that brings an answer.
        """
        request = self._request(prompt, rejected)
        try:
            completion = self._send("POST", CHAT, json=request | self.parameters)
        except Exception as error:
            failure = as_request_error(error)
            if not (isinstance(failure, StatusError) and failure.may_be_the_texts_fault):
                raise
            if problem := _fault_of_settings(failure, prompt):
                raise problem from None
            for name, sign in _DISPENSABLE.items():
                if name in request.keys() - self.parameters and re.search(
                    f"(?is){sign}", failure.body
                ):
                    return self._complete(prompt, [*rejected, name])
            raise
        self._rejected = rejected
        return completion

    def _request(self, prompt: Prompt, rejected: Sequence[str]) -> dict[str, Any]:
        request = {
            "model": self._model,
            "messages": prompt.messages,
            "temperature": 0,
            "seed": self._seed,
        }
        if prompt.tools:
            request["tools"] = [{"type": "function", "function": tool} for tool in prompt.tools]
        else:
            request["logprobs"] = True
        # A router may think, or answer in words, which a label's few tokens would cut short.
        is_limited = not prompt.tools or self.max_tokens != TOKENS_FOR_A_LABEL
        # OpenAI refuses a request that has both names.
        if is_limited and {OLDER_LIMIT, NEWER_LIMIT}.isdisjoint([*self.omit, *self.parameters]):
            request[NEWER_LIMIT if OLDER_LIMIT in rejected else OLDER_LIMIT] = self.max_tokens
        if self.structured and not prompt.tools:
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
        return {
            name: value for name, value in request.items() if name not in [*self.omit, *rejected]
        }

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
        reply = self._http.send(method, url, headers=headers, params=query, **options).json()
        # OpenRouter has already said 200 by the time that its provider fails.
        match reply:
            case {"error": {"code": int(status)}} if status >= HTTPStatus.BAD_REQUEST:
                raise StatusError(status, json.dumps(reply))
        return reply


def _fault_of_settings(failure: StatusError, prompt: Prompt) -> RequestError | None:
    """The failure, if it means that the model had no room to read or to answer.

    That too strikes some texts and spares others, but it is no refusal, and must not be scored.
    """
    if _OUT_OF_CONTEXT.search(failure.body):
        is_texts_fault = len(prompt.messages[-1]["content"].encode()) > prompt.size / 2
        advice = 'Give the model a larger context, or lower "shots", "shortlist" or "max_tokens".'
        return None if is_texts_fault else RequestError(f"{failure}. {advice}")
    if _OUT_OF_TOKENS.search(failure.body):
        return RequestError(f'{failure}. Raise "max_tokens".')
    return None
