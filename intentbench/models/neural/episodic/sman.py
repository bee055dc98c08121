"""SMAN (Nguyen et al. 2020): sentences are a few attention heads each, matched head by head."""

from dataclasses import dataclass

import torch
from pydantic import NonNegativeFloat
from torch import Tensor, nn
from torch.nn import functional

from intentbench.models.neural.episodic.model import (
    Aggregation,
    Encoded,
    EpisodicModel,
    Matcher,
    WordRules,
    masked_softmax,
    read_both_ways,
)
from intentbench.models.neural.layers import Dropout

HIDDEN = 64
HEADS = 4
ATTENTION_WIDTH = 20
PERSPECTIVES = 5
MATCHERS = 4
# Added to each token's share, so that sentences of unequal length have a finite divergence.
SMOOTHING = 1e-3
# Pairs of different classes earn nothing for a divergence beyond this.
DIVERGENCE_CAP = 1.0
FLOOR = 1e-8


class SmanMatcher(Matcher):
    """SMAN's network. `penalties` are the weights of its three regularisers, R1, R2 and R3."""

    def __init__(self, vectors: Tensor, penalties: tuple[float, float, float]) -> None:
        super().__init__(vectors)
        self._penalties = penalties
        self.encoder = nn.LSTM(vectors.shape[1], HIDDEN, batch_first=True, bidirectional=True)
        self.head_scores = nn.Sequential(
            nn.Linear(2 * HIDDEN, ATTENTION_WIDTH, bias=False),
            nn.Linear(ATTENTION_WIDTH, HEADS, bias=False),
            nn.Tanh(),
        )
        self.perspectives = nn.Parameter(torch.rand(2, MATCHERS, PERSPECTIVES, HIDDEN))
        self.reader = nn.LSTM(
            2 * MATCHERS * PERSPECTIVES, HIDDEN, batch_first=True, bidirectional=True
        )
        self.aggregation = Aggregation(4 * HIDDEN, HIDDEN)
        self.drop = Dropout(0.2)

    def encode(self, words: Tensor, present: Tensor) -> Encoded:
        states = read_both_ways(self.encoder, words, present)
        scores = self.head_scores(self.drop(states)).mT
        attention = masked_softmax(scores, present[:, None], dim=2)
        return attention @ states, attention, present

    def match(self, supports: Encoded, queries: Encoded) -> Tensor:
        support, query = supports[0], queries[0][:, None, None]
        support_view, query_view = self._view(support, query), self._view(query, support)
        support_vectors = torch.cat([support_view, query_view], dim=-1)
        query_vectors = torch.cat([query_view, support_view], dim=-1).mean(dim=2)
        return self.aggregation.aggregate(query_vectors, support_vectors)[0]

    def match_with_penalty(self, supports: Encoded, queries: Encoded) -> tuple[Tensor, Tensor]:
        logits = self.match(supports, queries)
        support, query = supports[1:], queries[1:]
        terms = [
            head_overlap(support[0]) + head_overlap(query[0]),
            unevenness(*support) + unevenness(*query),
            class_divergence(token_shares(*support), token_shares(*query), logits.argmax(dim=1)),
        ]
        return logits, torch.stack(terms) @ logits.new_tensor(self._penalties)

    def _view(self, own: Tensor, other: Tensor) -> Tensor:
        """a(own | other): the BiLSTM's two last states over the heads' matches."""
        halves = zip(own.chunk(2, -1), other.chunk(2, -1), self.perspectives, strict=True)
        matches = torch.cat([match_heads(*half) for half in halves], dim=-1)
        _, (last, _) = self.reader(matches.flatten(0, -3))
        view: Tensor = self.drop(torch.cat([*last], dim=1))
        return view.view(*matches.shape[:-2], -1)


def head_overlap(attention: Tensor) -> Tensor:
    """R1: ‖A Aᵀ − I‖², summed over the sentences."""
    identity = torch.eye(attention.shape[-2], device=attention.device)
    return (attention @ attention.mT - identity).square().sum()


def token_shares(attention: Tensor, present: Tensor) -> Tensor:
    return masked_softmax(attention.sum(dim=-2), present, dim=-1)


def unevenness(attention: Tensor, present: Tensor) -> Tensor:
    """R2: KL(uniform ‖ the tokens' shares) / tokens, summed over the sentences."""
    tokens = present.sum(dim=-1, keepdim=True)
    ratios = torch.where(present, token_shares(attention, present) * tokens, 1)
    return -(ratios.log() / tokens.square()).sum()


def class_divergence(supports: Tensor, queries: Tensor, predicted: Tensor) -> Tensor:
    """R3: mean KL(support ‖ query) within the query's predicted class, less that outside it."""
    longest = max(supports.shape[-1], queries.shape[-1])
    support, query = (
        (functional.pad(each, (0, longest - each.shape[-1])) + SMOOTHING)
        / (1 + longest * SMOOTHING)
        for each in (supports, queries)
    )
    divergence = (support * (support.log() - query.log()[:, None, None])).sum(dim=3).mean(dim=2)
    same = functional.one_hot(predicted, len(supports)).bool()
    return divergence[same].mean() - divergence[~same].mean().clamp(max=DIVERGENCE_CAP)


@dataclass(kw_only=True)
class Sman(EpisodicModel):
    """SMAN, trained in episodes.

    Its three settings weigh the regularisers R1, R2 and R3. The authors' code behaves as if the
    last were 0.
    """

    RULES = WordRules(
        lower_case=False, unit_length=False, unknown="null", trainable=True, max_words=128
    )

    overlap_weight: NonNegativeFloat = 1e-4
    unevenness_weight: NonNegativeFloat = 1e-5
    divergence_weight: NonNegativeFloat = 0.01

    def _new_matcher(self, vectors: Tensor, shots: int) -> Matcher:
        weights = self.overlap_weight, self.unevenness_weight, self.divergence_weight
        return SmanMatcher(vectors, weights)


def match_heads(own: Tensor, other: Tensor, weights: Tensor) -> Tensor:
    """Match each head of `own` with the heads of `other`, giving 4 × perspectives values each.

    Both have the shape (..., heads, width), and their leading axes broadcast. `weights` is (4,
    perspectives, width), in the order head-wise, max-pooling, attentive, max-attentive.
    """
    head_wise, max_pooling, attentive, max_attentive = weights
    products = own.unsqueeze(-2) * other.unsqueeze(-3)
    own_lengths, other_lengths = (each.norm(dim=-1) for each in (own, other))
    lengths = own_lengths.unsqueeze(-1) * other_lengths.unsqueeze(-2)
    cosines = products.sum(dim=-1) / lengths.clamp(min=FLOOR)
    weighted = cosines.unsqueeze(-1) * other.unsqueeze(-3)
    mean = weighted.sum(dim=-2) / cosines.sum(dim=-1, keepdim=True).clamp(min=FLOOR)
    all_pairs = _cosines(products, own.unsqueeze(-2), other.unsqueeze(-3), max_pooling)
    matches = [
        perspectives(own, other, head_wise),
        all_pairs.max(dim=-2).values,
        perspectives(own, mean, attentive),
        perspectives(own, weighted.max(dim=-2).values, max_attentive),
    ]
    return torch.cat(matches, dim=-1)


def perspectives(first: Tensor, second: Tensor, weights: Tensor) -> Tensor:
    """cos(w ⊙ first, w ⊙ second) for each row w of `weights`."""
    return _cosines(first * second, first, second, weights)


def _cosines(products: Tensor, first: Tensor, second: Tensor, weights: Tensor) -> Tensor:
    # Each sum is a product with the squared weights, so no weighted copy is ever built.
    squares = weights.square().T
    first_length, second_length = (
        (each.square() @ squares).clamp(min=FLOOR**2).sqrt() for each in (first, second)
    )
    return products @ squares / (first_length * second_length).clamp(min=FLOOR)
