"""How many cores this machine offers, and how to keep numpy's threads from taking them."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

import psutil
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

# The limit is the whole process's. Threads that overlapped would restore each other's limit.
_limiting = threading.RLock()
_WORKER = "on-each-core"


def usable_cores() -> int:
    """The physical cores that this process may use, capped by `OMP_NUM_THREADS`."""
    logical = os.cpu_count() or 1
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else logical
    # Two hardware threads of a lone core still beat one.
    cores = min(allowed, max(2, psutil.cpu_count(logical=False) or logical))
    cap = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(cores, int(cap))) if cap.isdecimal() else cores


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For matrix products that alternate with other work.

    After a product that it shared out, BLAS keeps its threads spinning for about 0.1 s. That takes
    the cores from whatever runs next, even from scipy, which has a BLAS of its own.
    """
    with _limiting, _libraries().limit(limits=1):
        yield


def on_each_core(work: Callable[[Item], Outcome], items: Sequence[Item]) -> Iterator[Outcome]:
    """Like `map`, for work in numpy. A core for each item beats sharing each matrix product.

    Work that is already on a core of its own stays there.
    """
    if len(items) < 2 or threading.current_thread().name.startswith(_WORKER):
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(usable_cores(), _WORKER)
    with one_blas_thread():
        try:
            yield from pool.map(work, items)
        finally:
            pool.shutdown(cancel_futures=True)


@cache
def _libraries() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (A library must be loaded to be found.)

    return ThreadpoolController().select(user_api="blas")
