"""Google Dialogflow ES, through `google-cloud-dialogflow`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import google.cloud.dialogflow_v2 as sdk
from pydantic import NonNegativeFloat

from intentbench.core.errors import InputError
from intentbench.models.services.calling import safely_quoted
from intentbench.models.services.google_agent import FALLBACK_INTENT, GoogleAgent, new_session
from intentbench.models.services.service import Reply
from intentbench.models.services.trainable import TrainingData


@dataclass(kw_only=True)
class Dialogflow(GoogleAgent):
    """Dialogflow ES as a model. It trains a temporary agent, unless `existing` is set."""

    existing: bool = False
    # The Trial edition's quota is 180.
    requests_per_minute: NonNegativeFloat = 170

    TITLE = "Dialogflow ES"

    @property
    def _is_temporary(self) -> bool:
        return not self.existing

    @property
    def _parent(self) -> str:
        region = "" if self.location == "global" else f"/locations/{self.location}"
        return f"projects/{self.project}{region}"

    def _connect(self) -> None:
        self._sessions = self._client(sdk.SessionsClient)
        if not self._is_temporary:
            return
        self._agents = self._client(sdk.AgentsClient)
        self._take_turn(self._parent)
        if (name := self._agent_name()) is not None:
            raise InputError(
                f"{self._name}: {self._parent} already has the agent {safely_quoted(name)}, which "
                'training would replace. Use a project with no agent, or set "existing" to true '
                "to ask that one."
            )

    def _train(self, training: TrainingData) -> None:
        agent = {
            "parent": self._parent,
            "display_name": self._bot_name,
            "default_language_code": self.language,
            "time_zone": "Europe/London",
            "classification_threshold": self.classification_threshold,
        }
        self._author.call("create an agent", self._request(self._agents.set_agent, agent=agent))
        client, parent = self._client(sdk.IntentsClient), f"{self._parent}/agent"
        # A new agent's welcome intent would capture every greeting.
        if built_in := self._list("intents", client.list_intents, parent):
            names = [{"name": intent.name} for intent in built_in]
            self._operate(
                "clear the agent", client, "batch_delete_intents", parent=parent, intents=names
            )
        intents = [_intent(name, texts) for name, texts in training.examples.items()]
        intents.append(_intent(FALLBACK_INTENT, training.out_of_scope) | {"is_fallback": True})
        self._operate(
            "take the intents",
            client,
            "batch_update_intents",
            parent=parent,
            intent_batch_inline={"intents": intents},
        )
        self._operate("train", self._agents, "train_agent", parent=self._parent)

    def _delete(self) -> None:
        if self._agent_name() == self._bot_name:
            delete = self._request(self._agents.delete_agent, parent=self._parent)
            self._author.find("delete the agent", delete)

    def _agent_name(self) -> str | None:
        get = self._request(self._agents.get_agent, parent=self._parent)
        agent = self._author.find("look for an agent", get)
        return None if agent is None else str(agent.display_name)

    def _read_state(self) -> str | None:
        # An existing agent does not report its edits. A temporary one's name shows if it was
        # replaced.
        return self._agent_name() if self._is_temporary else None

    def _ask(self, text: str) -> Reply:
        environment = f"/environments/{self.environment}/users/-" if self.environment else ""
        result = self._request(
            self._sessions.detect_intent,
            session=new_session(f"{self._parent}/agent{environment}"),
            query_input={"text": {"text": text, "language_code": self.language}},
        )().query_result
        if not result:
            raise KeyError("queryResult")
        if result.intent.is_fallback or not result.intent.display_name:
            return Reply()
        confidence = result.intent_detection_confidence
        return Reply(intent=result.intent.display_name, confidence=confidence)


def _intent(name: str, texts: Sequence[str]) -> dict[str, Any]:
    phrases = [{"type_": "EXAMPLE", "parts": [{"text": text}]} for text in texts]
    return {"display_name": name, "training_phrases": phrases}
