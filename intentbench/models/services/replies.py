"""Keeps a service's replies as they arrive, so that a rerun sends only what is missing."""

import json
import math
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from pydantic import Field, ValidationError

from intentbench.errors import InputError
from intentbench.support.digest import digest
from intentbench.support.documents import Record
from intentbench.support.files import cache_folder, write_text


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
    """One bot's replies, a line of JSON for each.

    `lasting` replies are good for as long as `key` is. Others only let an unfinished run go on:
    once it has finished, the bot is asked afresh, since it may no longer be the same bot.
    """

    def __init__(self, key: str, *, lasting: bool, oldest_seconds: float = math.inf) -> None:
        self._replies = cache_folder("replies") / f"{key}.v1.jsonl"
        # The texts that were being asked when a run stopped. A run of several folds has more.
        self._unfinished = self._replies.with_suffix(".unfinished.json")
        self._lasting = lasting
        self._oldest_seconds = oldest_seconds

    def begin(self, texts: Collection[str]) -> dict[str, TimedReply]:
        """The replies that need not be asked for again."""
        kept = {each.text: each for each in self._read() if self._is_recent(each.received)}
        starts_afresh = not self._lasting and not self._has_recent_unfinished_run()
        if starts_afresh:
            for text in texts:
                kept.pop(text, None)
        # Rewriting also drops a line that a crash cut short.
        write_text(self._replies, "".join(map(_line, kept.values())))
        if starts_afresh:
            write_text(self._unfinished, json.dumps(list(texts)))
        return {text: kept[text] for text in texts if text in kept}

    def add(self, reply: TimedReply) -> None:
        try:
            with self._replies.open("a", encoding="utf-8", newline="") as file:
                file.write(_line(reply))
        except OSError as error:
            raise InputError(
                f"{self._replies}: cannot keep a reply ({error.strerror}). Free some disk space."
            ) from error

    def finish(self, texts: Collection[str]) -> None:
        """Once the texts on which a run stopped are answered, that run is over."""
        with suppress(ValueError, TypeError):
            if set(json.loads(_content(self._unfinished))).isdisjoint(texts):
                return
        self._unfinished.unlink(missing_ok=True)

    def discard(self) -> None:
        self._replies.unlink(missing_ok=True)

    def _read(self) -> Iterator[TimedReply]:
        """A damaged reply is passed over, so it is asked for again."""
        for line in _content(self._replies).splitlines():
            with suppress(ValidationError):
                if _line(reply := TimedReply.model_validate_json(line)).encode() == line + b"\n":
                    yield reply

    def _has_recent_unfinished_run(self) -> bool:
        with suppress(OSError):
            return self._is_recent(self._unfinished.stat().st_mtime)
        return False

    def _is_recent(self, moment: float) -> bool:
        return time.time() - moment < self._oldest_seconds


def _line(reply: TimedReply) -> str:
    content = reply.model_dump(mode="json")
    return json.dumps(content | {"checksum": digest(content)[:16]}) + "\n"


def _content(path: Path) -> bytes:
    with suppress(OSError):
        return path.read_bytes()
    return b""
