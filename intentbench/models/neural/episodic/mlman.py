"""MLMAN (Ye and Ling 2019): the query and the supports are encoded in view of each other."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from intentbench.models.neural.episodic.model import (
    Aggregation,
    Encoded,
    EpisodicModel,
    Matcher,
    WordRules,
    masked_softmax,
)
from intentbench.models.neural.layers import Dropout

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
        """The logits, and the paper's J: the supports' mean squared distance from the prototype."""
        (support, in_support), (query, in_query) = supports, queries
        # A query is read beside all of a class's supports, joined end to end.
        query_vectors = self._read(query, in_query, support.flatten(1, 2), in_support.flatten(1, 2))
        each_support = self._read(support.flatten(0, 1), in_support.flatten(0, 1), query, in_query)
        support_vectors = torch.unflatten(each_support, 1, in_support.shape[:2])
        logits, prototypes = self.aggregation.aggregate(
            query_vectors.transpose(0, 1), support_vectors
        )
        return logits, (support_vectors - prototypes[:, :, None]).square().sum(dim=-1).mean()

    def _read(self, own: Tensor, in_own: Tensor, others: Tensor, in_others: Tensor) -> Tensor:
        """Each sentence of `own` in view of each of `others`, as (others, own, 4 × hidden).

        Sentences of one length go together. That needs no padding, and no packed sequences,
        whose gradient on a CPU takes time in the square of their length.
        """
        lengths = in_own.sum(dim=1)
        vectors = []
        for length in sorted(set(lengths.tolist())):
            tokens = own[lengths == length, :length].flatten(0, 1)
            echo = masked_softmax(tokens @ others.mT, in_others[:, None], dim=2) @ others
            fused = self._fuse(tokens, echo)
            states = self.lstm(fused.view(-1, length, fused.shape[2]))[0]
            pooled = torch.cat([states.max(dim=1).values, states.mean(dim=1)], dim=1)
            vectors.append(torch.unflatten(pooled, 0, (len(others), -1)))
        return torch.cat(vectors, dim=1)[:, lengths.argsort(stable=True).argsort()]

    def _fuse(self, states: Tensor, echo: Tensor) -> Tensor:
        """One layer over [x; echo; |x - echo|; x * echo], without building the four together."""
        own, other, apart, together = self.fusion.weight.T.chunk(4)
        compared = (states - echo).abs() @ apart + (states * echo) @ together
        fused: Tensor = self.drop(
            (states @ own + self.fusion.bias + echo @ other + compared).relu()
        )
        return fused


@dataclass(kw_only=True)
class Mlman(EpisodicModel):
    """MLMAN, trained in episodes."""

    RULES = WordRules(
        lower_case=True, unit_length=True, unknown="zero", trainable=False, max_words=40
    )

    def _new_matcher(self, vectors: Tensor, shots: int) -> Matcher:
        return MlmanMatcher(vectors)
