"""DNNC (Zhang et al. 2020): which stored example does the utterance entail?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations

import torch
from pydantic import PositiveInt
from torch import Tensor
from torch.nn import functional

from intentbench.models.neural.model import Examples, in_drawn_order
from intentbench.models.neural.training import shuffled_batches
from intentbench.models.neural.transformer.nli_fsl import EntailmentModel, Hypothesis, log_odds
from intentbench.models.protocol import Context
from intentbench.registry.base import Fraction


@dataclass(kw_only=True)
class Dnnc(EntailmentModel):
    """A cross-encoder that learns whether two examples share their intent.

    It trains on each intent's support examples, topped up to `shots` where the intent has more
    rows. `smoothing` is the label smoothing.
    """

    shots: PositiveInt = 5
    smoothing: Fraction = 0.1

    def _fit(self, examples: Examples, context: Context, seed: int) -> None:
        supports = examples.supports(context, self.shots, seed)
        hypotheses = [
            Hypothesis(column, text)
            for column, texts in enumerate(supports.values())
            for text in texts
        ]
        self._set_hypotheses(hypotheses, [[] for _ in hypotheses])
        self._start_cross_encoder()
        groups = {
            intent: topped_up(supports[intent], in_drawn_order(texts, seed), self.shots)
            for intent, texts in examples.by_intent().items()
        }
        pairs, same = example_pairs(groups)
        # With one example of each intent, every pair is negative and has nothing to teach.
        if any(same):
            targets = smoothed_targets(same, self.smoothing).to(self._device)
            batches = shuffled_batches(len(pairs), self.batch_size, self.epochs, seed)
            self._classifier.fine_tune(
                [self._pair(*pair) for pair in pairs],
                lambda logits, rows: divergences(log_odds(logits, self._entailed), targets[rows]),
                batches,
                self._plan(len(batches)),
                self._run(seed, groups),
            )
        self._classifier.freeze()


def topped_up(supports: list[str], rows: list[str], shots: int) -> list[str]:
    others = [text for text in rows if text not in supports]
    return [*supports, *others][: max(shots, len(supports))]


def example_pairs(groups: Mapping[str, Sequence[str]]) -> tuple[list[tuple[str, str]], list[bool]]:
    """Every ordered pair of two examples, and whether the two share their intent."""
    rows = [(text, intent) for intent, texts in groups.items() for text in texts]
    pairs = [(first, second) for (first, _), (second, _) in permutations(rows, 2)]
    return pairs, [first == second for (_, first), (_, second) in permutations(rows, 2)]


def smoothed_targets(same: list[bool], smoothing: float) -> Tensor:
    """Each pair's probability of entailment, drawn towards the share of positive pairs."""
    hard = torch.tensor(same).float()
    return (1 - smoothing) * hard + smoothing * hard.mean()


def divergences(odds: Tensor, targets: Tensor) -> Tensor:
    """KL(target ‖ prediction) for each pair, averaged over its two outcomes."""
    predicted = functional.logsigmoid(torch.stack([odds, -odds], dim=1))
    wanted = torch.stack([targets, 1 - targets], dim=1)
    return functional.kl_div(predicted, wanted, reduction="none").mean(dim=1)
