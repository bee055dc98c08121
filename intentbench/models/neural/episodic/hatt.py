"""HATT (Gao et al. 2019): a prototypical network that attends to supports and to features."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from intentbench.models.neural.episodic.model import Encoded, EpisodicModel, Matcher, WordRules
from intentbench.models.neural.layers import Dropout

FEATURES = 230
MAX_WORDS = 40


class HattMatcher(Matcher):
    def __init__(self, vectors: Tensor, shots: int, features: int = FEATURES) -> None:
        super().__init__(vectors)
        self.context = nn.Conv1d(vectors.shape[1], features, kernel_size=3, padding=1)
        kernel, padding = (shots, 1), (shots // 2, 0)
        last = nn.Conv2d(64, 1, kernel, stride=kernel)
        # Every feature starts out counting. From a random bias, the last ReLU often passes none.
        last.bias = nn.Parameter(torch.ones(1))
        self.feature_attention = nn.Sequential(
            nn.Conv2d(1, 32, kernel, padding=padding),
            nn.ReLU(),
            nn.Conv2d(32, 64, kernel, padding=padding),
            nn.ReLU(),
            Dropout(0.5),
            last,
            nn.ReLU(),
        )
        self.instance_attention = nn.Linear(features, features)

    def encode(self, words: Tensor, present: Tensor) -> Encoded:
        # The maximum runs over padding to 40 words. Beyond two, more padding adds no new value.
        padded = functional.pad(words.mT, (0, min(2, MAX_WORDS - words.shape[1])))
        return (self.context(padded).relu().max(dim=2).values,)

    def match(self, supports: Encoded, queries: Encoded) -> Tensor:
        (support,), (query,) = supports, queries
        # With two shots the last convolution gives two rows, and the first is the one to keep.
        importance = self.feature_attention(support[:, None])[:, 0, 0]
        agreement = self.instance_attention(query)[:, None, None] * self.instance_attention(support)
        weights = agreement.tanh().sum(dim=3, keepdim=True).softmax(dim=2)
        prototypes = (weights * support).sum(dim=2)
        logits: Tensor = -(importance * (prototypes - query[:, None]).square()).sum(dim=2)
        return logits


@dataclass(kw_only=True)
class Hatt(EpisodicModel):
    """HATT, trained in episodes."""

    RULES = WordRules(
        lower_case=True, unit_length=True, unknown="random", trainable=True, max_words=MAX_WORDS
    )

    def _new_matcher(self, vectors: Tensor, shots: int) -> Matcher:
        return HattMatcher(vectors, shots)
