"""Reads how long a service asks us to wait. Each provider spells that in a way of its own."""

import json
import math
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

# A smaller number is a span of seconds, and a larger one is a moment since 1970.
EARLIEST_MOMENT = 1e9
# A moment past this one, in the year 5138, is in milliseconds or a still finer unit.
LATEST_MOMENT = 1e11

_SECONDS_IN = {"d": 86_400, "h": 3600, "m": 60, "s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
_PART_OF_DURATION = re.compile(r"(\d+(?:\.\d+)?)(ms|us|ns|[dhms])")
_RESET_HEADER = re.compile(r"rate-?limit.*-reset")
_RESET_IN_IETF_HEADER = re.compile(r"\b(?:r|remaining)=0\s*[;,]\s*(?:t|reset)=(\d+)")


def asked_pause(headers: Mapping[str, str], body: str, *, is_throttled: bool) -> float:
    """The seconds that a reply asks us to wait, or 0 if it gives none that can be read.

    Any reply may say when its quotas reset, so that counts only if the request was throttled.
    """
    said = {name.lower(): str(value) for name, value in {**_quoted(body), **headers}.items()}
    for name in ("retry-after-ms", "x-ms-retry-after-ms"):
        if pause := _seconds(said.get(name, "") + "ms"):
            return pause
    if pause := _seconds(said.get("retry-after", "")):
        return pause
    return max(map(_seconds, _resets(said)), default=0.0) if is_throttled else 0.0


def _quoted(body: str) -> dict[str, object]:
    """OpenRouter may give the headers of its rate limit inside the error."""
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        return {**json.loads(body)["error"]["metadata"]["headers"]}
    return {}


def _resets(headers: Mapping[str, str]) -> Iterator[str]:
    """The reset times of the quotas that are used up. One with room left is no reason to wait."""
    yield from _RESET_IN_IETF_HEADER.findall(headers.get("ratelimit", ""))
    for name, value in headers.items():
        if _RESET_HEADER.search(name):
            remaining = headers.get(name.removesuffix("-after").replace("reset", "remaining"), "0")
            if not _seconds(remaining):
                yield value


def _seconds(value: str) -> float:
    """The seconds to wait, from a duration such as `30` or `1m30s`, a Unix time or a date."""
    value = value.strip()
    with suppress(ValueError):
        return _seconds_from_number(float(value))
    if not _PART_OF_DURATION.sub("", value):
        parts = _PART_OF_DURATION.findall(value)
        return sum(float(number) * _SECONDS_IN[unit] for number, unit in parts)
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        with suppress(ValueError, OverflowError):
            moment = parse(value)
            return max(0.0, moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - time.time())
    return 0.0


def _seconds_from_number(number: float) -> float:
    if not math.isfinite(number):
        return 0.0
    if number < EARLIEST_MOMENT:
        return max(0.0, number)
    while number > LATEST_MOMENT:
        number /= 1000
    return max(0.0, number - time.time())
