"""NLI-FSL (Kumar et al. 2022): does the utterance entail the intent's name?"""

import math
import warnings
from dataclasses import dataclass, field
from typing import Annotated, Literal

import torch
from pydantic import Field, NonNegativeInt, PositiveFloat
from torch import Tensor
from torch.nn import functional

from intentbench.core.errors import DataWarning, InputError, suggest
from intentbench.core.rows import intent_words
from intentbench.models.neural.examples import Examples
from intentbench.models.neural.trainer.training import shuffled_batches
from intentbench.models.neural.transformer.entailment import EntailmentModel, Hypothesis, log_odds
from intentbench.models.neural.transformer.pretrained import Pretrained
from intentbench.models.protocol import Context
from intentbench.splits.pairs import entailment_pairs


@dataclass(kw_only=True)
class NliFsl(EntailmentModel):
    """A cross-encoder that learns whether an utterance entails an intent's name.

    `ratio` is the paper's r: the number of negative pairs for each positive one. `least_steps` adds
    epochs on small data, where the paper's three would be only a handful of updates.
    """

    ratio: PositiveFloat = 2.0
    least_steps: NonNegativeInt = 0
    train_on: Literal["all", "seen", "novel", "nothing"] = "all"
    descriptions: dict[str, str] = field(default_factory=dict)
    template: Annotated[str, Field(pattern=r"\{\}")] = "{}"
    # What the authors' code does, where it departs from their paper.
    all_novel_negatives: bool = False
    raw_names: bool = False
    training_segments: bool = True

    def _fit(self, examples: Examples, context: Context, seed: int) -> None:
        if self.train_on == "nothing" and Pretrained(self.weights).entailment_class is None:
            raise InputError(
                f"{self.weights}: was not trained for NLI, so it cannot answer untrained. "
                'Name an NLI model as "weights", or change "train_on".'
            )
        statements = self._statements()
        studied = {
            "all": examples,
            "seen": examples.seen(context),
            "novel": examples.of(set(context.novel)),
            "nothing": Examples([], []),
        }[self.train_on]
        groups = studied.by_intent()
        self._set_hypotheses(
            [Hypothesis(*each) for each in enumerate(statements.values())],
            [groups.get(intent, []) for intent in statements],
        )
        self._start_cross_encoder()
        if studied.texts:
            self._train(studied, statements, context, seed)
        self._classifier.freeze()

    def _statements(self) -> dict[str, str]:
        """The hypothesis of each intent."""
        words = {intent: intent_words(intent) for intent in self._intents}
        described = {intent_words(name): text for name, text in self.descriptions.items()}
        if unknown := [name for name in described if name not in words.values()]:
            warnings.warn(
                f"These descriptions are of no intent in the data, so they are not used: "
                f"{', '.join(unknown)}.{suggest(unknown[0], words.values())}",
                DataWarning,
                stacklevel=2,
            )
        return {
            intent: described.get(name)
            or self.template.replace("{}", intent if self.raw_names else name)
            for intent, name in words.items()
        }

    def _train(
        self, examples: Examples, statements: dict[str, str], context: Context, seed: int
    ) -> None:
        pairs = entailment_pairs(
            examples.intents,
            context.novel,
            ratio=self.ratio,
            novel_ratio=math.inf if self.all_novel_negatives else None,
            seed=seed,
        )
        inputs = [self._pair(examples.texts[pair.row], statements[pair.label]) for pair in pairs]
        entailed = [float(pair.entailed) for pair in pairs]
        targets = torch.tensor(entailed, device=self._device)

        def row_losses(logits: Tensor, rows: list[int]) -> Tensor:
            return functional.binary_cross_entropy_with_logits(
                log_odds(logits, self._entailed), targets[rows], reduction="none"
            )

        per_epoch = math.ceil(len(pairs) / self.batch_size)
        epochs = max(self.epochs, math.ceil(self.least_steps / per_epoch))
        batches = shuffled_batches(len(pairs), self.batch_size, epochs, seed)
        keep = self.train_on == "seen" and bool(context.novel)
        self._classifier.fine_tune(
            inputs,
            row_losses,
            batches,
            self._plan(len(batches)),
            self._run(seed, inputs, entailed, keep=keep),
            segments=self.training_segments,
        )
