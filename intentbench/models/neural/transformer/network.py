"""The BERT encoder and its classification head, on packed tokens."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn

from intentbench.models.neural.trainer.layers import Dropout, Linear, Vocabulary, lower_precision
from intentbench.models.neural.trainer.packing import Packing

Pooling = Literal["first", "mean"]


@dataclass(frozen=True)
class Architecture:
    """The sizes and choices in which BERT, DistilBERT and RoBERTa differ."""

    words: int
    positions: int
    first_position: int
    segments: int
    width: int
    inner_width: int
    layers: int
    heads: int
    epsilon: float
    dropout: float
    attention_dropout: float
    # The head: pool, drop, a dense layer, its activation, drop, and the classes.
    pooling: Pooling
    pooled_dropout: float
    dense_width: int
    activation: Literal["tanh", "relu"]
    dense_dropout: float
    classes: int


class Layer(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self._shape = shape
        self.query, self.key, self.value, self.merge = (
            Linear(shape.width, shape.width) for _ in range(4)
        )
        self.attention_norm = nn.LayerNorm(shape.width, shape.epsilon)
        self.widen = Linear(shape.width, shape.inner_width)
        self.narrow = Linear(shape.inner_width, shape.width)
        self.output_norm = nn.LayerNorm(shape.width, shape.epsilon)
        self.drop = Dropout(shape.dropout)

    def forward(
        self, states: Tensor, packing: Packing, dtype: torch.dtype, *, firsts_only: bool
    ) -> Tensor:
        """Apply the layer. Matrix products use `dtype`; the states keep their own precision."""
        tokens = states.to(dtype)
        states, asking = packing.askers(states, tokens, firsts_only=firsts_only)
        drop = self._shape.attention_dropout if self.training else 0.0
        mixed = packing.attend(
            self.query(asking), self.key(tokens), self.value(tokens), self._shape.heads, drop
        )
        states = self.attention_norm(states + self.drop(self.merge(mixed)))
        inner = self.widen(states.to(dtype), gelu=True)
        output: Tensor = self.output_norm(states + self.drop(self.narrow(inner)))
        return output


class Network(nn.Module):
    """An encoder, whose weights must be loaded, under a head initialised as transformers does."""

    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.shape = shape
        self.words = Vocabulary(torch.empty(shape.words, shape.width))
        self.positions = Vocabulary(torch.empty(shape.positions, shape.width))
        if shape.segments:
            self.segments = Vocabulary(torch.empty(shape.segments, shape.width))
        self.input_norm = nn.LayerNorm(shape.width, shape.epsilon)
        self.layers = nn.ModuleList(Layer(shape) for _ in range(shape.layers))
        self.dense = nn.Linear(shape.width, shape.dense_width)
        self.classifier = nn.Linear(shape.dense_width, shape.classes)
        for layer in (self.dense, self.classifier):
            nn.init.normal_(layer.weight, std=0.02)
            nn.init.zeros_(layer.bias)
        self.drop_input, self.drop_pooled, self.drop_dense = (
            Dropout(share) for share in (shape.dropout, shape.pooled_dropout, shape.dense_dropout)
        )

    def pooled(self, ids: Tensor, segments: Tensor, packing: Packing, dtype: torch.dtype) -> Tensor:
        """The last layer's state at each sequence's first token, or the mean of its states."""
        shape = self.shape
        states: Tensor = self.words(ids)
        states = states + self.positions(packing.positions + shape.first_position)
        if shape.segments:
            states = states + self.segments(segments.clamp(max=shape.segments - 1))
        states = self.drop_input(self.input_norm(states))
        for number, layer in enumerate(self.layers, start=1):
            # Nothing reads the last layer's other tokens, so it does not compute them.
            firsts_only = number == shape.layers and shape.pooling == "first"
            states = layer(states, packing, dtype, firsts_only=firsts_only)
        pooled: Tensor = states
        if shape.pooling == "mean":
            pooled = packing.pad(states).sum(1) / packing.present.sum(1, keepdim=True)
        return pooled

    def logits(self, pooled: Tensor) -> Tensor:
        """The head's output, always in float32, since bfloat16 would tie close scores."""
        dense = self.dense(self.drop_pooled(pooled))
        activated = dense.tanh() if self.shape.activation == "tanh" else dense.relu()
        logits: Tensor = self.classifier(self.drop_dense(activated))
        return logits

    def freeze(self, dtype: torch.dtype) -> None:
        self.eval().requires_grad_(False)
        lower_precision(self, dtype)
        for module in self.modules():
            if isinstance(module, Linear):
                module.freeze()
