"""A training's state in the cache, under a digest of all that decides the training."""

import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import torch
from filelock import FileLock
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from intentbench.support.cache import cache_folder, may_reuse
from intentbench.support.replacing import replacing

Parts = Mapping[str, Mapping[str, Tensor]]

LEAST_SECONDS_BETWEEN = 30.0
# A large state is written less often, so that a slow disk still takes a small share of the time.
BYTES_PER_SECOND_OF_TRAINING = 10e6
BYTES_KEPT = 8e9
CHECKSUM = "checksum"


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
    return max(LEAST_SECONDS_BETWEEN, state_bytes / BYTES_PER_SECOND_OF_TRAINING)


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
