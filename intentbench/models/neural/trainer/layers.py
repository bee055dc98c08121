"""Layers that compute what torch's own do, at less cost."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache

import torch
from torch import Tensor, nn
from torch.nn import functional

LOTS = 2**16
TYPICAL_ROWS = 1024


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
