"""Makes Ctrl-C take effect promptly, even in a native call, during which Python cannot see it."""

import multiprocessing
import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

INTERRUPTED = 130
MESSAGE = "Interrupted. Finished work is cached, so the same command will resume from there."
SECONDS_TO_BE_HEARD = 0.8
SECONDS_BEFORE_REPEATING = 0.02
SHOW_CURSOR = "\x1b[?25h"

# Ctrl-C prints the last of these. It is not a context variable, since another thread may print it.
_messages = [MESSAGE]


class _CtrlC(KeyboardInterrupt):
    """Once a plain KeyboardInterrupt has left an `exec`, `python -m` ignores the exit status."""


@contextmanager
def saying_on_interrupt(message: str) -> Iterator[None]:
    """Within the block, Ctrl-C prints `message`. It is for work that is not cached or resumed."""
    _messages.append(message)
    try:
        yield
    finally:
        _messages.pop()


@contextmanager
def prompt_interrupts() -> Iterator[None]:
    """End the process if Python does not handle Ctrl-C in time.

    Files are written atomically, so none is damaged. Once Ctrl-C is handled, clean-ups such as
    deleting a temporary bot may take their time. Inside pytest the process is never ended, since
    other people's fixtures still have to be torn down.
    """
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    heard = threading.Event()

    def hear(*_: object) -> None:
        if not heard.is_set():
            _say_so()
        heard.set()
        raise _CtrlC

    def press_again(lost: "sys.UnraisableHookArgs") -> None:
        """Repeat a Ctrl-C that Python discarded, as it does in a finaliser or a GC callback."""
        if lost.exc_type is _CtrlC:
            threading.Timer(SECONDS_BEFORE_REPEATING, signal.raise_signal, [signal.SIGINT]).start()
        else:
            earlier_hook(lost)

    signals, wakeup = socket.socketpair()
    wakeup.setblocking(False)
    patience = None if "pytest" in sys.modules else SECONDS_TO_BE_HEARD
    threading.Thread(target=_end_unless, args=(heard, signals, patience), daemon=True).start()
    earlier = signal.set_wakeup_fd(wakeup.fileno())
    earlier_hook, sys.unraisablehook = sys.unraisablehook, press_again
    signal.signal(signal.SIGINT, hear)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.unraisablehook = earlier_hook
        signal.set_wakeup_fd(earlier)
        wakeup.close()


@contextmanager
def interrupts_held() -> Iterator[None]:
    """Delay Ctrl-C until the block ends, and shield any process that is started in it."""
    if threading.current_thread() is not threading.main_thread() or os.name != "posix":
        yield
        return
    pressed = threading.Event()
    earlier = signal.signal(signal.SIGINT, lambda *_: pressed.set())
    # The first lock starts Python's resource tracker, which would otherwise start later and undo
    # the mask that children inherit.
    multiprocessing.get_context("spawn").Lock()
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        signal.signal(signal.SIGINT, earlier)
    if pressed.is_set():
        signal.raise_signal(signal.SIGINT)


def _end_unless(heard: threading.Event, signals: socket.socket, seconds: float | None) -> None:
    with signals:
        while number := signals.recv(1):
            if number[0] == signal.SIGINT and not heard.wait(seconds):
                _say_so()
                os._exit(INTERRUPTED)


def _say_so() -> None:
    os.write(2, f"{SHOW_CURSOR * os.isatty(2)}\n{_messages[-1]}\n".encode())
