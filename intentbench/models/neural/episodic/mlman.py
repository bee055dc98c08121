"""MLMAN (Ye and Ling 2019): the query and the supports are encoded in view of each other."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from intentbench.models.neural.engine.layers import Dropout
from intentbench.models.neural.episodic.matcher import (
    Aggregation,
    Encoded,
    Matcher,
    masked_softmax,
    read_both_ways,
)
from intentbench.models.neural.episodic.model import EpisodicModel
from intentbench.models.neural.episodic.word_vectors import WordRules

HIDDEN = 100


class MlmanMatcher(Matcher):
    def __init__(self, vectors: Tensor, hidden: int = HIDDEN) -> None:
        super().__init__(vectors)
        self.context = nn.Conv1d(vectors.shape[1], 2 * hidden, kernel_size=3, padding=1)
        self.fusion = nn.Linear(8 * hidden, hidden)
        self.lstm = nn.LSTM(hidden, hidden, batch_first=True, bidirectional=True)
        self.aggregation = Aggregation(4 * hidden, hidden)
        self.drop = Dropout(0.2)
        for module in self.modules():
            if isinstance(module, nn.Linear):
                nn.init.xavier_uniform_(module.weight)
                nn.init.zeros_(module.bias)

    def encode(self, words: Tensor, present: Tensor) -> Encoded:
        return self.context(self.drop(words).mT).mT * present[..., None], present

    def match(self, supports: Encoded, queries: Encoded) -> Tensor:
        return self.match_with_penalty(supports, queries)[0]

    def match_with_penalty(self, supports: Encoded, queries: Encoded) -> tuple[Tensor, Tensor]:
        """The penalty is J, the supports' mean squared distance from their prototype."""
        (support, in_support), (query, in_query) = supports, queries
        classes, shots, _ = in_support.shape
        joined, in_joined = support.flatten(1, 2), in_support.flatten(1, 2)
        # Axes: query, class, a token of the query, a token of the class's joined supports.
        affinity = torch.einsum("qtd,csd->qcts", query, joined)
        over_support = masked_softmax(affinity, in_joined[:, None], dim=3)
        query_echo = torch.einsum("qcts,csd->qctd", over_support, joined)
        query_vectors = self._read(query[:, None], query_echo, in_query[:, None])

        # The supports' side is the larger by far, so its padding is dropped at once.
        real = in_joined.flatten().nonzero().squeeze(1)
        tokens = joined.flatten(0, 1).index_select(0, real)
        real_affinity = affinity.permute(0, 1, 3, 2).flatten(1, 2).index_select(1, real)
        support_echo = masked_softmax(real_affinity, in_query[:, None], dim=2) @ query
        fused = self._fuse(tokens, support_echo)
        padded = fused.new_zeros(len(query), in_joined.numel(), fused.shape[2])
        padded = torch.unflatten(padded.index_copy(1, real, fused), 1, (classes, shots, -1))
        support_vectors = self._pool(padded, in_support)

        logits, prototypes = self.aggregation.aggregate(query_vectors, support_vectors)
        return logits, (support_vectors - prototypes[:, :, None]).square().sum(dim=-1).mean()

    def _read(self, states: Tensor, echo: Tensor, present: Tensor) -> Tensor:
        return self._pool(self._fuse(states, echo), present)

    def _fuse(self, states: Tensor, echo: Tensor) -> Tensor:
        """One layer over [x; echo; |x - echo|; x * echo], without building the four together."""
        own, other, apart, together = self.fusion.weight.T.chunk(4)
        compared = (states - echo).abs() @ apart + (states * echo) @ together
        fused: Tensor = self.drop(
            (states @ own + self.fusion.bias + echo @ other + compared).relu()
        )
        return fused

    def _pool(self, fused: Tensor, present: Tensor) -> Tensor:
        """From (..., tokens, hidden) to the maximum and the mean of the BiLSTM's states."""
        present = present.expand(fused.shape[:-1]).flatten(0, -2)
        states = read_both_ways(self.lstm, fused.flatten(0, -3), present)
        highest = states.masked_fill(~present[..., None], -torch.inf).max(dim=1).values
        mean = states.sum(dim=1) / present.sum(dim=1, keepdim=True)
        return torch.cat([highest, mean], dim=1).view(*fused.shape[:-2], -1)


@dataclass(kw_only=True)
class Mlman(EpisodicModel):
    RULES = WordRules(
        lower_case=True, unit_length=True, unknown="zero", trainable=False, max_words=40
    )

    def _new_matcher(self, vectors: Tensor, shots: int) -> Matcher:
        return MlmanMatcher(vectors)
