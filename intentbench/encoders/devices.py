"""Where torch runs, and in which precision."""

from typing import Literal

import torch

from intentbench.core.errors import InputError

Precision = Literal["auto", "float32", "bfloat16"]


def choose_device(asked: str = "auto") -> torch.device:
    """CUDA, else Apple's MPS, else the CPU, unless one is asked for."""
    present = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    usable = [kind for kind, there in present.items() if there]
    if asked != "auto" and asked.partition(":")[0] not in usable:
        raise InputError(f'There is no device "{asked}" here. Choose from: {", ".join(usable)}.')
    return torch.device(usable[0] if asked == "auto" else asked)


def choose_dtype(device: torch.device, asked: Precision = "auto") -> torch.dtype:
    """bfloat16 where the hardware has it, else float32. Emulating it is several times slower."""
    if asked == "auto":
        asked = "bfloat16" if _has_bfloat16(device) else "float32"
    return torch.bfloat16 if asked == "bfloat16" else torch.float32


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    if device.type != "cpu":
        return False
    if hasattr(torch.cpu, "get_capabilities"):
        return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    # Only the releases from before that function get here, and they no longer change.
    return torch.cpu._is_avx512_bf16_supported()
