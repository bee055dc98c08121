"""Google Dialogflow CX, through `google-cloud-dialogflow-cx`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import google.cloud.dialogflowcx_v3 as sdk

from intentbench.models.services.google_agent import GoogleAgent, Identifier, new_session
from intentbench.models.services.service import Reply
from intentbench.models.services.trainable import TrainingData
from intentbench.support.progress import track


@dataclass(kw_only=True)
class DialogflowCx(GoogleAgent):
    """Dialogflow CX as a model.

    It trains a temporary agent, unless `agent` names an existing one, which is asked from its start
    page.
    """

    agent: Identifier = ""
    model_type: Literal["standard", "advanced"] = "advanced"

    TITLE = "Dialogflow CX"

    @property
    def _is_temporary(self) -> bool:
        return not self.agent

    @property
    def _parent(self) -> str:
        return f"projects/{self.project}/locations/{self.location}"

    def _connect(self) -> None:
        self._sessions = self._client(sdk.SessionsClient)
        self._agents = self._client(sdk.AgentsClient)
        self._agent_path = f"{self._parent}/agents/{self.agent}" if self.agent else ""
        if self._is_temporary:
            look = self._request(self._agents.list_agents, parent=self._parent, page_size=1)
            self._author.call("list the agents", look)

    def _train(self, training: TrainingData) -> None:
        settings = {
            "display_name": self._bot_name,
            "default_language_code": self.language,
            "time_zone": "Europe/London",
        }
        create = self._request(self._agents.create_agent, parent=self._parent, agent=settings)
        agent = self._author.create("create an agent", create)
        self._agent_path = agent.name
        # Only an intent that a route names can match, and a route must lead to something.
        reply = {"messages": [{"text": {"text": ["matched"]}}]}
        flow = {
            "name": agent.start_flow,
            "transition_routes": [
                {"intent": path, "trigger_fulfillment": reply} for path in self._upload(training)
            ],
            "nlu_settings": {
                "model_type": f"MODEL_TYPE_{self.model_type.upper()}",
                "classification_threshold": self.classification_threshold,
                "model_training_mode": "MODEL_TRAINING_MODE_MANUAL",
            },
        }
        flows = self._client(sdk.FlowsClient)
        mask = {"paths": ["transition_routes", "nlu_settings"]}
        self._author.call("route", self._request(flows.update_flow, flow=flow, update_mask=mask))
        self._operate("train", flows, "train_flow", name=agent.start_flow)

    def _upload(self, training: TrainingData) -> list[str]:
        """Create the intents, and return their resource paths."""
        client = self._client(sdk.IntentsClient)
        # The built-in intents cannot be deleted. The welcome intent would capture greetings.
        for built_in in self._list("intents", client.list_intents, self._agent_path):
            texts = training.out_of_scope if built_in.is_fallback else ()
            update = self._request(
                client.update_intent,
                intent={"name": built_in.name, "training_phrases": _phrases(texts)},
                update_mask={"paths": ["training_phrases"]},
            )
            self._author.call("update a built-in intent", update)
        paths = []
        for name, texts in track(training.examples.items(), "Uploading", len(training.examples)):
            intent = {"display_name": name, "training_phrases": _phrases(texts)}
            create = self._request(client.create_intent, parent=self._agent_path, intent=intent)
            paths.append(self._author.create("create an intent", create).name)
        return paths

    def _delete(self) -> None:
        paths = [self._agent_path]
        # A creation whose reply was lost may still have made an agent.
        if not self._agent_path:
            agents = self._list("agents", self._agents.list_agents, self._parent)
            paths = [agent.name for agent in agents if agent.display_name == self._bot_name]
        for path in paths:
            delete = self._request(self._agents.delete_agent, name=path)
            self._author.find("delete the agent", delete)

    def _ask(self, text: str) -> Reply:
        environment = f"/environments/{self.environment}" if self.environment else ""
        response = self._request(
            self._sessions.match_intent,
            session=new_session(self._agent_path + environment),
            query_input={"text": {"text": text}, "language_code": self.language},
        )()
        if not response:
            raise KeyError("matches")
        best = response.matches[0] if response.matches else sdk.Match()
        if best.intent.is_fallback or not best.intent.display_name:
            return Reply()
        return Reply(intent=best.intent.display_name, confidence=best.confidence)


def _phrases(texts: Sequence[str]) -> list[dict[str, Any]]:
    return [{"parts": [{"text": text}], "repeat_count": 1} for text in texts]
