"""SMAN's four ways of matching the heads of one sentence with those of another."""

import torch
from torch import Tensor

FLOOR = 1e-8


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
