"""Makes Ctrl-C prompt. Python hears it only between calls, and a native call may take minutes."""

import os
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

INTERRUPTED = 130
MESSAGE = "Interrupted. What was finished is kept, and the same command goes on from there."
SECONDS_TO_BE_HEARD = 0.8
SHOW_CURSOR = "\x1b[?25h"


@contextmanager
def prompt_interrupts() -> Iterator[None]:
    """End the process if Ctrl-C goes unheard. Files are written whole, so none is damaged.

    Once it is heard, clean-ups such as deleting a temporary bot may take their time.
    """
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    heard = threading.Event()

    def hear(*_: object) -> None:
        heard.set()
        _say_so()
        raise KeyboardInterrupt

    signals, wakeup = socket.socketpair()
    wakeup.setblocking(False)
    threading.Thread(target=_end_unless, args=(heard, signals), daemon=True).start()
    earlier = signal.set_wakeup_fd(wakeup.fileno())
    signal.signal(signal.SIGINT, hear)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.set_wakeup_fd(earlier)
        wakeup.close()


def _end_unless(heard: threading.Event, signals: socket.socket) -> None:
    with signals:
        while number := signals.recv(1):
            if number[0] == signal.SIGINT and not heard.wait(SECONDS_TO_BE_HEARD):
                _say_so()
                os._exit(INTERRUPTED)


def _say_so() -> None:
    os.write(2, f"{SHOW_CURSOR * os.isatty(2)}\n{MESSAGE}\n".encode())
