"""What this machine offers."""

import os

import psutil


def usable_cores() -> int:
    """The physical cores that this process may use, capped by `OMP_NUM_THREADS`."""
    logical = os.cpu_count() or 1
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else logical
    # Two hardware threads of a lone core still beat one.
    cores = min(allowed, max(2, psutil.cpu_count(logical=False) or logical))
    cap = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(cores, int(cap))) if cap.isdecimal() else cores
