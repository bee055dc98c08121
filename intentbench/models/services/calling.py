"""Sends requests at a bounded rate, retries them, and ends every wait at a deadline."""

import sys
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass
from datetime import timedelta
from threading import Thread
from time import monotonic, sleep
from typing import TypeVar

import tenacity
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from intentbench.core.errors import IntentbenchError, UnavailableError, escaped
from intentbench.models.services.credentials import redact
from intentbench.models.services.failures import (
    NoReplyError,
    RequestError,
    StatusError,
    as_request_error,
)

Value = TypeVar("Value")

LONGEST_BACKOFF_SECONDS = 30.0
SECONDS_BETWEEN_POLLS = 2.0
SECONDS_BETWEEN_SIGNS_OF_LIFE = 20.0

# When each named quota next allows a request. It outlives a model, as each fold builds its own.
_next_turns: dict[str, float] = {}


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

    def wait_until(self, work: str, is_done: Callable[[], bool]) -> None:
        waiting = _Waiting(f"Waiting for {self._service} to {work}")
        while not is_done():
            if waiting.tick() >= self._pace.wait_seconds:
                raise UnavailableError(
                    f"{self._service} could not {work} within {self._pace.wait_seconds:g} s. "
                    'Rerun later, or raise "wait_seconds".'
                )
            sleep(SECONDS_BETWEEN_POLLS)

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
            _tell(f"{self._service} is busy; trying again in {seconds:.0f} s")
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
            _tell(f"{self._label}: {timedelta(seconds=round(now - self._started))} so far")
        return now - self._started


def _failure(state: tenacity.RetryCallState) -> BaseException | None:
    return state.outcome.exception() if state.outcome else None


def _tell(line: str) -> None:
    print(escaped(redact(line)), file=sys.stderr)
