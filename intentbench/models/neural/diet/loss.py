"""DIET's loss: a text and its intent should be closer than either is to any other."""

import torch
from torch import Tensor

NEGATIVES = 20


def similarity_loss(texts: Tensor, labels: Tensor, classes: Tensor) -> Tensor:
    """The cross-entropy of x·y against x·y⁻, y·y⁻, x·x⁻ and y·x⁻, for drawn y⁻ and x⁻."""
    own = labels.index_select(0, classes)
    true = (texts * own).sum(dim=1)
    logits = [true[:, None]]
    every_class = torch.arange(len(labels), device=classes.device)
    for others, their_classes in ((labels, every_class), (texts, classes)):
        lots = torch.rand(len(texts), len(others), device=classes.device)
        drawn = lots.topk(min(NEGATIVES, len(others))).indices
        same = their_classes[drawn] == classes[:, None]
        logits += [
            (anchor @ others.T).gather(1, drawn).masked_fill(same, -torch.inf)
            for anchor in (texts, own)
        ]
    return (torch.cat(logits, dim=1).logsumexp(dim=1) - true).mean()
