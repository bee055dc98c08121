"""Parses a log's timestamps into days. The whole column must be day first, or month first."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from itertools import product

from intentbench.core.errors import quoted, warn, warn_at
from intentbench.data.logs.message import Logged

_TIME_OF_DAY = re.compile(r"[T\s,]\s*\d{1,2}:\d\d.*|\s\d{1,2}\.\d\d\.\d\d$", re.DOTALL)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*", re.IGNORECASE)
# A number, or the start of a month's name.
_PART = re.compile(r"\d+|(?<![a-z])[a-z]{3}", re.IGNORECASE)
_PLAIN_ORDERS = ("%Y %m %d", "%d %b %Y", "%b %d %Y", "%d %b %y", "%b %d %y", "%Y %b %d")
_DAY_FIRST = ("%d %m %Y", "%d %m %y")
_MONTH_FIRST = ("%m %d %Y", "%m %d %y")
# Both ranges run from about 1995 to 2100, so no number is in two of them.
_SPREADSHEET_DAYS = (35_000, 73_000)
_UNIX_SECONDS = (8e8, 4e9)


def read_days(logged: Sequence[Logged], file: str) -> list[date | None]:
    """The day of each message. Dates that cannot be read for sure are left out, with a warning."""
    written = [_TIME_OF_DAY.sub("", each.time[:100]).strip() for each in logged]
    distinct = set(written) - {""}
    numbers = {text: day for text in distinct if (day := _from_number(text))}
    plain = numbers | _reading(distinct - numbers.keys(), _PLAIN_ORDERS)
    readings = [_reading(distinct - plain.keys(), orders) for orders in (_DAY_FIRST, _MONTH_FIRST)]
    best = max(readings, key=len)
    rivals = [reading for reading in readings if reading.keys() == best.keys()]
    for each, text in zip(logged, written, strict=True):
        if text in best and any(rival[text] != best[text] for rival in rivals):
            warn(
                f"{file}:{each.line}: {quoted(text)} could be day first or month first, and no "
                "other date settles it, so the dates are not used. Write them as 2024-12-31."
            )
            return [None] * len(logged)
    days = plain | best
    unread = [each for each, text in zip(logged, written, strict=True) if text and text not in days]
    if unread:
        problem = f"cannot read the date {quoted(unread[0].time)}. Write it as 2024-12-31."
        warn_at(file, [each.line for each in unread], problem)
    return [days.get(text) for text in written]


def _reading(texts: set[str], orders: Sequence[str]) -> dict[str, date]:
    days = {}
    for text, order in product(texts, orders):
        with suppress(ValueError):
            if text not in days:
                days[text] = _from_words(order, text)
    return days


def _from_words(order: str, text: str) -> date:
    if order.startswith("%m") and "." in text:
        raise ValueError("dates with full stops never begin with the month")
    return datetime.strptime(" ".join(_PART.findall(_WEEKDAY.sub("", text))), order).date()


def _from_number(text: str) -> date | None:
    """A date written as 20241231, as a spreadsheet's day number, or as Unix time in any unit."""
    with suppress(ValueError):
        if len(text) == 8 and text.isdecimal():
            return date.fromisoformat(text)
        number = float(text.replace(",", "."))
        if _SPREADSHEET_DAYS[0] <= number <= _SPREADSHEET_DAYS[1]:
            return date(1899, 12, 30) + timedelta(days=int(number))
        for unit in (1, 1e3, 1e6, 1e9):
            if _UNIX_SECONDS[0] <= number / unit <= _UNIX_SECONDS[1]:
                return datetime.fromtimestamp(number / unit, UTC).date()
    return None
