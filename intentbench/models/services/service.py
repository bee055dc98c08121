"""What every service shares: asking each text once, and accounting for the replies."""

import time
import uuid
import warnings
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from importlib.metadata import version
from typing import ClassVar

from pydantic import JsonValue

from intentbench.core.errors import DataWarning, IntentbenchError, UnavailableError
from intentbench.models.protocol import NO_CONTEXT, Context, Prediction
from intentbench.models.services.addresses import Address, host_of
from intentbench.models.services.calling import Caller, Pace
from intentbench.models.services.credentials import redact
from intentbench.models.services.failures import (
    RequestError,
    UnansweredError,
    as_request_error,
    excerpt,
)
from intentbench.models.services.limits import Limits, quoted
from intentbench.models.services.replies import Reply, ReplyStore, TimedReply
from intentbench.support.digest import digest
from intentbench.support.progress import track

# After this many, the fault is the service's and not a text's.
MOST_FAILURES_IN_A_ROW = 3
# Asked after a refusal, to see whether the service takes other texts, if it has taken none yet.
HARMLESS_TEXT = "hello"
REFUSED = "(refused)"
# Marks a setting that is left out of the replies' key while it is empty, so older keys still match.
KEYED_IF_SET = {"keyed_if_set": True}

Example = tuple[str, str | None]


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
    LIMITS: ClassVar[Limits] = Limits()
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
        self._labels = set(intents or context.intents)
        self._data = context.split
        self._store = self._prepare(examples, seed, context.split)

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

    def _read_state(self) -> str | None:
        """Something that changes whenever the bot does, if the service tells it."""
        return None

    def _label_for(self, intent: str) -> str | None:
        """The data's name for one of the service's intents.

        It is applied after replies are stored.
        """
        return intent

    def _prepare(self, examples: Sequence[Example], seed: int, data: str) -> ReplyStore:
        """Make the bot ready, and say where its replies are kept."""
        if self._state is not None:
            return ReplyStore(self._key(), lasting=True)
        return ReplyStore(self._key(data), lasting=False, oldest_seconds=60 * self.resume_minutes)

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
        pace = {each.name for each in fields(Pace)}
        unset = {
            each.name
            for each in fields(self)
            if each.metadata == KEYED_IF_SET and not getattr(self, each.name)
        }
        settings = {name: value for name, value in asdict(self).items() if name not in pace | unset}
        code = [type(self).__name__, version("intentbench")]
        return digest(code, settings, self._target(), self._state, more)

    def _queries(self, texts: Sequence[str]) -> list[str]:
        plain = [self.LIMITS.plain_query(text) for text in texts]
        queries = [self.LIMITS.cut(text) for text in plain]
        if cut := [text for text, query in zip(plain, queries, strict=True) if text != query]:
            self._warn(
                f"it takes at most {self.LIMITS.query_length:,} characters, so {len(cut):,} "
                f"longer texts are cut to that, such as {quoted(cut[0])}."
            )
        return queries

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
            raise outcome.for_user(f"{self._name} could not answer {quoted(query)}")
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

        return self._caller.call(f"answer {quoted(query)}", ask)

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
                f"data, such as {quoted(outside[0])}."
            )
        if prompt_tokens := sum(each.prompt_tokens for each in distinct):
            self._details["prompt_tokens"] = prompt_tokens
            self._details["completion_tokens"] = sum(each.completion_tokens for each in distinct)

    def _account_for_refusals(self, refusals: Mapping[str, RequestError], count: int) -> None:
        self._details["texts_refused"] = count
        text, reason = next(iter(refusals.items()))
        self._warn(
            f"it refuses {count:,} of the texts while it answers others. They are scored as "
            f"wrong, under the name {REFUSED}. The first is {quoted(text)}: {reason}"
        )

    def _warn(self, problem: str) -> None:
        warnings.warn(f"{self._name}: {problem}", DataWarning, stacklevel=2)
