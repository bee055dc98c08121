"""Keeps numpy's threads out of the way of other work."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy  # noqa: F401  (A library must be loaded to be found.)
from threadpoolctl import ThreadpoolController

# The limit is the whole process's. Threads that overlapped would restore each other's limit.
_limiting = threading.RLock()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For small matrix products that alternate with other work.

    After a product that it shared out, BLAS keeps its threads spinning for about 0.1 s. That takes
    the cores from whatever runs next.
    """
    with _limiting, _libraries().limit(limits=1):
        yield


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
