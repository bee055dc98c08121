"""Reads the day on which each message of a log was sent, however the log writes it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from itertools import product
from typing import NamedTuple

from intentbench.core.errors import InputError, quoted, warn, warn_at
from intentbench.data.formats.tables import headers
from intentbench.data.formats.tables.headers import Role

TIME = Role(
    "date",
    "date day datum fecha dato päivä tarih дата 日期 日付 날짜",
    """timestamp datetime created created_at create_time sent sent_at received received_at
    logged_at request_time request_timestamp message_date date_sent ts zeitstempel 日時""",
    "time when zeit 时间",
)

_TIME_OF_DAY = re.compile(r"[T\s,]\s*\d{1,2}:\d\d.*|\s\d{1,2}\.\d\d\.\d\d$", re.DOTALL)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*", re.IGNORECASE)
# A number, or the start of a month's name.
_PART = re.compile(r"\d+|(?<![a-z])[a-z]{3}", re.IGNORECASE)
_PLAIN_ORDERS = ("%Y %m %d", "%d %b %Y", "%b %d %Y", "%d %b %y", "%b %d %y", "%Y %b %d")
_DAY_FIRST = ("%d %m %Y", "%d %m %y")
_MONTH_FIRST = ("%m %d %Y", "%m %d %y")
_YEAR_FIRST = ("%y %m %d",)
_DATE = re.compile(r"\d{1,4}[-/.]\w{1,3}[-/.]\d{1,4}")
# Both ranges run from about 1995 to 2100, so no number is in two of them.
_SPREADSHEET_DAYS = (35_000, 73_000)
_UNIX_SECONDS = (8e8, 4e9)


class Logged(NamedTuple):
    """A message as its file has it, before the text is cleaned and the time is read."""

    text: str
    line: int
    time: str = ""


def read_days(logged: Sequence[Logged], file: str) -> list[date | None]:
    """The day of each message. Dates that cannot be read for sure are left out, with a warning."""
    written = [_TIME_OF_DAY.sub("", each.time[:100]).strip() for each in logged]
    distinct = set(written) - {""}
    numbers = {text: day for text in distinct if (day := _from_number(text))}
    plain = numbers | _reading(distinct - numbers.keys(), _PLAIN_ORDERS)
    readings = [_reading(distinct - plain.keys(), orders) for orders in (_DAY_FIRST, _MONTH_FIRST)]
    best = max(readings, key=len)
    year_first = _reading(set(best), _YEAR_FIRST)
    # Few people write 25/03/24 year first, so there it takes dates that then lie closer together.
    if any("-" in text for text in best) or _span(year_first) < _span(best):
        readings.append(year_first)
    rivals = [reading for reading in readings if reading.keys() == best.keys()]
    for each, text in zip(logged, written, strict=True):
        if text in best and any(rival[text] != best[text] for rival in rivals):
            warn(
                f"{file}:{each.line}: {quoted(text)} could be day first, month first or year "
                "first. No other date settles it, so the dates are not used. Write them as "
                "2024-12-31."
            )
            return [None] * len(logged)
    days = plain | best
    unread = [each for each, text in zip(logged, written, strict=True) if text and text not in days]
    if unread:
        problem = f"cannot read the date {quoted(unread[0].time)}. Write it as 2024-12-31."
        warn_at(file, [each.line for each in unread], problem)
    return [days.get(text) for text in written]


def refuse_dates_alone(logged: Sequence[Logged], file: str) -> None:
    """Raise if the first messages are all dates, as when a log was exported without its texts."""
    texts = [each.text.strip('\ufeff", ;\t') for each in logged[: headers.ROWS_SEARCHED]]
    is_titled = bool(TIME.columns(texts[:1]))
    looks_dated = re.compile(r"\d.*\d\d").search if is_titled else _DATE.match
    if texts[1:] and all(looks_dated(text) and len(text) < 40 for text in texts[1:]):
        raise only_dates(file)


def only_dates(place: str) -> InputError:
    return InputError(f"{place}: holds dates, but no messages. Export it with the users' texts.")


def _span(days: dict[str, date]) -> timedelta:
    return max(days.values(), default=date.min) - min(days.values(), default=date.min)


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
