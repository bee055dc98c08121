"""Trains DIET as Rasa's default project does."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from pydantic import PositiveFloat, PositiveInt
from safetensors.torch import load_file
from scipy import sparse
from torch import Tensor

from intentbench.models.neural.diet.batching import balanced_batches
from intentbench.models.neural.diet.features import counts_matrix, label_features, text_features
from intentbench.models.neural.diet.loss import similarity_loss
from intentbench.models.neural.diet.network import DietNetwork
from intentbench.models.neural.examples import Examples
from intentbench.models.neural.model import NeuralModel
from intentbench.models.neural.trainer.checkpoints import write_tensors
from intentbench.models.neural.trainer.optimiser import Optimisation
from intentbench.models.neural.trainer.packing import Packing, passes
from intentbench.models.neural.trainer.training import train
from intentbench.models.protocol import Context

KERAS_EPSILON = 1e-7
# The confidence is a softmax over this many of the best intents.
RANKING_LENGTH = 10


@dataclass(kw_only=True)
class Diet(NeuralModel):
    """Rasa's default intent classifier: a small transformer on word and character counts."""

    epochs: PositiveInt = 100
    learning_rate: PositiveFloat = 1e-3

    def _fit(self, examples: Examples, context: Context, seed: int) -> None:
        features = [text_features(text) for text in examples.texts]
        self._start(sorted({name for sentence, *_ in features for name in sentence}))
        matrices = [counts_matrix(rows, self._column_of) for rows in features]
        classes = examples.classes()
        targets = torch.tensor(classes, device=self._device)

        def losses(batch: list[int]) -> Iterator[Tensor]:
            texts = self._embed([matrices[row] for row in batch])
            yield similarity_loss(texts, self._network.labels(), targets[batch])

        batches = balanced_batches(classes, self.epochs, seed)
        plan = Optimisation(self.learning_rate, epsilon=KERAS_EPSILON, clip=math.inf)
        train(self._network, batches, losses, plan, self._run(seed, examples))

    def _scores(self, texts: Sequence[str], columns: list[int]) -> Tensor:
        matrices = [counts_matrix(text_features(text), self._column_of) for text in texts]
        labels = self._network.labels()[columns]
        scores = labels.new_empty(len(texts), len(columns))
        for part in passes([matrix.shape[0] for matrix in matrices], self._device):
            scores[part] = self._embed([matrices[row] for row in part]) @ labels.T
        best = scores.topk(min(RANKING_LENGTH, len(columns)))
        return torch.full_like(scores, -torch.inf).scatter(1, best.indices, best.values)

    def _start(self, features: list[str]) -> None:
        self._column_of = {name: column for column, name in enumerate(features)}
        labels = torch.from_numpy(label_features(self._intents))
        self._network = DietNetwork(len(features), labels).to(self._device).eval()

    def _embed(self, matrices: list[sparse.csr_array]) -> Tensor:
        packing = Packing([matrix.shape[0] for matrix in matrices], self._device)
        # Scoring is cheap, and bfloat16 would blur its large, unnormalised dot products.
        dtype = self._dtype if self._network.training else torch.float32
        return self._network.texts(sparse.vstack(matrices, format="csr"), packing, dtype)

    def _save(self, folder: Path) -> dict[str, Any]:
        write_tensors(self._network.state_dict(), folder / "diet.safetensors")
        return {"features": list(self._column_of)}

    def _load(self, folder: Path, state: dict[str, Any]) -> None:
        self._start(state["features"])
        self._network.load_state_dict(load_file(folder / "diet.safetensors"))
