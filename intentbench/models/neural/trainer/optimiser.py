"""How gradients become an update: the algorithm, its schedule and its clipping."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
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


@dataclass
class _Tensors:
    """Weights of one precision and their masters. A GPU takes each list in one call."""

    weights: list[Tensor] = field(default_factory=list)
    masters: list[Tensor] = field(default_factory=list)
    gradients: list[Tensor] = field(default_factory=list)
    master_gradients: list[Tensor] = field(default_factory=list)

    def add(self, weight: Tensor, master: Tensor) -> None:
        master.grad = torch.zeros_like(master)
        # In float32, `to` makes no copy, so the two share one gradient.
        weight.grad = master.grad.to(weight.dtype)
        self.weights.append(weight)
        self.masters.append(master)
        self.gradients.append(weight.grad)
        self.master_gradients.append(master.grad)

    def pass_gradients(self, scale: float) -> None:
        torch._foreach_copy_(self.master_gradients, self.gradients)
        if scale < 1:
            torch._foreach_mul_(self.master_gradients, scale)

    def take_update(self) -> None:
        torch._foreach_copy_(self.weights, self.masters)
        torch._foreach_zero_(self.gradients)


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
        self._by_dtype: dict[torch.dtype, _Tensors] = defaultdict(_Tensors)
        for weight, master in zip(self._weights, self._masters, strict=True):
            self._by_dtype[weight.dtype].add(weight, master)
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
        groups = self._by_dtype.values()
        scale = self._clipping([each for group in groups for each in group.gradients], step)
        for group in groups:
            group.pass_gradients(scale)
        self._schedule(step)
        self._torch.step()
        for group in groups:
            group.take_update()

    def state(self) -> dict[str, Tensor]:
        """The optimiser's moments and master weights, for a checkpoint."""
        moments = {
            f"{index}.{name}": tensor
            for index, tensors in self._torch.state_dict()["state"].items()
            for name, tensor in tensors.items()
        }
        return moments | {
            f"{index}.master": master
            for index, (weight, master) in enumerate(zip(self._weights, self._masters, strict=True))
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

    def _clipping(self, gradients: list[Tensor], step: int) -> float:
        """The factor that brings the gradient's length down to the limit."""
        length = float(nn.utils.get_total_norm(gradients))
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
