"""The settings and steps that every model on a pretrained transformer shares."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch.nn import functional

from intentbench.models.neural.model import NeuralModel
from intentbench.models.neural.trainer.optimiser import Algorithm, Optimisation
from intentbench.models.neural.transformer.classifier import Classifier, RowLosses
from intentbench.models.neural.transformer.network import Network
from intentbench.models.neural.transformer.pretrained import Pretrained
from intentbench.registry.base import Fraction


@dataclass(kw_only=True)
class TransformerModel(NeuralModel):
    """The base of every model that starts from a pretrained transformer.

    The learning rate rises over the first `warmup` share of all steps, or over `warmup_steps` if
    that is given.
    """

    weights: str
    learning_rate: PositiveFloat
    batch_size: PositiveInt
    max_tokens: Annotated[int, Field(ge=8)] = 128
    optimiser: Algorithm = "adamw"
    weight_decay: NonNegativeFloat = 0.0
    epsilon: PositiveFloat = 1e-8
    bias_correction: bool = True
    warmup: Fraction = 0.1
    warmup_steps: NonNegativeInt | None = None
    linear_decay: bool = True

    def _start(self, pretrained: Pretrained, network: Network) -> None:
        self._classifier = Classifier(
            network, pretrained.tokenizer(), self.max_tokens, self._device, self._dtype
        )

    def _plan(self, steps: int) -> Optimisation:
        by_share = math.ceil(self.warmup * steps)
        return Optimisation(
            self.learning_rate,
            self.optimiser,
            self.weight_decay,
            self.epsilon,
            self.bias_correction,
            warmup_steps=by_share if self.warmup_steps is None else self.warmup_steps,
            decays=self.linear_decay,
            dtype=self._dtype,
        )

    def _cross_entropy(self, classes: list[int]) -> RowLosses:
        targets = torch.tensor(classes, device=self._device)
        return lambda logits, rows: functional.cross_entropy(
            logits, targets[rows], reduction="none"
        )

    def _save(self, folder: Path) -> dict[str, Any]:
        self._classifier.save(folder)
        return {}

    def _load(self, folder: Path, state: dict[str, Any]) -> None:
        self._classifier = Classifier.load(folder, self.max_tokens, self._device, self._dtype)
