"""Reads credentials from the environment, and keeps them out of every message and log."""

import json
import logging
import os
import re
from functools import cache
from typing import Any
from urllib.parse import quote, quote_plus

from intentbench.core.errors import InputError

HIDDEN = "[hidden]"
# A shorter value is no real secret, and hiding it would garble messages.
SHORTEST_SECRET = 4
# The tokens that SDKs get in exchange for a key never pass through this module.
_ACCESS_TOKEN = re.compile(r"\beyJ[\w-]+\.[\w-]+\.[\w-]*|\bya29\.[\w.-]+")

_spellings: list[str] = []


def read_secret(variable: str, needed_by: str) -> str:
    if secret := optional_secret(variable):
        return secret
    raise InputError(f"{needed_by} needs the environment variable {variable}. Set it and rerun.")


def optional_secret(variable: str) -> str:
    secret = os.environ.get(variable, "").strip()
    if not (secret.isascii() and secret.isprintable()):
        raise InputError(
            f"The environment variable {variable} holds a line break or a character outside "
            "ASCII, so it cannot be sent. Set it again."
        )
    hide(secret)
    return secret


def hide(secret: str) -> None:
    """Register a secret, so that `redact` and the logs hide it, however it is escaped."""
    if len(secret) < SHORTEST_SECRET:
        return
    in_json = json.dumps(secret)[1:-1]
    escaped = {in_json, in_json.replace("/", r"\/"), repr(secret)[1:-1]}
    quoted = {quote(secret), quote(secret, safe=""), quote_plus(secret)}
    # Longest first, since one secret may hold another.
    _spellings[:] = sorted({*_spellings, secret, *escaped, *quoted}, key=len, reverse=True)
    _redact_logs()


def redact(text: str) -> str:
    for spelling in _spellings:
        text = text.replace(spelling, HIDDEN)
    return _ACCESS_TOKEN.sub(HIDDEN, text)


@cache
def _redact_logs() -> None:
    """Redact every log record, since urllib3 and the SDKs log URLs and headers when debugging."""
    make_record = logging.getLogRecordFactory()

    def make_redacted_record(*arguments: Any, **keywords: Any) -> logging.LogRecord:
        record = make_record(*arguments, **keywords)
        try:
            message = record.getMessage()
        except (TypeError, ValueError, KeyError):  # Its handler reports a malformed message.
            return record
        if (redacted := redact(message)) != message:
            record.msg, record.args = redacted, ()
        return record

    logging.setLogRecordFactory(make_redacted_record)
