"""Sends requests at a bounded rate, retries them, and explains their failures.

Every wait ends at a deadline, and a failure has one form for every client library.
"""

import re
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from http import HTTPStatus
from threading import Thread
from time import monotonic, sleep, time
from typing import Any, TypeVar

import requests
import tenacity
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from urllib3 import Retry
from urllib3.exceptions import InvalidHeader

from intentbench.core.errors import InputError, IntentbenchError, UnavailableError, quoted
from intentbench.models.services.credentials import host_of, redact
from intentbench.support.progress import announce

Value = TypeVar("Value")

LONGEST_QUOTE = 300
# The statuses with which a content filter, firewall or length limit refuses one text. A wrong
# setting or credential gets them too, so only trying another text tells the two apart.
REFUSING_STATUSES = {400, 403, 406, 413, 414, 422, 451}
LONGEST_BACKOFF_SECONDS = 30.0
SECONDS_BETWEEN_POLLS = 2.0
SECONDS_BETWEEN_SIGNS_OF_LIFE = 20.0
_SECONDS_IN = {"d": 86_400, "h": 3600, "m": 60, "s": 1, "ms": 1e-3}
_NUMBER = r"\d{1,20}(?:\.\d+)?"
_PART_OF_DURATION = re.compile(rf"({_NUMBER})(ms|[dhms])")

# When each named quota next allows a request. It outlives a model, as each fold builds its own.
_next_turns: dict[str, float] = {}


class RequestError(Exception):
    """The failure of one attempt at a request. This base class means an unusable reply.

    `may_pass` says whether the failure may be temporary, so that a retry is worthwhile.
    """

    may_pass = False
    may_be_the_texts_fault = False

    def for_user(self, heading: str) -> IntentbenchError:
        return UnansweredError(f"{heading}: {self}")


class UnansweredError(UnavailableError):
    """One request failed for good, though others may yet work."""


class RefusalError(RequestError):
    """The request succeeded, and the reply declines to answer."""

    may_be_the_texts_fault = True


class NoReplyError(RequestError):
    """The connection broke, or the time ran out."""

    may_pass = True

    def for_user(self, heading: str) -> IntentbenchError:
        return UnansweredError(f'{heading}: {self}. Check the service, or raise "timeout_seconds".')


class UnreachableError(NoReplyError):
    def for_user(self, heading: str) -> IntentbenchError:
        return UnavailableError(f"{heading}: {self}. Check its address, and that it is running.")


class StatusError(RequestError):
    def __init__(self, status: int, body: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(f"HTTP {status} {excerpt(body)}".strip())
        self.status = status
        self.body = body
        self.may_be_the_texts_fault = status in REFUSING_STATUSES
        self.is_throttling = status == HTTPStatus.TOO_MANY_REQUESTS
        self.retry_after = _asked_pause(headers or {}, is_throttled=self.is_throttling)
        # OpenAI's 429 for an account with no credit.
        is_spent = "insufficient_quota" in body
        self.may_pass = (status >= 500 or status in {408, 429}) and not is_spent

    def for_user(self, heading: str) -> IntentbenchError:
        said = f"{heading}: {self}."
        if self.retry_after:
            said += f" It asks for a pause of {self.retry_after:.0f} s."
        if self.is_throttling:
            return UnavailableError(f'{said} Check the quota, or lower "requests_per_minute".')
        if self.may_pass:
            return UnansweredError(said)
        if self.status in {HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN}:
            return InputError(f"{said} Check the credential and its permissions.")
        return InputError(f"{said} Check the model's settings and the data.")


class CredentialError(RequestError):
    """A credential could not be exchanged for a token."""

    def for_user(self, heading: str) -> IntentbenchError:
        return InputError(f"{heading}: {self}. Check the credential and its permissions.")


def as_request_error(error: Exception) -> RequestError:
    """Convert any client's exception, from the reply that it carries or the error behind it."""
    if isinstance(error, RequestError):
        return error
    reply = getattr(error, "http_response", getattr(error, "response", None))
    if reply is not None and reply.status_code >= HTTPStatus.MULTIPLE_CHOICES:
        body = reply.text() if callable(reply.text) else reply.text
        return StatusError(reply.status_code, body, reply.headers)
    root: BaseException = error
    while cause := root.__cause__ or getattr(root, "inner_exception", None) or root.__context__:
        root = cause
    reason = excerpt(f"{type(root).__name__}: {root}")
    if isinstance(root, TimeoutError | ConnectionResetError | BrokenPipeError):
        return NoReplyError(f"no reply ({reason})")
    if isinstance(root, OSError) and not isinstance(root, ValueError):
        return UnreachableError(f"no connection ({reason})")
    if isinstance(error, OSError) and not isinstance(error, ValueError):
        return NoReplyError(f"the reply broke off ({reason})")
    return RequestError(f"the reply is not as documented ({reason}).")


def _asked_pause(headers: Mapping[str, str], *, is_throttled: bool) -> float:
    """The seconds that a reply asks us to wait, or 0 if it gives none that can be read.

    Any reply may say when its quotas reset. That counts only after a 429, for those used up.
    """
    said = {name.lower(): value.strip() for name, value in headers.items()}
    exact = [f"{value}ms" for name, value in said.items() if name.endswith("retry-after-ms")]
    resets = [
        _seconds(value)
        for name, value in said.items()
        if is_throttled
        and re.search("rate-?limit.*-reset", name)
        and not _seconds(said.get(name.removesuffix("-after").replace("reset", "remaining"), ""))
    ]
    asked = map(_seconds, [*exact, said.get("retry-after", "")])
    return next(filter(None, asked), max(resets, default=0.0))


def _seconds(value: str) -> float:
    """The seconds to wait, from a duration such as `30` or `1m30s`, a Unix time or a date."""
    if re.fullmatch(_NUMBER, value):
        # A Unix time has ten digits of seconds, and any more are those of a finer unit.
        finer = len(str(int(number := float(value)))) - 10
        return number if finer < 0 else max(0.0, number / 10.0**finer - time())
    if not _PART_OF_DURATION.sub("", value):
        return sum(float(n) * _SECONDS_IN[unit] for n, unit in _PART_OF_DURATION.findall(value))
    with suppress(ValueError, OverflowError):
        return max(0.0, datetime.fromisoformat(value).timestamp() - time())
    with suppress(InvalidHeader, ValueError, OverflowError):
        return Retry().parse_retry_after(value)
    return 0.0


def safely_quoted(text: str) -> str:
    return quoted(redact(text))


def excerpt(text: str) -> str:
    """The text as one short printable line. It is redacted first, so no cut splits a secret."""
    line = "".join(filter(str.isprintable, " ".join(redact(text).split())))
    return line if len(line) <= LONGEST_QUOTE else f"{line[:LONGEST_QUOTE]}…"


@dataclass(kw_only=True)
class Pace:
    """Settings for the rate, retries and timeouts of requests. They do not change any answer."""

    # The most queries to send each minute. Zero means no limit.
    requests_per_minute: NonNegativeFloat = 600
    attempts: PositiveInt = 4
    backoff_seconds: PositiveFloat = 0.5
    # Quotas reset by the minute, so a 429 is retried for this long, however many attempts it takes.
    retry_seconds: NonNegativeFloat = 120
    timeout_seconds: PositiveFloat = 60
    # The longest wait for a training or another job.
    wait_seconds: PositiveFloat = 3600
    # How long to trust an unfinished run's answers, if the service cannot say whether the bot
    # changed.
    resume_minutes: NonNegativeFloat = 0


class Caller:
    """Sends one service's requests, with rate limits, retries and deadlines.

    Each method's `work` describes the request for errors, in words that follow "could not".
    """

    def __init__(self, service: str, pace: Pace, per_minute: float, quota: str = "") -> None:
        """The callers of one service that name the same `quota` share its rate."""
        self._service = service
        self._pace = pace
        self._interval = 60 / per_minute if per_minute else 0.0
        self._quota = f"{service}: {quota}"
        self._next_turns = _next_turns if quota else {}

    def call(self, work: str, request: Callable[[], Value]) -> Value:
        """Send a request that does no harm if it arrives twice, retrying it on passing failures."""
        return self._send(work, request, self._pace.timeout_seconds, repeatable=True)

    def create(self, work: str, request: Callable[[], Value], *, slow: bool = False) -> Value:
        """Send a request that must not be repeated.

        It is retried only after a 429, since after any other failure it may have taken effect.
        """
        seconds = self._pace.wait_seconds if slow else self._pace.timeout_seconds
        return self._send(work, request, seconds, repeatable=False)

    def find(self, work: str, request: Callable[[], Value], absent: int = 404) -> Value | None:
        """Like `call`, but returns `None` if the service answers with the status `absent`."""

        def tolerant() -> Value | None:
            try:
                return request()
            except Exception as error:
                failure = as_request_error(error)
                if isinstance(failure, StatusError) and failure.status == absent:
                    return None
                raise

        return self.call(work, tolerant)

    def wait_until(self, work: str, finished: Callable[[], Value | None]) -> Value:
        """Poll until `finished` gives something that is true, and return that."""
        waiting = _Waiting(f"Waiting for {self._service} to {work}")
        while not (found := finished()):
            if waiting.tick() >= self._pace.wait_seconds:
                raise UnavailableError(
                    f"{self._service} could not {work} within {self._pace.wait_seconds:g} s. "
                    'Rerun later, or raise "wait_seconds".'
                )
            sleep(SECONDS_BETWEEN_POLLS)
        return found

    def _send(
        self, work: str, request: Callable[[], Value], seconds: float, *, repeatable: bool
    ) -> Value:
        pace = self._pace
        deadline = monotonic() + pace.retry_seconds
        backoff = tenacity.wait_exponential(pace.backoff_seconds, LONGEST_BACKOFF_SECONDS)
        jitter = tenacity.wait_random(0, pace.backoff_seconds / 2)

        def pause(state: tenacity.RetryCallState) -> float:
            return max(backoff(state), getattr(_failure(state), "retry_after", 0)) + jitter(state)

        def gives_up(state: tenacity.RetryCallState) -> bool:
            failure = _failure(state)
            is_throttled = isinstance(failure, StatusError) and failure.is_throttling
            has_attempts = is_throttled or (repeatable and state.attempt_number < pace.attempts)
            return not has_attempts or monotonic() + state.upcoming_sleep > deadline

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(lambda error: getattr(error, "may_pass", False)),
            wait=pause,
            stop=gives_up,
            sleep=self._pause,
            reraise=True,
        )
        try:
            return retrying(lambda: self._attempt(work, request, seconds))
        except RequestError as failure:
            problem = failure.for_user(redact(f"{self._service} could not {work}"))
        # Raised outside the `except`, so that no client's exception, which may hold a secret, is
        # chained.
        raise problem

    def _attempt(self, work: str, request: Callable[[], Value], seconds: float) -> Value:
        """Make one attempt, in a thread, since a client's own timeout restarts with each byte."""
        sleep(max(0.0, self._next_turns.get(self._quota, 0.0) - monotonic()))
        self._next_turns[self._quota] = monotonic() + self._interval
        outcome: Future[Value] = Future()

        def run() -> None:
            try:
                outcome.set_result(request())
            except IntentbenchError as error:
                # Its frames hold the request and the reply, which pytest would print.
                outcome.set_exception(error.with_traceback(None))
            except Exception as error:
                outcome.set_exception(as_request_error(error))

        Thread(target=run, daemon=True).start()
        waiting = _Waiting(f"Waiting for {self._service} to {work}")
        left = seconds
        while not wait([outcome], min(left, SECONDS_BETWEEN_SIGNS_OF_LIFE)).done:
            left -= SECONDS_BETWEEN_SIGNS_OF_LIFE
            if left <= 0:
                raise NoReplyError(f"no reply within {seconds:g} s")
            waiting.tick()
        return outcome.result()

    def _pause(self, seconds: float) -> None:
        if seconds >= SECONDS_BETWEEN_SIGNS_OF_LIFE:
            announce(f"{self._service} is busy; trying again in {seconds:.0f} s")
        sleep(seconds)


class _Waiting:
    """Prints the elapsed time now and then, during a wait of unknown length."""

    def __init__(self, label: str) -> None:
        self._label = label
        self._started = self._told = monotonic()

    def tick(self) -> float:
        """The seconds waited so far."""
        now = monotonic()
        if now - self._told >= SECONDS_BETWEEN_SIGNS_OF_LIFE:
            self._told = now
            announce(f"{self._label}: {timedelta(seconds=round(now - self._started))} so far")
        return now - self._started


def _failure(state: tenacity.RetryCallState) -> BaseException | None:
    return state.outcome.exception() if state.outcome else None


class PlainHttp:
    """An HTTP session that follows no redirect.

    `unset_variable` names the optional credential that was not set, to explain a 401.
    """

    def __init__(self, timeout_seconds: float, unset_variable: str = "") -> None:
        self._unset_variable = unset_variable
        self._session = requests.Session()
        # Without this, requests lets ~/.netrc replace the Authorization header.
        self._session.auth = lambda request: request
        self._timeout_seconds = timeout_seconds

    def send(self, method: str, url: str, **options: Any) -> requests.Response:
        """Send a request. A redirect is an error, since following it could leak the credentials."""
        options.setdefault("timeout", self._timeout_seconds)
        response = self._session.request(method, url, allow_redirects=False, **options)
        if self._unset_variable and response.status_code == requests.codes.unauthorized:
            raise InputError(
                f"{host_of(url)} asks for a credential. Set the environment variable "
                f"{self._unset_variable} to it, and rerun."
            )
        if response.status_code >= requests.codes.multiple_choices:
            raise requests.HTTPError(response=response)
        return response
