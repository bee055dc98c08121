"""Reads a log's times as days. One spelling must serve the whole column."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import partial

from intentbench.data.formats.problems import quoted, warn, warn_at
from intentbench.data.logs.message import Logged

_TIME_OF_DAY = re.compile(r"[T\s,]\s*\d{1,2}:\d\d.*|\s\d{1,2}\.\d\d\.\d\d$", re.DOTALL)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*", re.IGNORECASE)
# A number, or the start of a month's name.
_PART = re.compile(r"\d+|(?<![a-z])[a-z]{3}", re.IGNORECASE)
_ORDERS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y")
_ORDERS_WITH_A_MONTH_NAME = ("%d %b %Y", "%b %d %Y", "%d %b %y", "%Y %b %d")
# Both ranges run from about 1995 to 2100, so no number is in two of them.
_SPREADSHEET_DAYS = (35_000, 73_000)
_UNIX_SECONDS = (8e8, 4e9)


def read_days(logged: Sequence[Logged], file: str) -> list[date | None]:
    """The day of each message. Dates that cannot be read for sure are left out, with a warning."""
    written = [_TIME_OF_DAY.sub("", each.time[:100]).strip() for each in logged]
    distinct = set(written) - {""}
    numbers = {text: day for text in distinct if (day := _from_number(text))}
    readings = [
        _reading(distinct - numbers.keys(), partial(_from_words, order))
        for order in (*_ORDERS, *_ORDERS_WITH_A_MONTH_NAME)
    ]
    best = max(readings, key=len)
    rivals = [reading for reading in readings if reading.keys() == best.keys()]
    for each, text in zip(logged, written, strict=True):
        if text in best and any(rival[text] != best[text] for rival in rivals):
            warn(
                f"{file}:{each.line}: {quoted(text)} could be day first or month first, and no "
                "other date settles it, so the dates are not used. Write them as 2024-12-31."
            )
            return [None] * len(logged)
    # A spreadsheet may leave some dates as they were exported, with the year first.
    days = readings[0] | best | numbers
    unread = [each for each, text in zip(logged, written, strict=True) if text and text not in days]
    if unread:
        problem = f"cannot read the date {quoted(unread[0].time)}. Write it as 2024-12-31."
        warn_at(file, [each.line for each in unread], problem)
    return [days.get(text) for text in written]


def _reading(texts: set[str], read: Callable[[str], date]) -> dict[str, date]:
    days = {}
    for text in texts:
        with suppress(ValueError):
            days[text] = read(text)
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
