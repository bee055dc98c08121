"""Connects to a Dask scheduler, or starts one on this machine."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import psutil
from distributed import Client, LocalCluster

from intentbench.core.errors import InputError, UnavailableError
from intentbench.support.hardware import usable_cores
from intentbench.support.interrupts import interrupts_held

LOCAL = "local"
SECONDS_TO_CONNECT = 10
LEAVE_CTRL_C_TO_THE_CLIENT = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)"


@contextmanager
def connect(address: str) -> Iterator[Client]:
    # Dask logs a traceback for a lost connection, which is reported here in words.
    for name in ("distributed", "distributed.client"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    with _local() if address.strip().casefold() == LOCAL else _remote(address.strip()) as client:
        yield client


def _remote(address: str) -> Client:
    try:
        return Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except OSError as error:
        raise UnavailableError(
            f"Cannot reach a Dask scheduler at {address} ({error.__cause__ or error}). Check the "
            "address that `dask scheduler` printed, and the certificates if it uses TLS."
        ) from error
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f'The cluster "{address}" cannot be used: {str(error).rstrip(".")}. Give "{LOCAL}", '
            "or a scheduler's address, such as tcp://HOST:8786."
        ) from error


@contextmanager
def _local() -> Iterator[Client]:
    with ExitStack() as stack:
        # Dask cannot close a cluster that has half started.
        with interrupts_held():
            cluster = stack.enter_context(_start_cluster())
            client = stack.enter_context(Client(cluster, set_as_default=False))
            stack.callback(_kill_workers, cluster)
        yield client


def _start_cluster() -> LocalCluster:
    """Start one worker for each core, listening on loopback only."""
    return LocalCluster(
        host="127.0.0.1",
        n_workers=usable_cores(),
        threads_per_worker=1,
        memory_limit=0,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        silence_logs=logging.CRITICAL,
        preload=LEAVE_CTRL_C_TO_THE_CLIENT,
    )


def _kill_workers(cluster: LocalCluster) -> None:
    """Kill the workers, since a polite shutdown would wait for their trainings to end."""
    for nanny in list(cluster.workers.values()):
        nanny.close_gracefully()
        if nanny.pid:
            with suppress(psutil.Error):
                psutil.Process(nanny.pid).kill()
