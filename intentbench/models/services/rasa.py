"""A Rasa Open Source server, through its HTTP API."""

import math
import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

import requests
import yaml
from pydantic import JsonValue, NonNegativeFloat, PositiveInt

from intentbench.core.errors import InputError
from intentbench.data.formats.utterances import OUT_OF_SCOPE, RASA_FALLBACK
from intentbench.models.services.calling import PlainHttp, safely_quoted
from intentbench.models.services.credentials import Address, optional_secret
from intentbench.models.services.service import Reply
from intentbench.models.services.trainable import (
    Limits,
    TrainableService,
    TrainingData,
    one_line,
)

Step = dict[str, JsonValue]

DIET = "DIETClassifier"
# Rasa's default pipeline up to its classifier. The fallback after that would hide raw scores.
DEFAULT_FEATURES: list[Step] = [
    {"name": "WhitespaceTokenizer"},
    {"name": "RegexFeaturizer"},
    {"name": "LexicalSyntacticFeaturizer"},
    {"name": "CountVectorsFeaturizer"},
    {"name": "CountVectorsFeaturizer", "analyzer": "char_wb", "min_ngram": 1, "max_ngram": 4},
]


def _without_entity_markup(text: str) -> str:
    return re.sub(r"\](?=[(\[{])", "] ", one_line(text))


def _without_intent_shortcut(text: str) -> str:
    """Strip a leading slash, since Rasa answers `/refund` with that intent, bypassing its model."""
    return re.sub(r"^\s*/[\s/]*", "", text)


@dataclass(kw_only=True)
class Rasa(TrainableService):
    """A Rasa server as a model. It trains there, or with `existing` asks the loaded model."""

    existing: bool = False
    epochs: PositiveInt = 100
    pipeline: list[Step] = field(default_factory=list)
    credential_variable: str = "RASA_TOKEN"
    requests_per_minute: NonNegativeFloat = 0

    TITLE = "Rasa"
    ADDRESS = Address("RASA_URL", default="http://127.0.0.1:5005")
    LIMITS = Limits(
        refused_in_names=r"[^\w.-]",
        reserved_names=(OUT_OF_SCOPE, RASA_FALLBACK, "restart", "back", "session_start"),
        plain_example=_without_entity_markup,
        plain_query=_without_intent_shortcut,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self._model_file: str | None = None

    @property
    def _is_temporary(self) -> bool:
        return not self.existing

    def _connect(self) -> None:
        if self._is_temporary:
            self._take_turn()
            self._refuse_a_loaded_model()

    def _train(self, training: TrainingData) -> None:
        document = _as_yaml(self._project(training))

        def train() -> str:
            with self._send(
                "POST",
                "/model/train?force_training=true",
                data=document,
                headers={"Content-Type": "application/x-yaml"},
                timeout=self.wait_seconds,
                # The body is the model, of which the server keeps a copy.
                stream=True,
            ) as response:
                return response.headers["filename"]

        model_file = self._caller.create("train", train, slow=True)
        # Somebody may have loaded a model during the training.
        self._refuse_a_loaded_model()
        self._model_file = self._bot_name = model_file
        body = {"model_file": f"models/{model_file}"}
        self._caller.create("load", lambda: self._send("PUT", "/model", json=body), slow=True)

    def _delete(self) -> None:
        status = self._status() if self._model_file else None
        if status and PurePosixPath(status["model_file"]).name == self._model_file:
            self._caller.call("unload the model", lambda: self._send("DELETE", "/model"))

    def _read_state(self) -> str | None:
        if status := self._status():
            return str(status["model_id"])
        raise InputError(f"{self._name}: has no model loaded. Load one, and rerun.")

    def _ask(self, text: str) -> Reply:
        parsed = self._send("POST", "/model/parse", json={"text": text}).json()
        name = _full_name(parsed)
        if not name or name in {OUT_OF_SCOPE, RASA_FALLBACK}:
            return Reply()
        return Reply(intent=name, confidence=parsed["intent"]["confidence"])

    def _label_for(self, intent: str) -> str | None:
        """The data's label for a retrieval intent: `faq/hours` may be known there only as `faq`."""
        group = intent.partition("/")[0]
        if group == OUT_OF_SCOPE:
            return None
        return group if group in self._labels else intent

    def _refuse_a_loaded_model(self) -> None:
        if status := self._status():
            raise InputError(
                f"{self._name}: already serves {safely_quoted(status['model_file'])}, which "
                'training would replace. Use an empty server, or set "existing" to true to ask '
                "that model."
            )

    def _status(self) -> dict[str, str] | None:
        def read() -> dict[str, str]:
            status = self._send("GET", "/status").json()
            return {name: status[name] for name in ("model_file", "model_id")}

        return self._caller.find("report its model", read, absent=requests.codes.conflict)

    def _project(self, training: TrainingData) -> dict[str, object]:
        diet: Step = {"name": DIET, "epochs": self.epochs, "constrain_similarities": True}
        examples = {**training.examples, OUT_OF_SCOPE: training.out_of_scope}
        return {
            "version": "3.1",
            "recipe": "default.v1",
            "assistant_id": self._bot_name,
            "language": self.language,
            "pipeline": [
                {"random_seed": training.seed, **step} if step.get("name") == DIET else step
                for step in self.pipeline or [*DEFAULT_FEATURES, diet]
            ],
            "nlu": [
                {"intent": _Quoted(name), "examples": [{"text": _Quoted(text)} for text in texts]}
                for name, texts in examples.items()
                if texts
            ],
        }

    @cached_property
    def _http(self) -> PlainHttp:
        return PlainHttp(self.timeout_seconds, "" if self._token else self.credential_variable)

    @property
    def _token(self) -> str | None:
        return optional_secret(self.credential_variable) or None

    def _send(self, method: str, path: str, **options: Any) -> requests.Response:
        return self._http.send(method, self._url + path, params={"token": self._token}, **options)


def _full_name(parsed: dict[str, Any]) -> str | None:
    """The intent's name. For a retrieval intent such as `faq`, the full name of its response.

    Rasa fills in the full name only from a selector that is made for that one intent. Its default
    pipeline has one selector for them all, which answers under "default".
    """
    name: str | None = (
        parsed["intent"].get("full_retrieval_intent_name") or parsed["intent"]["name"]
    )
    selectors = parsed.get("response_selector") or {}
    if name not in selectors.get("all_retrieval_intents", ()):
        return name
    selector = selectors.get(name) or selectors.get("default") or {}
    return selector.get("response", {}).get("intent_response_key") or name


class _Quoted(str):
    """A string that is written in quotes, or Rasa would expand `${NAME}` in it."""


class _Dumper(yaml.SafeDumper):
    """A YAML writer that leaves keys unquoted, since Rasa searches the file for `nlu:`."""


_Dumper.add_representer(
    _Quoted, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", text, '"')
)


def _as_yaml(project: dict[str, object]) -> bytes:
    text: str = yaml.dump(
        project, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=math.inf
    )
    return text.encode()
