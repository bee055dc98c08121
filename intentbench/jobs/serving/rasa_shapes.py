"""The requests and replies of Rasa's HTTP API, as far as they concern intents."""

from typing import Literal, Self

from pydantic import BaseModel, Field

from intentbench.data.formats import limits
from intentbench.data.formats.names import RASA_FALLBACK
from intentbench.models.protocol import Ranking

# As many as Rasa ranks by default.
RANKED_INTENTS = 10


class ParseRequest(BaseModel):
    """A user's message. Other fields, such as `message_id`, are ignored."""

    text: str = Field(max_length=limits.LENGTH.most, examples=["I lost my card"])


class Intent(BaseModel):
    name: str | None
    confidence: float


class Parsed(BaseModel):
    """A message's intent, and the likeliest intents, best first. No entities are extracted.

    For a message that is out of scope, the intent is `nlu_fallback`. Its confidence is the
    threshold, and it comes first in the ranking. An empty message has the intent null.
    """

    text: str
    intent: Intent
    entities: list[dict[str, object]] = Field(default_factory=list)
    intent_ranking: list[Intent]

    @classmethod
    def of(cls, text: str, ranking: Ranking, threshold: float) -> Self:
        intents = [
            Intent(name=name, confidence=confidence)
            for name, confidence in ranking.intents
            if name is not None
        ]
        if ranking.answer.intent is None:
            intents.insert(0, Intent(name=RASA_FALLBACK, confidence=threshold))
        return cls(text=text, intent=intents[0], intent_ranking=intents)

    @classmethod
    def empty(cls, text: str) -> Self:
        return cls(text=text, intent=Intent(name=None, confidence=0), intent_ranking=[])


class Status(BaseModel):
    """The loaded model. `model_id` changes whenever its files or its threshold do."""

    file: str = Field(serialization_alias="model_file")
    id: str = Field(serialization_alias="model_id")
    num_active_training_jobs: int = 0


class Failure(BaseModel):
    """Why a request was not answered."""

    status: Literal["failure"] = "failure"
    reason: str
    message: str
    code: int
