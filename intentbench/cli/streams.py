"""Keeps standard output and error working with a limited encoding or a closed pipe."""

import errno
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from intentbench.core.errors import InputError

# Windows reports a closed pipe as an invalid argument.
_PIPE_CLOSED = (errno.EPIPE, errno.EINVAL)


@contextmanager
def tolerant_streams() -> Iterator[None]:
    """Escape characters that the encoding lacks, and keep the exit status if a pipe closes."""
    earlier = sys.stdout, sys.stderr
    for stream in earlier:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    sys.stdout, sys.stderr = (stream and _Tolerant(stream) for stream in earlier)
    try:
        yield
    finally:
        sys.stdout, sys.stderr = earlier


def reader_has_left() -> bool:
    """Whether the pipe on standard output was closed, so that a stream of answers can stop."""
    return isinstance(sys.stdout, _Tolerant) and sys.stdout.is_abandoned


class _Tolerant:
    """A stream that discards its output once the reader closes the pipe, as `head` does."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._failure: OSError | None = None
        self.is_abandoned = False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
        except OSError as error:
            self._give_up(error)
        return len(text)

    def flush(self) -> None:
        try:
            self._stream.flush()
        except OSError as error:
            self._give_up(error)
        if self._failure:
            raise InputError(
                f"The output cannot be written ({self._failure.strerror}). Send it elsewhere."
            )

    def _give_up(self, error: OSError) -> None:
        self.is_abandoned = True
        # Python flushes again as it exits, and that must find somewhere to write.
        nowhere = os.open(os.devnull, os.O_WRONLY)
        os.dup2(nowhere, self._stream.fileno())
        os.close(nowhere)
        if error.errno not in _PIPE_CLOSED:
            self._failure = error
