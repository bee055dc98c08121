"""A service's address and credentials. No default points beyond this machine.

Credentials come from the environment, and are kept out of every message and log.
"""

import json
import logging
import os
import re
from dataclasses import dataclass
from functools import cache
from typing import Any
from urllib.parse import quote, quote_plus, urlsplit

from intentbench.core.errors import InputError

HIDDEN = "[hidden]"
# A shorter value is no real secret, and hiding it would garble messages.
SHORTEST_SECRET = 4
# The tokens that SDKs get in exchange for a key never pass through this module.
_ACCESS_TOKEN = re.compile(r"\beyJ[\w-]+\.[\w-]+\.[\w-]*|\bya29\.[\w.-]+")

_spellings: list[str] = []


@dataclass(frozen=True)
class Address:
    """An address that comes from a setting, else from `variable`, else from `default`."""

    variable: str
    default: str = ""
    example: str = ""
    setting: str = "url"
    # A pattern for a query string that is known to hold no secret.
    harmless_query: str = ""

    def resolve(self, given: str, service: str) -> str:
        url = (given or os.environ.get(self.variable) or self.default).strip()
        if not url:
            raise InputError(
                f'{service} needs the setting "{self.setting}" or the environment variable '
                f"{self.variable}. Give an address such as {self.example}"
            )
        place = f'{service}, setting "{self.setting}"' if given else self.variable
        bare, _, query = url.partition("?")
        check_url(bare if re.fullmatch(self.harmless_query, query) else url, place)
        return bare.rstrip("/") + (f"?{query}" if query else "")


def check_url(url: str, place: str) -> None:
    """Raise unless `url` is a bare HTTP address. Errors never quote it, as it may hold a secret."""
    try:
        parts = urlsplit(url)
        is_whole = parts.scheme in {"http", "https"} and parts.hostname and parts.port != 0
    except ValueError:
        is_whole = False
    if not is_whole:
        raise InputError(f"{place}: is not a web address. Write it as https://HOST/PATH.")
    if "@" in parts.netloc or parts.query:
        raise InputError(
            f"{place}: holds a password or a query string. Give the bare address, and put "
            "credentials in the environment."
        )


def host_of(url: str) -> str:
    return urlsplit(url).netloc


def is_loopback(url: str) -> bool:
    return urlsplit(url).hostname in {"127.0.0.1", "::1", "localhost"}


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
