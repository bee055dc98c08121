"""SetFit (Tunstall et al., 2022), trained by its own library."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from typing import Any
from warnings import catch_warnings, filterwarnings

import numpy as np
from pydantic import PositiveInt

from intentbench.encoders.weights import weights_file
from intentbench.models.protocol import Prediction, Ranking, most_probable, ranked


@dataclass
class SetFit:
    """The library's default recipe: tune the encoder on pairs, then fit a logistic head.

    By default it trains on every pair of rows, so its time grows with their square.
    `iterations` draws that many like and unlike pairs for each row instead.
    """

    encoder: str = "sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
    epochs: PositiveInt = 1
    iterations: PositiveInt | None = None

    def fit(self, texts: Sequence[str], intents: Sequence[str], *, seed: int) -> None:
        from datasets import Dataset
        from setfit import Trainer, TrainingArguments

        self._model = self._untrained()
        # Its logs would otherwise land in the middle of `--json`.
        with TemporaryDirectory() as scratch, redirect_stdout(sys.stderr), catch_warnings():
            filterwarnings("ignore", "'pin_memory'")
            arguments = TrainingArguments(
                output_dir=scratch,
                num_epochs=self.epochs,
                num_iterations=self.iterations,
                seed=seed,
                save_strategy="no",
                logging_strategy="no",
                report_to="none",
            )
            rows = Dataset.from_dict({"text": list(texts), "label": list(intents)})
            Trainer(model=self._model, args=arguments, train_dataset=rows).train()

    def _untrained(self) -> Any:
        from sentence_transformers import SentenceTransformer
        from setfit import SetFitModel
        from sklearn.linear_model import LogisticRegression

        # The library reports a model that cannot be had as a crash.
        weights_file(self.encoder, "config.json")
        repository, _, revision = self.encoder.partition("@")
        if not revision:
            return SetFitModel.from_pretrained(repository)
        # `from_pretrained` would take the encoder from the main branch, whatever its `revision`.
        return SetFitModel(SentenceTransformer(repository, revision=revision), LogisticRegression())

    def predict(
        self, texts: Sequence[str], candidates: Sequence[str] | None = None
    ) -> list[Prediction]:
        if not texts:
            return []
        return most_probable(*self._logits_and_intents(texts), candidates)

    def rank_intents(self, texts: Sequence[str], top: int | None) -> list[Ranking]:
        logits, intents = self._logits_and_intents(texts)
        return ranked(most_probable(logits, intents), logits, intents, top)

    def _logits_and_intents(self, texts: Sequence[str]) -> tuple[Any, list[str]]:
        shares = self._model.predict_proba(list(texts), as_numpy=True, show_progress_bar=False)
        return np.log(shares), self._model.model_head.classes_.tolist()
