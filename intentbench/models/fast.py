"""The default model: a frozen sentence encoder under a linear head."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from intentbench.encoders.loading import DEFAULT_ENCODER, load_encoder
from intentbench.models.choosing import most_probable
from intentbench.models.protocol import Prediction


@dataclass
class Fast:
    encoder: str = DEFAULT_ENCODER

    def fit(self, texts: Sequence[str], intents: Sequence[str], *, seed: int) -> None:
        from sklearn.linear_model import LogisticRegression

        vectors = load_encoder(self.encoder).embed(texts)
        self._head = LogisticRegression(C=30, max_iter=300).fit(vectors, intents)

    def predict(
        self, texts: Sequence[str], candidates: Sequence[str] | None = None
    ) -> list[Prediction]:
        logits = self._head.predict_log_proba(load_encoder(self.encoder).embed(texts))
        return most_probable(np.asarray(logits), self._head.classes_.tolist(), candidates)
