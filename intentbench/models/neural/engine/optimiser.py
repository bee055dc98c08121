"""How gradients become an update: the algorithm, its schedule and its clipping."""

import math
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn

from intentbench.errors import ModelError

Algorithm = Literal["adamw", "sgd"]
BETAS = (0.9, 0.999)


@dataclass(frozen=True)
class Optimisation:
    """The rate rises over `warmup_steps` and then, if it `decays`, falls linearly to 0."""

    learning_rate: float
    algorithm: Algorithm = "adamw"
    weight_decay: float = 0.0
    epsilon: float = 1e-8
    bias_correction: bool = True
    warmup_steps: int = 0
    decays: bool = False
    clip: float = 1.0

    def rate(self, step: int, steps: int) -> float:
        if step < self.warmup_steps:
            return self.learning_rate * step / self.warmup_steps
        left = (steps - step) / (steps - self.warmup_steps)
        return self.learning_rate * (left if self.decays else 1)


class Optimiser:
    def __init__(self, network: nn.Module, plan: Optimisation, steps: int) -> None:
        self._plan, self._steps = plan, steps
        self._weights = [each for each in network.parameters() if each.requires_grad]
        # Biases and the scales of norms do not decay.
        groups = [
            {"params": [each for each in self._weights if (each.ndim > 1) == decays]}
            for decays in (True, False)
        ]
        self._torch = (
            torch.optim.AdamW(groups, betas=BETAS, weight_decay=0, fused=True)
            if plan.algorithm == "adamw"
            else torch.optim.SGD(groups)
        )

    @property
    def bytes_needed(self) -> int:
        """For the gradients, Adam's two moments, and a half-precision copy of the weights."""
        copies = 3.5 if self._plan.algorithm == "adamw" else 1.5
        return int(copies * sum(each.nbytes for each in self._weights))

    def update(self, step: int) -> None:
        """Apply the gradients, and clear them."""
        plan = self._plan
        self._clip(step)
        rate, epsilon, undo = plan.rate(step, self._steps), plan.epsilon, 1.0
        if not plan.bias_correction:
            # torch always corrects, and these factors cancel that exactly.
            first, second = (1 - beta ** (step + 1) for beta in BETAS)
            undo, epsilon = first / math.sqrt(second), epsilon / math.sqrt(second)
        for group in self._torch.param_groups:
            group.update(lr=rate * undo, eps=epsilon)
        self._torch.param_groups[0]["weight_decay"] = plan.weight_decay / undo
        self._torch.step()
        self._torch.zero_grad()

    def state(self) -> dict[str, Tensor]:
        return {
            f"{index}.{name}": tensor
            for index, tensors in self._torch.state_dict()["state"].items()
            for name, tensor in tensors.items()
        }

    def restore(self, state: dict[str, Tensor]) -> None:
        by_weight: dict[int, dict[str, Tensor]] = {}
        for key, tensor in state.items():
            index, name = key.split(".")
            by_weight.setdefault(int(index), {})[name] = tensor
        self._torch.load_state_dict(self._torch.state_dict() | {"state": by_weight})

    def _clip(self, step: int) -> None:
        norm = nn.utils.get_total_norm([w.grad for w in self._weights if w.grad is not None])
        if not norm.isfinite():
            raise ModelError(
                f"Training diverged at step {step + 1} of {self._steps}, so there is no score. "
                'Lower the model\'s "learning_rate".'
            )
        if norm > self._plan.clip:
            nn.utils.clip_grads_with_norm_(self._weights, self._plan.clip, norm)
