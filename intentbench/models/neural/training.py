"""The training loop that every model shares, with its optimiser and its checkpoints."""

import math
import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeVar

import numpy as np
import torch
from filelock import FileLock
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from intentbench.core.errors import ModelError
from intentbench.encoders.devices import require_memory
from intentbench.models.neural.layers import lower_precision
from intentbench.support.cache import cache_folder, keep_until_done, may_reuse
from intentbench.support.digest import digest
from intentbench.support.progress import track
from intentbench.support.replacing import replacing

Algorithm = Literal["adamw", "sgd"]
Parts = Mapping[str, Mapping[str, Tensor]]
Batch = TypeVar("Batch")

BETAS = (0.9, 0.999)
LEAST_SECONDS_BETWEEN_CHECKPOINTS = 30.0
# A large state is written less often, so that a slow disk still takes a small share of the time.
BYTES_PER_SECOND_OF_TRAINING = 10e6
# Beyond this, the oldest checkpoints are removed.
BYTES_KEPT = 8e9
CHECKSUM = "checksum"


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


class Checkpoint:
    """The file from which one training resumes.

    With `keep`, the finished weights stay, for another run that needs the same training.
    """

    def __init__(self, key: str, *, keep: bool = False) -> None:
        self.keep = keep
        self.path = cache_folder("checkpoints") / f"{key[:32]}.safetensors"
        self.lock = FileLock(cache_folder("locks") / f"checkpoint-{key[:32]}.lock")

    def read(self) -> dict[str, dict[str, Tensor]]:
        """The saved tensors; none if the file is absent or damaged, so training starts again."""
        # A kill in mid-write leaves its scratch file behind.
        for scratch in self.path.parent.glob(f".*.{self.path.name}"):
            scratch.unlink()
        if not may_reuse():
            return {}
        parts: dict[str, dict[str, Tensor]] = {}
        with suppress(OSError, SafetensorError):
            tensors = load_file(self.path)
            if not tensors.pop(CHECKSUM, torch.tensor(-1)).equal(_checksum(tensors)):
                return {}
            for key, tensor in tensors.items():
                part, name = key.split("/")
                parts.setdefault(part, {})[name] = tensor
            self.path.touch()
        return parts

    def write(self, parts: Parts) -> None:
        flat = {f"{part}/{name}": each for part in parts for name, each in parts[part].items()}
        write_tensors(flat | {CHECKSUM: _checksum(flat)}, self.path)
        self._drop_the_oldest()

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)

    def _drop_the_oldest(self) -> None:
        # Another process may be doing the same.
        with suppress(FileNotFoundError):
            files = sorted(self.path.parent.glob("[!.]*"), key=lambda file: -file.stat().st_mtime)
            total = 0
            for file in files:
                total += file.stat().st_size
                if total > BYTES_KEPT and file != self.path:
                    file.unlink()


def seconds_between_checkpoints(state_bytes: int) -> float:
    return max(LEAST_SECONDS_BETWEEN_CHECKPOINTS, state_bytes / BYTES_PER_SECOND_OF_TRAINING)


def _checksum(tensors: Mapping[str, Tensor]) -> Tensor:
    crc = 0
    for name, tensor in sorted(tensors.items()):
        crc = zlib.crc32(f"{name} {tensor.dtype} {tensor.shape}".encode(), crc)
        crc = zlib.crc32(tensor.detach().cpu().flatten().view(torch.uint8).numpy().data, crc)
    return torch.tensor(crc)


def write_tensors(tensors: Mapping[str, Tensor], path: Path) -> None:
    """Write a safetensors file, either whole or not at all."""
    with replacing(path) as scratch:
        try:
            save_file({name: each.cpu().contiguous() for name, each in tensors.items()}, scratch)
        except SafetensorError as error:
            raise OSError(error) from error


@dataclass(frozen=True)
class EarlyStopping:
    """Scores the network `every` so many steps. The training ends with its best weights.

    It ends early after `patience` scores in a row that gain no more than `least_gain`.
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
class _Progress:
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
    stopping: EarlyStopping | None = None,
) -> None:
    """Make one update per batch, on the sum of its `losses`, resuming from any checkpoint.

    Each loss is differentiated before the next is asked for, so a batch may come in passes.
    """
    steps, checkpoint = len(batches), run.checkpoint
    optimiser, device = Optimiser(network, plan, steps), next(network.parameters()).device
    with checkpoint.lock:
        progress = _resume(network, optimiser, checkpoint)
        run.resumed(progress.seconds)
        first, saved_at = progress.step, time.monotonic()
        started = saved_at - progress.seconds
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
            progress.step, progress.seconds = step + 1, time.monotonic() - started
            if stopping and progress.step % stopping.every == 0:
                _keep_if_best(network, stopping, progress)
                if progress.step - progress.best_step >= stopping.patience * stopping.every:
                    break
            if time.monotonic() - saved_at >= seconds_between_checkpoints(optimiser.bytes_needed):
                _save(network, optimiser.state(), progress, checkpoint)
                saved_at = time.monotonic()
        if progress.best_weights:
            network.load_state_dict(progress.best_weights)
        # Scoring can take as long as training, so the weights outlast it unless they came quickly.
        is_costly = progress.seconds >= seconds_between_checkpoints(0)
        if not (checkpoint.keep or (is_costly and keep_until_done(checkpoint.path))):
            checkpoint.discard()
        elif first < steps:
            _save(network, {}, _Progress(steps, progress.seconds), checkpoint)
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


def _keep_if_best(network: nn.Module, stopping: EarlyStopping, progress: _Progress) -> None:
    network.eval()
    with torch.no_grad():
        score = stopping.score()
    if score > progress.best_score + stopping.least_gain:
        progress.best_step, progress.best_score = progress.step, score
        progress.best_weights = {name: each.clone() for name, each in network.state_dict().items()}


def _save(
    network: nn.Module, moments: dict[str, Tensor], progress: _Progress, checkpoint: Checkpoint
) -> None:
    figures = [progress.step, progress.seconds, progress.best_step, progress.best_score]
    checkpoint.write(
        {
            "network": network.state_dict(),
            "optimiser": moments,
            "best": progress.best_weights,
            "progress": {"figures": torch.tensor(figures, dtype=torch.float64)},
        }
    )


def _resume(network: nn.Module, optimiser: Optimiser, checkpoint: Checkpoint) -> _Progress:
    if not (parts := checkpoint.read()):
        return _Progress()
    network.load_state_dict(parts["network"])
    optimiser.restore(parts.get("optimiser", {}))
    best = {name: each.clone() for name, each in parts.get("best", {}).items()}
    step, seconds, best_step, best_score = parts["progress"]["figures"].tolist()
    return _Progress(int(step), seconds, int(best_step), best_score, best)
