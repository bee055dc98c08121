"""The training loop that every model shares."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from intentbench.models.neural.trainer.checkpoints import Checkpoint, seconds_between_checkpoints
from intentbench.models.neural.trainer.optimiser import Optimisation, Optimiser
from intentbench.support.digest import digest
from intentbench.support.progress import track

Batch = TypeVar("Batch")


@dataclass(frozen=True)
class Review:
    """Scores the network `every` so many steps. The training ends with its best weights.

    It ends early after `patience` reviews in a row that gain no more than `least_gain`.
    """

    every: int
    score: Callable[[], float]
    patience: float = math.inf
    least_gain: float = 0.0


@dataclass(frozen=True)
class Run:
    """One training's label, seed and checkpoint, and where it reports.

    `resumed` is given the seconds spent before a restart, and `stepped` each step's loss.
    """

    label: str
    seed: int
    checkpoint: Checkpoint
    resumed: Callable[[float], None] = lambda seconds: None
    stepped: Callable[[float], None] = lambda loss: None


@dataclass
class _Standing:
    step: int = 0
    seconds: float = 0.0
    best_step: int = 0
    best_score: float = -math.inf
    best_weights: dict[str, Tensor] = field(default_factory=dict)


def train(
    network: nn.Module,
    batches: Sequence[Batch],
    losses: Callable[[Batch], Iterable[Tensor]],
    plan: Optimisation,
    run: Run,
    review: Review | None = None,
) -> None:
    """Make one update per batch, on the sum of its `losses`, resuming from any checkpoint.

    Each loss is differentiated before the next is asked for, so a batch may come in passes.
    """
    steps, checkpoint = len(batches), run.checkpoint
    optimiser, device = Optimiser(network, plan, steps), next(network.parameters()).device
    with checkpoint.lock:
        standing = _resume(network, optimiser, checkpoint)
        run.resumed(standing.seconds)
        first, saved_at = standing.step, time.monotonic()
        started = saved_at - standing.seconds
        for step in track(range(first, steps), run.label, steps - first):
            # A seed for each step, so that a resumed training has no generator to restore.
            seed_torch(device, run.seed, step)
            network.train()
            parts = []
            for loss in losses(batches[step]):
                torch.autograd.backward(loss)
                parts.append(loss.detach())
            optimiser.update(step)
            run.stepped(float(sum(parts)))
            standing.step, standing.seconds = step + 1, time.monotonic() - started
            if review and standing.step % review.every == 0:
                _review(network, review, standing)
                if standing.step - standing.best_step >= review.patience * review.every:
                    break
            if time.monotonic() - saved_at >= seconds_between_checkpoints(optimiser.bytes_needed):
                _save(network, optimiser.state(), standing, checkpoint)
                saved_at = time.monotonic()
        if standing.best_weights:
            network.load_state_dict(standing.best_weights)
        if not checkpoint.keep:
            checkpoint.discard()
        elif first < steps:
            _save(network, {}, _Standing(steps, standing.seconds), checkpoint)
    network.eval().zero_grad()


def shuffled_batches(rows: int, size: int, epochs: int, seed: int) -> list[list[int]]:
    """Every row once per epoch, in a new order each time."""
    generator = np.random.default_rng(seed)
    orders = (generator.permutation(rows) for _ in range(epochs))
    return [order[at : at + size].tolist() for order in orders for at in range(0, rows, size)]


def seed_torch(device: torch.device, *parts: object) -> None:
    """Seed the CPU's generator and the device's. `torch.manual_seed` would reset every GPU's."""
    seed = int(digest(*parts)[:15], 16)
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        with torch.cuda.device(device):
            torch.cuda.manual_seed(seed)
    elif device.type == "mps":
        torch.mps.manual_seed(seed)


def _review(network: nn.Module, review: Review, standing: _Standing) -> None:
    network.eval()
    with torch.no_grad():
        score = review.score()
    if score > standing.best_score + review.least_gain:
        standing.best_step, standing.best_score = standing.step, score
        standing.best_weights = {name: each.clone() for name, each in network.state_dict().items()}


def _save(
    network: nn.Module, moments: dict[str, Tensor], standing: _Standing, checkpoint: Checkpoint
) -> None:
    figures = [standing.step, standing.seconds, standing.best_step, standing.best_score]
    checkpoint.write(
        {
            "network": network.state_dict(),
            "optimiser": moments,
            "best": standing.best_weights,
            "standing": {"figures": torch.tensor(figures, dtype=torch.float64)},
        }
    )


def _resume(network: nn.Module, optimiser: Optimiser, checkpoint: Checkpoint) -> _Standing:
    if not (parts := checkpoint.read()):
        return _Standing()
    network.load_state_dict(parts["network"])
    optimiser.restore(parts.get("optimiser", {}))
    best = {name: each.clone() for name, each in parts.get("best", {}).items()}
    step, seconds, best_step, best_score = parts["standing"]["figures"].tolist()
    return _Standing(int(step), seconds, int(best_step), best_score, best)
