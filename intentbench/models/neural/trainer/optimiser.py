"""How gradients become an update: the algorithm, its schedule and its clipping."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn

from intentbench.core.errors import ModelError
from intentbench.models.neural.trainer.layers import lower_precision
from intentbench.models.neural.trainer.memory import require_memory

Algorithm = Literal["adamw", "sgd"]
BETAS = (0.9, 0.999)


@dataclass(frozen=True)
class Optimisation:
    """An optimiser's settings.

    The rate rises over `warmup_steps` and then, if it `decays`, falls linearly to 0.
    """

    learning_rate: float
    algorithm: Algorithm = "adamw"
    weight_decay: float = 0.0
    epsilon: float = 1e-8
    bias_correction: bool = True
    warmup_steps: int = 0
    decays: bool = False
    clip: float = 1.0
    # What the network's `Linear` layers are held in.
    dtype: torch.dtype = torch.float32

    def rate(self, step: int, steps: int) -> float:
        if step < self.warmup_steps:
            return self.learning_rate * step / self.warmup_steps
        left = (steps - step) / (steps - self.warmup_steps)
        return self.learning_rate * (left if self.decays else 1)


class Optimiser:
    """Updates float32 master copies of the weights, and copies them into any of lower precision.

    No tensor the size of the network is allocated in a step, as it would be under autocast.
    """

    def __init__(self, network: nn.Module, plan: Optimisation, steps: int) -> None:
        self._plan, self._steps = plan, steps
        self._weights = [each for each in network.parameters() if each.requires_grad]
        # The gradients, Adam's two moments, and a half-precision copy of weights and gradients.
        copies = 1 + 2 * (plan.algorithm == "adamw") + (plan.dtype != torch.float32)
        self.bytes_needed = copies * sum(each.nbytes for each in self._weights)
        require_memory(self.bytes_needed, self._weights[0].device, "train")
        self._masters = [each.data for each in self._weights]
        lower_precision(network, plan.dtype)
        self._gradients = [torch.zeros_like(each) for each in self._masters]
        for weight, master, gradient in self._triples():
            master.grad = gradient
            weight.grad = gradient if weight.dtype == master.dtype else torch.zeros_like(weight)
        # Biases and the scales of norms do not decay.
        groups = [
            {"params": [each for each in self._masters if (each.ndim > 1) == decays]}
            for decays in (True, False)
        ]
        self._torch = (
            torch.optim.AdamW(groups, betas=BETAS, weight_decay=0, fused=True)
            if plan.algorithm == "adamw"
            else torch.optim.SGD(groups)
        )

    @torch.no_grad()
    def update(self, step: int) -> None:
        """Apply the gradients, and clear them."""
        scale = self._clipping(step)
        for weight, _, gradient in self._triples():
            if weight.grad is not None and weight.grad is not gradient:
                gradient.copy_(weight.grad)
            if scale < 1:
                gradient.mul_(scale)
        self._schedule(step)
        self._torch.step()
        for weight, master, _ in self._triples():
            weight.copy_(master)
            if weight.grad is not None:
                weight.grad.zero_()

    def state(self) -> dict[str, Tensor]:
        """The optimiser's moments and master weights, for a checkpoint."""
        moments = {
            f"{index}.{name}": tensor
            for index, tensors in self._torch.state_dict()["state"].items()
            for name, tensor in tensors.items()
        }
        return moments | {
            f"{index}.master": master
            for index, (weight, master, _) in enumerate(self._triples())
            if weight.dtype != master.dtype
        }

    def restore(self, state: dict[str, Tensor]) -> None:
        by_weight: dict[int, dict[str, Tensor]] = {}
        for key, tensor in state.items():
            index, name = key.split(".")
            if name == "master":
                self._masters[int(index)].copy_(tensor)
            else:
                # What was read is mapped from a file that is going to be replaced.
                by_weight.setdefault(int(index), {})[name] = tensor.clone()
        self._torch.load_state_dict(self._torch.state_dict() | {"state": by_weight})

    def _triples(self) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        return zip(self._weights, self._masters, self._gradients, strict=True)

    def _clipping(self, step: int) -> float:
        """The factor that brings the gradient's length down to the limit."""
        lengths = [each.grad.norm().float() for each in self._weights if each.grad is not None]
        length = float(torch.stack(lengths).norm())
        if not math.isfinite(length):
            raise ModelError(
                f"Training diverged at step {step + 1} of {self._steps}, so there is no score. "
                'Lower the model\'s "learning_rate".'
            )
        return self._plan.clip / length if length > self._plan.clip else 1.0

    def _schedule(self, step: int) -> None:
        plan = self._plan
        rate, epsilon, undo = plan.rate(step, self._steps), plan.epsilon, 1.0
        if not plan.bias_correction:
            # torch always corrects, and these factors cancel that exactly.
            first, second = (1 - beta ** (step + 1) for beta in BETAS)
            undo, epsilon = first / math.sqrt(second), epsilon / math.sqrt(second)
        for group in self._torch.param_groups:
            group.update(lr=rate * undo, eps=epsilon)
        self._torch.param_groups[0]["weight_decay"] = plan.weight_decay / undo
