"""Tracks a scheduler's workers, which may join and leave at any time."""

import math
import time
from contextlib import suppress
from typing import Any

from distributed import Client

from intentbench.core.errors import UnavailableError
from intentbench.support.progress import announce

# The Dask resource that a worker with a GPU declares.
GPU = "GPU"
SECONDS_BETWEEN_COUNTS = 1.0
# A restarted worker is back within seconds, but a batch system's queue may take many minutes.
SECONDS_BEFORE_SAYING_SO = 5
MINUTES_TO_WAIT_FOR_A_WORKER = 60


class Workforce:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._address = client.scheduler_info()["address"]
        self._counted_at = -math.inf
        self._counted: list[dict[str, Any]] = []
        self._staffed_at = time.monotonic()
        self._has_said_so = False

    @property
    def size(self) -> int:
        return len(self._workers())

    @property
    def has_gpu(self) -> bool:
        return any(worker["resources"].get(GPU, 0) >= 1 for worker in self._workers())

    def require_any(self) -> None:
        """Raise if there has been no worker for too long. Call it repeatedly while waiting."""
        if self.size:
            self._staffed_at, self._has_said_so = time.monotonic(), False
        waited = time.monotonic() - self._staffed_at
        remedy = f"Start one with: dask worker {self._address} --nthreads 1"
        if waited > 60 * MINUTES_TO_WAIT_FOR_A_WORKER:
            raise UnavailableError(f"No worker has joined the cluster. {remedy}")
        if waited > SECONDS_BEFORE_SAYING_SO and not self._has_said_so:
            self._has_said_so = True
            announce(f"Waiting up to {MINUTES_TO_WAIT_FOR_A_WORKER} minutes for a worker. {remedy}")

    def _workers(self) -> list[dict[str, Any]]:
        if time.monotonic() - self._counted_at > SECONDS_BETWEEN_COUNTS:
            with suppress(OSError):
                if self._client.status == "running":
                    workers = self._client.scheduler_info(n_workers=-1)["workers"]
                    self._counted, self._counted_at = list(workers.values()), time.monotonic()
                    return self._counted
            raise UnavailableError(
                f"Lost the Dask scheduler at {self._address}. What was finished is kept, "
                "so start it again and repeat the command."
            )
        return self._counted
