"""What went wrong with a request, in one form for every client library."""

from collections.abc import Mapping
from http import HTTPStatus

from intentbench.core.errors import InputError, IntentbenchError, UnavailableError
from intentbench.models.services.credentials import redact
from intentbench.models.services.pauses import asked_pause

LONGEST_QUOTE = 300
# The statuses with which a content filter, firewall or length limit refuses one text. A wrong
# setting or credential gets them too, so only trying another text tells the two apart.
REFUSING_STATUSES = {400, 403, 406, 413, 414, 422, 451}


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
        self.may_be_the_texts_fault = status in REFUSING_STATUSES
        self.is_throttling = status == HTTPStatus.TOO_MANY_REQUESTS
        self.retry_after = asked_pause(headers or {}, body, is_throttled=self.is_throttling)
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


def excerpt(text: str, longest: int = LONGEST_QUOTE) -> str:
    """The text as one short printable line. It is redacted first, so no cut splits a secret."""
    line = "".join(filter(str.isprintable, " ".join(redact(text).split())))
    return line if len(line) <= longest else f"{line[:longest]}…"
