"""What every service shares: asking each text once, and keeping the replies as they arrive."""

import json
import math
import os
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from filelock import FileLock
from pydantic import Field, JsonValue, ValidationError

from intentbench.core.errors import (
    InputError,
    IntentbenchError,
    UnavailableError,
    warn,
)
from intentbench.models.protocol import NO_CONTEXT, Context, Prediction
from intentbench.models.services.calling import (
    Caller,
    Pace,
    RequestError,
    UnansweredError,
    as_request_error,
    excerpt,
    safely_quoted,
)
from intentbench.models.services.credentials import Address, host_of, redact
from intentbench.support.cache import cache_folder, may_reuse
from intentbench.support.digest import digest
from intentbench.support.documents import Record
from intentbench.support.progress import track
from intentbench.support.replacing import write_text

# After this many, the fault is the service's and not a text's.
MOST_FAILURES_IN_A_ROW = 3
# Asked after a refusal, to see whether the service takes other texts, if it has taken none yet.
HARMLESS_TEXT = "hello"
REFUSED = "(refused)"
# Replies are paid for, so their keys outlast a release. Change this only when what a service is
# sent, or how its reply is read, changes.
REQUESTS_VERSION = "0.2.0"
# Marks a newer setting, which stays out of the replies' key while it is empty.
KEYED_IF_SET = {"keyed_if_set": True}

Example = tuple[str, str | None]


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
    """A file of one bot's replies, with a line of JSON for each.

    `lasting` replies are reused for as long as `key` is the same. Others serve only to resume an
    unfinished run: after that the bot is asked afresh, since it may have changed. Several runs may
    use the file at once, so each change to it is made under a lock.
    """

    def __init__(self, key: str, *, lasting: bool, oldest_seconds: float = math.inf) -> None:
        self._replies = cache_folder("replies") / f"{key}.v1.jsonl"
        # The texts that were being asked when a run stopped. A run of several folds has more.
        self._unfinished = self._replies.with_suffix(".unfinished.json")
        self._lock = FileLock(cache_folder("locks") / f"replies-{key[:32]}.lock")
        self._lasting = lasting
        self._oldest_seconds = oldest_seconds

    def begin(self, texts: Collection[str]) -> dict[str, TimedReply]:
        """Start a run on `texts`, and return the stored replies that it may reuse."""
        with self._changing():
            kept = {each.text: each for each in self._read()}
            if not self._lasting and not self._has_recent_unfinished_run():
                for text in texts:
                    kept.pop(text, None)
                write_text(self._replies, "".join(map(_line, kept.values())))
                write_text(self._unfinished, json.dumps(list(texts)))
        found = (kept[text] for text in texts if text in kept and may_reuse())
        return {each.text: each for each in found if self._is_recent(each.received)}

    def add(self, reply: TimedReply) -> None:
        with self._changing(), self._replies.open("a+b") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - 1))
            # A line that a crash cut short must not take this one with it.
            opening = b"" if file.read() in {b"", b"\n"} else b"\n"
            file.write(opening + _line(reply).encode())

    def finish(self, texts: Collection[str]) -> None:
        """Mark the unfinished run as over, if `texts` include those on which it stopped."""
        with self._changing():
            with suppress(ValueError, TypeError):
                if set(json.loads(_content(self._unfinished))).isdisjoint(texts):
                    return
            self._unfinished.unlink(missing_ok=True)

    def discard(self) -> None:
        with self._changing():
            self._replies.unlink(missing_ok=True)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except OSError as error:
            raise InputError(
                f"{self._replies}: cannot keep replies ({error.strerror}). Check its permissions "
                "and the free disk space."
            ) from error

    def _read(self) -> Iterator[TimedReply]:
        """The stored replies. A damaged one is skipped, and so is asked for again."""
        for line in _content(self._replies).splitlines():
            with suppress(ValidationError):
                if _line(reply := TimedReply.model_validate_json(line)).encode() == line + b"\n":
                    yield reply

    def _has_recent_unfinished_run(self) -> bool:
        with suppress(OSError):
            return self._is_recent(self._unfinished.stat().st_mtime)
        return False

    def _is_recent(self, moment: float) -> bool:
        # A clock that was set back must not make an old answer new.
        return abs(time.time() - moment) < self._oldest_seconds


def _line(reply: TimedReply) -> str:
    content = reply.model_dump(mode="json")
    return json.dumps(content | {"checksum": digest(content)[:16]}) + "\n"


def _content(path: Path) -> bytes:
    with suppress(OSError):
        return path.read_bytes()
    return b""


@dataclass(kw_only=True)
class Service(Pace, ABC):
    """The base class of models that are reached over HTTP. A subclass must implement `_ask`.

    `revision` is the user's own name for the bot's version. Results are reused while it is the
    same.
    """

    url: str = ""
    revision: str = ""

    TITLE: ClassVar[str]
    ADDRESS: ClassVar[Address]
    metered: ClassVar[bool] = True

    def __post_init__(self) -> None:
        self.latencies: list[float] = []
        self._details: dict[str, JsonValue] = {}
        self._renamed: Mapping[str, str] = {}

    @property
    def learns(self) -> bool:
        return False

    def fingerprint(self) -> JsonValue:
        """Identifies the bot's version. If that is unknown it is random, so no result is reused."""
        return uuid.uuid4().hex if self._state is None else digest(self._target(), self._state)

    def fit(
        self,
        texts: Sequence[str],
        intents: Sequence[str],
        *,
        seed: int,
        context: Context = NO_CONTEXT,
    ) -> None:
        examples: list[Example] = [*zip(texts, intents, strict=True)]
        examples += [(text, None) for text in context.out_of_scope]
        self._labels = {*intents, *context.descriptions} or set(context.intents)
        self._data = context.split
        self._store = self._prepare(examples, seed, context)

    def predict(self, texts: Sequence[str]) -> list[Prediction]:
        queries = self._queries(texts)
        # A blank text is not sent, as services refuse it. It matches nothing.
        wanted = [query for query in dict.fromkeys(queries) if query.strip()]
        if not wanted:
            return [Prediction(None, 0.0)] * len(texts)
        replies = self._store.begin(wanted)
        self._details = {"replies_reused": len(replies)}
        if replies and self._state is None:
            self._warn(
                f"{len(replies):,} answers come from an unfinished run. If the bot has changed "
                'since, rerun with the setting "resume_minutes" at 0.'
            )
        for each in replies.values():
            self._check(each)
        refusals = self._ask_all([query for query in wanted if query not in replies], replies)
        self._confirm_same_bot()
        self._store.finish(wanted)
        self.latencies = [each.seconds for each in replies.values()]
        said = {text: self._prediction(each.reply) for text, each in replies.items()}
        self._account([said[query] for query in queries if query in said], replies)
        if refusals:
            self._account_for_refusals(refusals, sum(query in refusals for query in queries))
        # Full confidence, or a threshold would turn a refused text into a correct "out of scope".
        said |= dict.fromkeys(refusals, Prediction(REFUSED, 1.0))
        return [said.get(query, Prediction(None, 0.0)) for query in queries]

    def details(self) -> dict[str, JsonValue]:
        return self._details

    @abstractmethod
    def _ask(self, text: str) -> Reply:
        """One request, with no retry."""

    def _check(self, answered: TimedReply) -> None:
        """Raise an error if a reply, new or stored, shows that the service cannot be scored."""

    def _read_state(self) -> str | None:
        """Something that changes whenever the bot does, if the service tells it."""
        return None

    def _queries(self, texts: Sequence[str]) -> Sequence[str]:
        """The texts as they are sent."""
        return texts

    def _label_for(self, intent: str) -> str | None:
        """The data's name for one of the service's intents.

        It is applied after replies are stored.
        """
        return intent

    def _prepare(self, examples: Sequence[Example], seed: int, context: Context) -> ReplyStore:
        """Make the bot ready, and say where its replies are kept."""
        if self._state is not None:
            return ReplyStore(self._key(), lasting=True)
        key = self._key(context.split)
        return ReplyStore(key, lasting=False, oldest_seconds=60 * self.resume_minutes)

    def _target(self) -> JsonValue:
        """What identifies the bot beyond the settings, such as a URL from the environment."""
        return self._url

    @cached_property
    def _url(self) -> str:
        return self.ADDRESS.resolve(self.url, self.TITLE)

    @cached_property
    def _name(self) -> str:
        return redact(f"{self.TITLE} at {host_of(self._url)}")

    @cached_property
    def _caller(self) -> Caller:
        return Caller(self._name, self, self.requests_per_minute)

    @cached_property
    def _first_state(self) -> str | None:
        return self._read_state()

    @property
    def _state(self) -> str | None:
        return self._first_state or self.revision or None

    def _key(self, *more: object) -> str:
        settings, pace = asdict(self), asdict(Pace())
        for each in fields(self):
            if each.name in pace or (each.metadata == KEYED_IF_SET and not settings[each.name]):
                del settings[each.name]
        code = [type(self).__name__, REQUESTS_VERSION]
        return digest(code, settings, self._target(), self._state, more)

    def _ask_all(
        self, queries: Sequence[str], replies: dict[str, TimedReply]
    ) -> dict[str, RequestError]:
        """Adds to `replies`, and returns why each text that the service refuses was refused.

        One text's failure does not stop the others, so that a rerun has little left to do.
        """
        refusals: dict[str, RequestError] = {}
        failures: list[str] = []
        in_a_row, reused = 0, len(replies)
        for query in track(queries, f"Asking {self.TITLE}", len(queries)):
            try:
                outcome = self._settle(query, control=next(reversed(replies), HARMLESS_TEXT))
            except UnansweredError as failure:
                failures.append(str(failure))
                if (in_a_row := in_a_row + 1) == MOST_FAILURES_IN_A_ROW:
                    break
                continue
            in_a_row = 0
            if isinstance(outcome, RequestError):
                refusals[query] = outcome
            else:
                self._check(outcome)
                replies[query] = outcome
                self._store.add(outcome)
        if failures:
            if len(replies) > reused:
                # The answers of a bot that changed meanwhile must not stay under its old state.
                with suppress(IntentbenchError):
                    self._confirm_same_bot()
            missing = len(queries) - len(refusals) - (len(replies) - reused)
            ending = f"With {missing:,} of {len(queries):,} texts unanswered, there is no score."
            shown = failures[:MOST_FAILURES_IN_A_ROW]
            raise UnavailableError("\n".join([*shown, f"{ending} {self._what_a_rerun_does()}"]))
        return refusals

    def _what_a_rerun_does(self) -> str:
        if self._state is None and not self.resume_minutes:
            return (
                "A rerun asks them all, as the bot may change meanwhile. If it will not, give "
                'the rerun the setting "resume_minutes", such as 60, to send only the rest.'
            )
        return "The answers so far are kept: a rerun sends only the rest."

    def _settle(self, query: str, control: str) -> TimedReply | RequestError:
        """Ask one query, and tell a refused text from a broken service.

        The text is at fault only if `control` is then answered, and the text is refused again.
        """
        outcome = self._try(query)
        if isinstance(outcome, TimedReply):
            return outcome
        if isinstance(self._try(control), RequestError):
            raise outcome.for_user(f"{self._name} could not answer {safely_quoted(query)}")
        return self._try(query)

    def _try(self, query: str) -> TimedReply | RequestError:
        """Returns a failure that may be the text's fault, and raises any other."""

        def ask() -> TimedReply | RequestError:
            started = time.perf_counter()
            try:
                reply = self._ask(query)
            except IntentbenchError:
                raise
            except Exception as error:
                if (failure := as_request_error(error)).may_be_the_texts_fault:
                    return failure
                raise
            seconds = time.perf_counter() - started
            return TimedReply(text=query, reply=self._in_users_terms(reply), seconds=seconds)

        return self._caller.call(f"answer {safely_quoted(query)}", ask)

    def _in_users_terms(self, reply: Reply) -> Reply:
        if reply.intent is None:
            return reply
        try:
            reply.intent.encode()
        except UnicodeEncodeError:
            raise RequestError(
                f"the intent {excerpt(ascii(reply.intent))} in its reply holds half of a "
                "character (a lone surrogate). Correct that name in the bot."
            ) from None
        intent = self._renamed.get(reply.intent, reply.intent)
        return reply.model_copy(
            update={"intent": intent if intent in self._labels else redact(intent)}
        )

    def _prediction(self, reply: Reply) -> Prediction:
        intent = reply.intent
        if intent is not None and intent not in self._labels:
            intent = self._label_for(intent)
        return Prediction(intent, 0.0 if intent is None else reply.confidence)

    def _confirm_same_bot(self) -> None:
        if self._first_state != self._read_state():
            self._store.discard()
            raise UnavailableError(
                f"{self._name}: the bot changed while it was being asked, so its answers were "
                "dropped. Rerun once it has stopped changing."
            )

    def _account(self, answers: Sequence[Prediction], replies: Mapping[str, TimedReply]) -> None:
        distinct = [each.reply for each in replies.values()]
        outside = [
            each.intent for each in answers if each.intent and each.intent not in self._labels
        ]
        self._details["answers_outside_labels"] = len(outside)
        if outside:
            self._warn(
                f"{len(outside):,} of {len(answers):,} answers name no intent of the training "
                f"data, such as {safely_quoted(outside[0])}."
            )
        if prompt_tokens := sum(each.prompt_tokens for each in distinct):
            self._details["prompt_tokens"] = prompt_tokens
            self._details["completion_tokens"] = sum(each.completion_tokens for each in distinct)

    def _account_for_refusals(self, refusals: Mapping[str, RequestError], count: int) -> None:
        self._details["texts_refused"] = count
        text, reason = next(iter(refusals.items()))
        self._warn(
            f"it refuses {count:,} of the texts while it answers others. They are scored as "
            f"wrong, under the name {REFUSED}. The first is {safely_quoted(text)}: {reason}"
        )

    def _warn(self, problem: str) -> None:
        warn(f"{self._name}: {problem}")
