"""What the three architectures have in common."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from intentbench.models.neural.trainer.layers import Vocabulary

# Tensors that have a first axis of sentences, or first axes of classes and of their supports.
Encoded = tuple[Tensor, ...]


class Matcher(nn.Module, ABC):
    """A network that scores how well each query matches each class's support examples."""

    # How many training queries were answered rightly, and how many were asked, so far.
    tally: Tensor

    def __init__(self, vectors: Tensor) -> None:
        super().__init__()
        self.words = Vocabulary(vectors)
        self.register_buffer("tally", torch.zeros(2, dtype=torch.int64))

    @abstractmethod
    def encode(self, words: Tensor, present: Tensor) -> Encoded:
        """Encode `words`, of shape (sentences, tokens, width) and zero where not `present`."""

    @abstractmethod
    def match(self, supports: Encoded, queries: Encoded) -> Tensor:
        """The logits, of shape (queries, classes)."""

    def match_with_penalty(self, supports: Encoded, queries: Encoded) -> tuple[Tensor, Tensor]:
        """The logits, and what the architecture adds to their cross-entropy."""
        logits = self.match(supports, queries)
        return logits, logits.new_zeros(())


class Aggregation(nn.Sequential):
    """One scorer weighs the supports into a prototype, and then scores that prototype."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__(nn.Linear(2 * width, hidden), nn.ReLU(), nn.Linear(hidden, 1))

    def aggregate(self, query: Tensor, supports: Tensor) -> tuple[Tensor, Tensor]:
        """Logits and prototypes, from (..., width) and (..., supports, width)."""
        beside = query.unsqueeze(-2).expand_as(supports)
        weights = self(torch.cat([beside, supports], dim=-1)).softmax(dim=-2)
        prototypes = (weights * supports).sum(dim=-2)
        return self(torch.cat([query, prototypes], dim=-1)).squeeze(-1), prototypes


def masked_softmax(scores: Tensor, present: Tensor, dim: int) -> Tensor:
    return scores.masked_fill(~present, -torch.inf).softmax(dim)


def read_both_ways(lstm: nn.LSTM, sequences: Tensor, present: Tensor) -> Tensor:
    """The states of a BiLSTM that never reads padding, and zeros in the padding's place."""
    lengths = present.sum(dim=1).cpu()
    packed = pack_padded_sequence(sequences, lengths, batch_first=True, enforce_sorted=False)
    return pad_packed_sequence(lstm(packed)[0], batch_first=True, total_length=present.shape[1])[0]
