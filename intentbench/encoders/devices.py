"""Where torch runs, in which precision, and whether there is the memory for it."""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Literal

import psutil
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils import deterministic

from intentbench.core.errors import InputError, ModelError

Precision = Literal["auto", "float32", "bfloat16"]
CONTROL_GROUP = Path("/sys/fs/cgroup")


def choose_device(asked: str = "auto") -> torch.device:
    """CUDA, else Apple's MPS, else the CPU, unless one is asked for."""
    gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
    counts = {"cuda": gpus, "mps": int(torch.backends.mps.is_available())}
    usable = [*(kind for kind, count in counts.items() if count), "cpu"]
    numbered = [f"{kind}:{number}" for kind, count in counts.items() for number in range(count)]
    # To torch, the CPU is the same device under any number.
    if re.fullmatch("cpu:[0-9]+", asked):
        asked = "cpu"
    if asked not in ("auto", *usable, *numbered):
        choices = usable + [each for each in numbered if gpus > 1 and each.startswith("cuda")]
        raise InputError(f'There is no device "{asked}" here. Choose from: {", ".join(choices)}.')
    return torch.device(usable[0] if asked == "auto" else asked)


def choose_dtype(device: torch.device, asked: Precision = "auto") -> torch.dtype:
    """bfloat16 where the hardware has it, else float32. Emulating it is several times slower."""
    if asked == "auto":
        asked = "bfloat16" if _has_bfloat16(device) else "float32"
    return torch.bfloat16 if asked == "bfloat16" else torch.float32


def attention_for_any_shape() -> AbstractContextManager[object]:
    """Keep attention off cuDNN's kernel, which is very slow when batches differ in shape."""
    kernels = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
    return sdpa_kernel(kernels)


@contextmanager
def repeatably(device: torch.device) -> Iterator[None]:
    """Keep a GPU off the kernels that add in a varying order, so that a seed repeats exactly."""
    if device.type != "cuda" or torch.are_deterministic_algorithms_enabled():
        yield
        return
    fills = deterministic.fill_uninitialized_memory  # type: ignore[attr-defined]
    # Older releases refuse every product unless a variable was set before the process's first.
    torch.use_deterministic_algorithms(True, warn_only=torch.__version__ < "2.11")
    deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(False)
        deterministic.fill_uninitialized_memory = fills  # type: ignore[attr-defined]


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    if device.type != "cpu":
        return False
    if hasattr(torch.cpu, "get_capabilities"):
        return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    # Only the releases from before that function get here, and they no longer change.
    return torch.cpu._is_avx512_bf16_supported()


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
