"""SetFit (Tunstall et al., 2022), trained by its own library."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from warnings import catch_warnings, filterwarnings

import numpy as np
from pydantic import PositiveInt

from intentbench.encoders.weights import weights_file
from intentbench.models.choosing import most_probable
from intentbench.models.protocol import Prediction


@dataclass
class SetFit:
    """The library's default recipe: tune the encoder on pairs, then fit a logistic head.

    By default it trains on every pair of rows, so its time grows with their square.
    `iterations` draws that many like and unlike pairs for each row instead.
    """

    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    epochs: PositiveInt = 1
    iterations: PositiveInt | None = None

    def fit(self, texts: Sequence[str], intents: Sequence[str], *, seed: int) -> None:
        from datasets import Dataset
        from setfit import SetFitModel, Trainer, TrainingArguments

        # The library reports a model that cannot be had as a crash.
        weights_file(self.encoder, "config.json")
        repository, _, revision = self.encoder.partition("@")
        self._model = SetFitModel.from_pretrained(repository, revision=revision or None)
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

    def predict(
        self, texts: Sequence[str], candidates: Sequence[str] | None = None
    ) -> list[Prediction]:
        if not texts:
            return []
        shares = self._model.predict_proba(list(texts), as_numpy=True, show_progress_bar=False)
        return most_probable(np.log(shares), self._model.model_head.classes_.tolist(), candidates)
