"""Layers that compute what torch's own do at less cost, on batches that have no padding."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from intentbench.encoders.devices import attention_for_any_shape

# Dropout draws one of this many lots for each value.
LOTS = 2**16
TYPICAL_ROWS = 1024
CPU_TOKENS_PER_PASS = 2048
GPU_TOKENS_PER_PASS = 8192


def dropout(values: Tensor, share: float) -> Tensor:
    """Dropout that is quicker than torch's on a CPU, since each random draw serves four values."""
    if not share or not values.is_cpu:
        return functional.dropout(values, share)
    draws = torch.empty(-(-values.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
    lots = draws.view(torch.int16)[: values.numel()].view(values.shape)
    # Whole numbers clamp to 0 or 1, which is quicker than comparing and casting.
    kept = lots.float().sub_(round(share * LOTS) - LOTS // 2 - 1).clamp_(0, 1)
    return values * kept.div_(1 - share)


class Dropout(nn.Dropout):
    def forward(self, values: Tensor) -> Tensor:
        return dropout(values, self.p) if self.training else values


class Linear(nn.Linear):
    """A pretrained layer that may be held in a lower precision than the rest of its network."""

    _laid_out: Tensor | None = None

    def reset_parameters(self) -> None:
        """Leave the weights unset: they are about to be loaded, and drawing takes seconds."""

    def freeze(self) -> None:
        """Lay the weights out for oneDNN once, which it otherwise does for every product."""
        weight = self.weight.data
        if weight.is_cpu and weight.dtype == torch.bfloat16 and _onednn_works():
            self._laid_out = _lay_out(weight)

    def forward(self, values: Tensor, *, gelu: bool = False) -> Tensor:
        if self._laid_out is None:
            product = super().forward(values)
            return functional.gelu(product) if gelu else product
        return _fused_product(values, self._laid_out, self.bias, "gelu" if gelu else "none")


def _lay_out(weight: Tensor) -> Tensor:
    laid_out: Tensor = torch.ops.mkldnn._reorder_linear_weight(weight, TYPICAL_ROWS)
    return laid_out


def _fused_product(values: Tensor, laid_out: Tensor, bias: Tensor, activation: str) -> Tensor:
    fused: Tensor = torch.ops.mkldnn._linear_pointwise(
        values, laid_out, bias, activation, [], "none"
    )
    return fused


@cache
def _onednn_works() -> bool:
    """Whether oneDNN's operators give the right product in bfloat16 on this CPU.

    They are private to torch, so they are tried first. Without them a layer is only slower.
    """
    weight = torch.arange(16).remainder(5).view(4, 4).bfloat16()
    try:
        fused = _fused_product(weight[:2], _lay_out(weight), weight[0], "none")
    except (AttributeError, RuntimeError, TypeError):
        return False
    return fused.equal(functional.linear(weight[:2], weight, weight[0]))


def lower_precision(network: nn.Module, dtype: torch.dtype) -> None:
    for module in network.modules():
        if isinstance(module, Linear):
            for weight in module.parameters():
                weight.data = weight.data.to(dtype)


class Vocabulary(nn.Module):
    """An embedding table that can shrink, for a training, to the rows that the training reads."""

    def __init__(self, vectors: Tensor) -> None:
        super().__init__()
        self.weight = nn.Parameter(vectors)
        self._row_of: Tensor | None = None

    def forward(self, ids: Tensor) -> Tensor:
        return functional.embedding(ids if self._row_of is None else self._row_of[ids], self.weight)

    @contextmanager
    def narrowed_to(self, ids: Iterable[int]) -> Iterator[None]:
        """Train only the rows of `ids` in this block, with the result of training them all.

        The other rows would only decay, and that is applied once at the end.
        """
        whole = self.weight
        used = torch.tensor(sorted(set(ids)), device=whole.device)
        self._row_of = torch.full((len(whole),), -1, device=whole.device)
        self._row_of[used] = torch.arange(len(used), device=whole.device)
        # The last row is never read, so it ends as the factor by which unread rows decay.
        rows = torch.cat([whole.data[used], torch.ones_like(whole.data[:1])])
        self.weight = nn.Parameter(rows, whole.requires_grad)
        try:
            yield
            whole.data.mul_(self.weight.data[-1]).index_copy_(0, used, self.weight.data[:-1])
        finally:
            self.weight, self._row_of = whole, None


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
