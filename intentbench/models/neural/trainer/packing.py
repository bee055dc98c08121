"""A batch as one row per real token, so that no layer but attention spends time on padding."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from intentbench.encoders.devices import attention_for_any_shape
from intentbench.models.neural.trainer.layers import dropout

CPU_TOKENS_PER_PASS = 2048
GPU_TOKENS_PER_PASS = 8192


class Packing:
    """Where the tokens of sequences of `lengths` lie, once they are laid end to end."""

    def __init__(self, lengths: Sequence[int], device: torch.device) -> None:
        sizes = np.asarray(lengths)
        present = np.arange(sizes.max()) < sizes[:, None]
        slots = np.flatnonzero(present)
        self.present = torch.as_tensor(present, device=device)
        self.positions = torch.as_tensor(slots % present.shape[1], device=device)
        self.firsts = torch.as_tensor(sizes.cumsum() - sizes, device=device)
        self._slots = None if present.all() else torch.as_tensor(slots, device=device)

    def pad(self, tokens: Tensor) -> Tensor:
        """From (tokens, ...) to (sequences, longest, ...), filled with zeros."""
        if self._slots is not None:
            blank = tokens.new_zeros(self.present.numel(), *tokens.shape[1:])
            tokens = blank.index_copy_(0, self._slots, tokens)
        return tokens.view(*self.present.shape, *tokens.shape[1:])

    def unpad(self, padded: Tensor) -> Tensor:
        tokens = padded.flatten(0, 1)
        return tokens if self._slots is None else tokens.index_select(0, self._slots)

    def askers(self, *tensors: Tensor, firsts_only: bool) -> tuple[Tensor, ...]:
        """The rows that a layer computes: all of them, or those of each sequence's first token."""
        return tuple(each.index_select(0, self.firsts) if firsts_only else each for each in tensors)

    def attend(
        self, query: Tensor, key: Tensor, value: Tensor, heads: int, drop: float = 0.0
    ) -> Tensor:
        """Attention within each sequence. `query` has a row per token, or one per sequence."""
        per_token = len(query) == len(key)
        query, key, value = (
            torch.unflatten(each, -1, (heads, -1)).transpose(1, 2)
            for each in (
                self.pad(query) if per_token else query[:, None],
                self.pad(key),
                self.pad(value),
            )
        )
        mask = None if self._slots is None else self.present[:, None, None]
        if (drop or query.requires_grad) and query.is_cpu:
            # The CPU's fused kernel has no dropout, and its gradient is slower than this one's.
            scores = (query @ key.mT).float() * query.shape[-1] ** -0.5
            scores = scores if mask is None else scores.masked_fill(~mask, -torch.inf)
            mixed = dropout(scores.softmax(-1), drop).to(value.dtype) @ value
        else:
            with attention_for_any_shape():
                mixed = functional.scaled_dot_product_attention(query, key, value, mask, drop)
        mixed = mixed.transpose(1, 2).flatten(2)
        return self.unpad(mixed) if per_token else mixed[:, 0]


def passes(lengths: Sequence[int], device: torch.device) -> Iterator[list[int]]:
    """Positions of sequences, shortest first, in groups that bound the memory of one pass."""
    budget = CPU_TOKENS_PER_PASS if device.type == "cpu" else GPU_TOKENS_PER_PASS
    group: list[int] = []
    tokens = 0
    for position in sorted(range(len(lengths)), key=lengths.__getitem__):
        if group and tokens + lengths[position] > budget:
            yield group
            group, tokens = [], 0
        group.append(position)
        tokens += lengths[position]
    yield group
