"""Where torch runs, and in which precision."""

import re
from contextlib import AbstractContextManager
from typing import Literal

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from intentbench.core.errors import InputError

Precision = Literal["auto", "float32", "bfloat16"]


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


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    if device.type != "cpu":
        return False
    if hasattr(torch.cpu, "get_capabilities"):
        return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    # Only the releases from before that function get here, and they no longer change.
    return torch.cpu._is_avx512_bf16_supported()
