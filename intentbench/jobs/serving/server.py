"""The process of `intentbench serve`: its socket, its token, and how it starts and stops."""

import errno
import ipaddress
import os
import signal
import socket
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from fastapi import FastAPI

from intentbench.core.errors import DataWarning, InputError
from intentbench.models.services.credentials import optional_secret
from intentbench.support.progress import announce

TOKEN_VARIABLE = "INTENTBENCH_TOKEN"
# Past this many open connections, a request gets 503 rather than a place in an endless queue.
MOST_CONNECTIONS = 1000
# Less than the 30 seconds after which Kubernetes kills a process.
SECONDS_TO_FINISH = 25
# More than the minute for which proxies keep an idle connection, or they would race its closing.
SECONDS_KEPT_ALIVE = 75
HIGHEST_PORT = 65_535


def read_token() -> str:
    token = optional_secret(TOKEN_VARIABLE)
    # A secret that failed to reach the variable must not leave the server open.
    if not token and TOKEN_VARIABLE in os.environ:
        raise InputError(f"{TOKEN_VARIABLE} is set, but empty. Give it a token, or unset it.")
    return token


def listen(host: str, port: int) -> socket.socket:
    if not 0 <= port <= HIGHEST_PORT:
        raise InputError(f"The port is {port}. Give a number from 0 to {HIGHEST_PORT}.")
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        if isinstance(error, OSError) and error.errno == errno.EADDRINUSE:
            raise InputError(
                f"Port {port} on {host} is in use. Stop what is using it, or give another --port."
            ) from error
        raise InputError(
            f'Cannot listen on port {port} of "{host}" ({error}). Check --host and --port.'
        ) from error
    # Connections inherit this. Without it, a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run(app: FastAPI, listener: socket.socket, *, has_token: bool) -> None:
    host, port = listener.getsockname()[:2]
    if not has_token and not ipaddress.ip_address(host).is_loopback:
        warnings.warn(
            f"Anyone who can reach port {port} can ask the model. Set {TOKEN_VARIABLE} to "
            "require a token.",
            DataWarning,
            stacklevel=2,
        )
    config = uvicorn.Config(
        app,
        # h11 bounds the size of a request's headers.
        http="h11",
        ws="none",
        # The access log would show each URL, and so the token.
        access_log=False,
        log_level="warning",
        limit_concurrency=MOST_CONNECTIONS,
        timeout_keep_alive=SECONDS_KEPT_ALIVE,
        timeout_graceful_shutdown=SECONDS_TO_FINISH,
    )
    server = uvicorn.Server(config)
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    with _stopped_by_sigterm(server):
        announce(
            f"Listening on {url}\nPOST a message to /model/parse to get its intent; /docs "
            "describes the API. Ctrl-C stops the server."
        )
        server.run([listener])


@contextmanager
def _stopped_by_sigterm(server: uvicorn.Server) -> Iterator[None]:
    """Make SIGTERM a clean exit.

    Uvicorn re-raises it after stopping, which looks like a failure.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    earlier = signal.signal(signal.SIGTERM, lambda *_: setattr(server, "should_exit", True))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, earlier)
