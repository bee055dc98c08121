"""Any service that takes a text over HTTP and answers in JSON."""

import json
import re
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal
from urllib.parse import parse_qs

from pydantic import JsonValue, PositiveFloat

from intentbench.core.errors import InputError
from intentbench.models.services.calling import PlainHttp, excerpt, safely_quoted
from intentbench.models.services.credentials import check_url, hide, read_secret
from intentbench.models.services.service import Reply, Service

PER_QUERY = {"text", "id"}
_NAMES_A_SECRET = re.compile(r"(?i)auth|cookie|credential|key|pass|secret|sig|token")
_PLACEHOLDER = re.compile(r"\$\{(\w+)\}")


@dataclass(kw_only=True)
class HttpTemplate(Service):
    """A running bot behind any HTTP API, asked with a request template.

    In the template, `${text}` is the message, `${id}` a new UUID, and `${NAME}` an environment
    variable. `intent_path` and `confidence_path` say where the reply's JSON has the answer.
    """

    method: Literal["GET", "POST", "PUT"] = "POST"
    headers: dict[str, str] = field(default_factory=dict)
    query: dict[str, JsonValue] = field(default_factory=dict)
    body: JsonValue = None
    form: dict[str, JsonValue] = field(default_factory=dict)
    intent_path: str = "intent"
    # Empty, for a service that gives no confidence.
    confidence_path: str = "confidence"
    confidence_scale: PositiveFloat = 1
    no_match: list[str] = field(default_factory=list)

    TITLE = "The service"
    # It trains nothing.
    fit_seconds = 0.0

    @cached_property
    def _template(self) -> dict[str, Any]:
        """The request's parts, under the names that requests gives them."""
        address, _, query = self.url.partition("?")
        parameters = parse_qs(query, keep_blank_values=True) | self.query
        parts = {"params": parameters, "json": self.body, "data": self.form}
        if not address:
            problem = 'has no "url"'
        elif "text" in placeholders(self.headers) or PER_QUERY & placeholders(address):
            problem = 'can take the query only in "body", "form", "query" or after the "?" of "url"'
        elif self.body is not None and self.form:
            problem = 'has both "body" and "form"'
        elif "text" not in placeholders(parts):
            problem = 'has no ${text} in its "body", "form" or "query"'
        else:
            return parts | {"url": address, "headers": self.headers}
        raise InputError(
            f"The request of an http model {problem}. Give its entry settings such as: "
            'url = "http://127.0.0.1:8000/parse", body = { text = "${text}" }'
        )

    @cached_property
    def _variables(self) -> dict[str, str]:
        # A credential belongs in the environment, but one written into the entry is hidden too.
        for name, values in (self.headers | self._template["params"]).items():
            for value in values if isinstance(values, list) else [values]:
                if _NAMES_A_SECRET.search(name) and not placeholders(value):
                    hide(str(value).rpartition(" ")[2])
        names = sorted(placeholders(self._template) - PER_QUERY)
        return {name: read_secret(name, "The request of an http model") for name in names}

    @cached_property
    def _url(self) -> str:
        url: str = filled(self._template["url"], self._variables)
        check_url(url, 'An http model\'s "url"')
        return url

    @cached_property
    def _http(self) -> PlainHttp:
        return PlainHttp(self.timeout_seconds)

    def _target(self) -> JsonValue:
        # Credentials are left out, since a renewed one still leads to the same bot.
        choices = self._variables.items()
        return [self._url, *(value for name, value in choices if not _NAMES_A_SECRET.search(name))]

    def _ask(self, text: str) -> Reply:
        values = self._variables | {"text": text, "id": str(uuid.uuid4())}
        document = self._http.send(self.method, **filled(self._template, values)).json()
        intent = self._read("intent_path", document, text, str | int | None)
        if intent is None or str(intent) in {"", *self.no_match}:
            return Reply()
        if not self.confidence_path:
            return Reply(intent=str(intent), confidence=1.0)
        confidence = self._read("confidence_path", document, text, float | int)
        if not 0 <= confidence <= self.confidence_scale * 1.0001:
            raise InputError(
                f"{self._name} gave {safely_quoted(text)} a confidence of {confidence}. "
                'Set "confidence_scale" to the highest that it gives.'
            )
        return Reply(intent=str(intent), confidence=min(1.0, confidence / self.confidence_scale))

    def _read(self, setting: str, document: JsonValue, text: str, kind: Any) -> Any:
        path = getattr(self, setting)
        try:
            value = follow(path, document)
            if document and isinstance(value, kind) and not isinstance(value, bool):
                return value
            if document == [] and value is None and path[0].isdecimal():
                return None
        except LookupError:
            pass
        raise InputError(
            f'{self._name} has no usable value at "{path}" in its answer to {safely_quoted(text)}: '
            f'{excerpt(json.dumps(document, ensure_ascii=False))}. Correct "{setting}".'
        )


def placeholders(template: object) -> set[str]:
    """The names written as `${name}` in any string of `template`."""
    if isinstance(template, Mapping):
        template = list(template.values())
    if isinstance(template, list):
        return {name for part in template for name in placeholders(part)}
    return set(_PLACEHOLDER.findall(template)) if isinstance(template, str) else set()


def filled(template: Any, values: Mapping[str, str]) -> Any:
    """The template with its placeholders replaced.

    Values go in once, before any encoding, so none is read as a placeholder or as syntax.
    """
    if isinstance(template, Mapping):
        return {key: filled(part, values) for key, part in template.items()}
    if isinstance(template, list):
        return [filled(part, values) for part in template]
    if isinstance(template, str):
        return _PLACEHOLDER.sub(lambda match: values[match[1]], template)
    return template


def follow(path: str, document: Any) -> Any:
    """The value at a path such as `intents.0.name`; `None` if a null or an empty list is on it.

    Raises `LookupError` if the document has another shape.
    """
    for step in path.split("."):
        if document is None or document == []:
            return None
        if isinstance(document, list) and step.isdecimal():
            document = document[int(step)]
        elif isinstance(document, dict):
            document = document[step]
        else:
            raise LookupError(step)
    return document
