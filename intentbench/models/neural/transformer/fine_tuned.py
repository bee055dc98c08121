"""A softmax classifier over a pretrained encoder, with every layer trained (Qi et al. 2020)."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor

from intentbench.models.neural.model import Examples
from intentbench.models.neural.training import EarlyStopping, shuffled_batches
from intentbench.models.neural.transformer.model import TransformerModel
from intentbench.models.neural.transformer.network import Pretrained
from intentbench.models.protocol import Context


@dataclass(kw_only=True)
class FineTuned(TransformerModel):
    """A pretrained encoder with a classification head, trained end to end.

    With `patience`, training stops after that many epochs in which the loss on the training data
    has not fallen by more than `least_gain`.
    """

    epochs: PositiveInt | None = None
    sentence_vector: bool = False
    balance_classes: bool = False
    patience: PositiveInt | None = None
    least_gain: NonNegativeFloat = 0.0

    def _fit(self, examples: Examples, context: Context, seed: int) -> None:
        self._train(examples, seed)

    def _train(self, examples: Examples, seed: int, *, keep: bool = False) -> None:
        texts, classes = examples.texts, examples.classes()
        sizes = torch.tensor(classes, device=self._device).bincount()
        pretrained = Pretrained(self.weights)
        self._start(pretrained.network(len(sizes), sentence_vector=self.sentence_vector))
        epochs = self.epochs or epochs_for(len(texts) / len(sizes))
        batches = shuffled_batches(len(texts), self.batch_size, epochs, seed)
        row_losses = self._cross_entropy(classes)
        weights = (1 / sizes if self.balance_classes else torch.ones_like(sizes).float())[classes]

        def fit_to_the_training_set() -> float:
            losses = row_losses(self._classifier.logits(texts), list(range(len(texts))))
            return -float(losses @ weights / weights.sum())

        stopping = None
        if self.patience:
            every = len(batches) // epochs
            stopping = EarlyStopping(every, fit_to_the_training_set, self.patience, self.least_gain)
        plan, run = self._plan(len(batches)), self._run(seed, examples, keep=keep)
        self._classifier.fine_tune(
            texts, row_losses, batches, plan, run, weights=weights, stopping=stopping
        )
        self._classifier.freeze()

    def _scores(self, texts: Sequence[str], columns: list[int]) -> Tensor:
        return self._classifier.logits(texts)[:, columns]


def epochs_for(examples_per_intent: float) -> int:
    """The paper trains for 50, 18 and 5 epochs on 5, 30 and all examples per intent."""
    return 50 if examples_per_intent <= 5 else 18 if examples_per_intent <= 30 else 5
