"""Too little memory becomes a clear error, before the system kills the process."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import torch

from intentbench.core.errors import ModelError

CONTROL_GROUP = Path("/sys/fs/cgroup")


def require_memory(needed: int, device: torch.device, work: str) -> None:
    """Refuse `work` unless `device` has `needed` bytes free."""
    if needed > (free := free_bytes(device)):
        raise ModelError(
            f"Too little memory to {work}: it needs {needed / 1e9:.1f} GB more, and the "
            f"{device.type} has {free / 1e9:.1f} GB free. "
            "Close other programs, or choose a smaller model."
        )


def free_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + cached
    free = psutil.virtual_memory().available
    # A container sees its host's memory. With no limit of its own, the file says "max".
    with suppress(OSError, ValueError):
        limit = int((CONTROL_GROUP / "memory.max").read_text())
        free = min(free, max(0, limit - psutil.Process().memory_info().rss))
    return free


@contextmanager
def as_memory_error() -> Iterator[None]:
    """Turn a failed allocation, which torch reports differently on each device, into Python's."""
    try:
        yield
    except RuntimeError as error:
        signs = ("out of memory", "allocate memory", "not enough memory")
        if any(sign in str(error) for sign in signs):
            raise MemoryError from error
        raise
