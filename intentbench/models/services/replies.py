"""Keeps a service's replies as they arrive, so that a rerun sends only what is missing."""

import json
import math
import os
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock
from pydantic import Field, ValidationError

from intentbench.core.errors import InputError
from intentbench.support.cache import cache_folder, may_reuse
from intentbench.support.digest import digest
from intentbench.support.documents import Record
from intentbench.support.replacing import write_text


class Reply(Record):
    """What a service said about one text. `intent` is `None` for no match."""

    intent: str | None = None
    confidence: float = Field(default=0.0, ge=0, le=1.0001)
    prompt_tokens: int = 0
    completion_tokens: int = 0


class TimedReply(Record):
    text: str
    reply: Reply
    seconds: float
    received: float = Field(default_factory=time.time)


class ReplyStore:
    """A file of one bot's replies, with a line of JSON for each.

    `lasting` replies are reused for as long as `key` is the same. Others serve only to resume an
    unfinished run: after that the bot is asked afresh, since it may have changed. Several runs may
    use the file at once, so each change to it is made under a lock.
    """

    def __init__(self, key: str, *, lasting: bool, oldest_seconds: float = math.inf) -> None:
        self._replies = cache_folder("replies") / f"{key}.v1.jsonl"
        # The texts that were being asked when a run stopped. A run of several folds has more.
        self._unfinished = self._replies.with_suffix(".unfinished.json")
        self._lock = FileLock(cache_folder("locks") / f"replies-{key[:32]}.lock")
        self._lasting = lasting
        self._oldest_seconds = oldest_seconds

    def begin(self, texts: Collection[str]) -> dict[str, TimedReply]:
        """Start a run on `texts`, and return the stored replies that it may reuse."""
        with self._changing():
            kept = {each.text: each for each in self._read()}
            if not self._lasting and not self._has_recent_unfinished_run():
                for text in texts:
                    kept.pop(text, None)
                write_text(self._replies, "".join(map(_line, kept.values())))
                write_text(self._unfinished, json.dumps(list(texts)))
        found = (kept[text] for text in texts if text in kept and may_reuse())
        return {each.text: each for each in found if self._is_recent(each.received)}

    def add(self, reply: TimedReply) -> None:
        with self._changing(), self._replies.open("a+b") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - 1))
            # A line that a crash cut short must not take this one with it.
            opening = b"" if file.read() in {b"", b"\n"} else b"\n"
            file.write(opening + _line(reply).encode())

    def finish(self, texts: Collection[str]) -> None:
        """Mark the unfinished run as over, if `texts` include those on which it stopped."""
        with self._changing():
            with suppress(ValueError, TypeError):
                if set(json.loads(_content(self._unfinished))).isdisjoint(texts):
                    return
            self._unfinished.unlink(missing_ok=True)

    def discard(self) -> None:
        with self._changing():
            self._replies.unlink(missing_ok=True)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except OSError as error:
            raise InputError(
                f"{self._replies}: cannot keep replies ({error.strerror}). Check its permissions "
                "and the free disk space."
            ) from error

    def _read(self) -> Iterator[TimedReply]:
        """The stored replies. A damaged one is skipped, and so is asked for again."""
        for line in _content(self._replies).splitlines():
            with suppress(ValidationError):
                if _line(reply := TimedReply.model_validate_json(line)).encode() == line + b"\n":
                    yield reply

    def _has_recent_unfinished_run(self) -> bool:
        with suppress(OSError):
            return self._is_recent(self._unfinished.stat().st_mtime)
        return False

    def _is_recent(self, moment: float) -> bool:
        # A clock that was set back must not make an old answer new.
        return abs(time.time() - moment) < self._oldest_seconds


def _line(reply: TimedReply) -> str:
    content = reply.model_dump(mode="json")
    return json.dumps(content | {"checksum": digest(content)[:16]}) + "\n"


def _content(path: Path) -> bytes:
    with suppress(OSError):
        return path.read_bytes()
    return b""
