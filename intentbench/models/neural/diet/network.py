"""DIET (Bunk et al. 2020): texts and intents meet in a space of 20 dimensions."""

import math
from functools import partial

import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional

from intentbench.models.neural.trainer.layers import Dropout, dropout
from intentbench.models.neural.trainer.packing import Packing

SPARSE_WIDTH, WIDTH, INNER_WIDTH, EMBEDDING_WIDTH = 512, 256, 1024, 20
LAYERS, HEADS = 2, 4
DROPOUT = 0.2
WEIGHT_SPARSITY = 0.8
L2 = 0.002


class Dense(nn.Module):
    """A linear layer, initialised as Keras's is. A random `sparsity` share of it stays zero."""

    mask: Tensor

    def __init__(self, inputs: int, outputs: int, sparsity: float = 0, bias: bool = True) -> None:
        super().__init__()
        self.kernel = nn.Parameter(nn.init.xavier_uniform_(torch.empty(inputs, outputs)))
        self.bias = nn.Parameter(torch.zeros(outputs), requires_grad=bias)
        self.register_buffer("mask", torch.rand(inputs, outputs) >= sparsity if sparsity else None)

    def forward(self, values: Tensor) -> Tensor:
        kernel = self.kernel if self.mask is None else self.kernel * self.mask
        return torch.addmm(self.bias.to(values.dtype), values, kernel.to(values.dtype))


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        dense = partial(Dense, sparsity=WEIGHT_SPARSITY)
        self.attention_norm, self.output_norm = (nn.LayerNorm(WIDTH, 1e-6) for _ in range(2))
        self.query, self.key, self.value = (dense(WIDTH, WIDTH, bias=False) for _ in range(3))
        self.merge = dense(WIDTH, WIDTH)
        self.widen, self.narrow = dense(WIDTH, INNER_WIDTH), dense(INNER_WIDTH, WIDTH)
        self.drop = Dropout(DROPOUT)

    def forward(
        self, states: Tensor, packing: Packing, dtype: torch.dtype, *, firsts_only: bool
    ) -> Tensor:
        tokens = self.attention_norm(states).to(dtype)
        states, asking = packing.askers(states, tokens, firsts_only=firsts_only)
        mixed = packing.attend(self.query(asking), self.key(tokens), self.value(tokens), HEADS)
        states = states + self.drop(self.merge(mixed))
        inner = self.drop(functional.gelu(self.widen(self.output_norm(states).to(dtype))))
        output: Tensor = states + self.drop(self.narrow(inner))
        return output


class DietNetwork(nn.Module):
    label_counts: Tensor

    def __init__(self, features: int, label_counts: Tensor) -> None:
        super().__init__()
        self.register_buffer("label_counts", label_counts)
        self.sparse = Dense(features, SPARSE_WIDTH)
        self.entry = Dense(SPARSE_WIDTH, WIDTH, WEIGHT_SPARSITY)
        self.layers = nn.ModuleList(Layer() for _ in range(LAYERS))
        self.norm = nn.LayerNorm(WIDTH, 1e-6)
        self.text_embedding = Dense(WIDTH, EMBEDDING_WIDTH)
        self.label_sparse = Dense(label_counts.shape[1], EMBEDDING_WIDTH)
        self.label_embedding = Dense(EMBEDDING_WIDTH, EMBEDDING_WIDTH)
        self.drop = Dropout(DROPOUT)
        for name in ("sparse", "entry", "text_embedding", "label_sparse", "label_embedding"):
            kernel = getattr(self, name).kernel
            kernel.register_hook(partial(with_l2, kernel))

    def labels(self) -> Tensor:
        labels: Tensor = self.label_embedding(self.label_sparse(self.label_counts))
        return labels

    def texts(self, counts: sparse.csr_array, packing: Packing, dtype: torch.dtype) -> Tensor:
        """Embed texts from `counts`, which has a row of features for each token.

        A text's sentence token is stored first, but has the position of the last, as in Rasa.
        """
        columns, starts, values = (
            torch.as_tensor(each, device=packing.firsts.device)
            for each in (counts.indices, counts.indptr[:-1], counts.data)
        )
        if self.training:
            values = dropout(values, DROPOUT) * (1 - DROPOUT)
        sums = functional.embedding_bag(
            columns, self.sparse.kernel, starts, mode="sum", per_sample_weights=values
        )
        states: Tensor = self.entry(self.drop((sums + self.sparse.bias).to(dtype)))
        lengths = packing.present.sum(dim=1)
        places = (packing.positions - 1) % lengths.repeat_interleave(lengths)
        states = self.drop(states * math.sqrt(WIDTH) + sinusoids(packing.present.shape[1], places))
        for number, layer in enumerate(self.layers, start=1):
            states = layer(states, packing, dtype, firsts_only=number == LAYERS)
        texts: Tensor = self.text_embedding(functional.gelu(self.norm(states)))
        return texts


def sinusoids(longest: int, places: Tensor) -> Tensor:
    """Sines in the even columns and cosines in the odd ones."""
    rates = 10_000 ** -(torch.arange(0, WIDTH, 2, device=places.device) / WIDTH)
    angles = torch.arange(longest, device=places.device)[:, None] * rates
    return torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1)[places]


def with_l2(kernel: Tensor, gradient: Tensor) -> Tensor:
    """Rasa adds the penalty's gradient only where the task's own is positive."""
    return gradient.addcmul(gradient.sign().relu_(), kernel.detach(), value=2 * L2)
