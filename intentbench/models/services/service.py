"""What every service shares: asking each text once, and accounting for the replies."""

import time
import uuid
import warnings
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from importlib.metadata import version
from typing import ClassVar

from pydantic import JsonValue

from intentbench.errors import DataWarning, UnavailableError
from intentbench.models.protocol import NO_CONTEXT, Context, Prediction
from intentbench.models.services.addresses import Address, host_of
from intentbench.models.services.calling import Caller, Pace
from intentbench.models.services.credentials import redact
from intentbench.models.services.failures import UnansweredError
from intentbench.models.services.limits import Limits, quoted
from intentbench.models.services.replies import Reply, ReplyStore, TimedReply
from intentbench.support.digest import digest
from intentbench.support.progress import track

# After this many, the fault is the service's and not a text's.
MOST_FAILURES_IN_A_ROW = 3

Example = tuple[str, str | None]


@dataclass(kw_only=True)
class Service(Pace, ABC):
    """A bot that exists already. A subclass gives `_ask`, and may give more.

    `revision` is the user's word for the bot's state. While it stays, results are reused.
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

    def fingerprint(self) -> JsonValue:
        """A bot whose state cannot be told never matches an earlier result."""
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
        self._labels = set(intents)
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
        replies |= self._ask_all([query for query in wanted if query not in replies])
        self._confirm_same_bot()
        self._store.finish(wanted)
        self.latencies = [each.seconds for each in replies.values()]
        answers = [replies[query].reply if query in replies else Reply() for query in queries]
        self._account(answers, [each.reply for each in replies.values()])
        return [Prediction(answer.intent, answer.confidence) for answer in answers]

    def details(self) -> dict[str, JsonValue]:
        return self._details

    @abstractmethod
    def _ask(self, text: str) -> Reply:
        """One request, with no retry."""

    def _read_state(self) -> str | None:
        """Something that changes whenever the bot does, if the service tells it."""
        return None

    def _prepare(self, examples: Sequence[Example], seed: int, data: str) -> ReplyStore:
        """Make the bot ready, and say where its replies are kept."""
        if self._state is not None:
            return ReplyStore(self._key(), lasting=True)
        return ReplyStore(self._key(data), lasting=False, oldest_seconds=60 * self.resume_minutes)

    def _target(self) -> JsonValue:
        """What the environment adds to the settings in choosing a bot."""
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
        settings = {name: value for name, value in asdict(self).items() if name not in pace}
        code = [type(self).__name__, version("intentbench")]
        return digest(code, settings, self._target(), self._state, more)

    def _queries(self, texts: Sequence[str]) -> list[str]:
        plain = [self.LIMITS.plain_query(text) for text in texts]
        queries = [self.LIMITS.cut(text) for text in plain]
        if cut := [text for text, query in zip(plain, queries, strict=True) if text != query]:
            self._warn(
                f"it takes {self.LIMITS.query_length:,} characters, so {len(cut):,} longer texts "
                f"are cut to that, such as {quoted(cut[0])}."
            )
        return queries

    def _ask_all(self, queries: Sequence[str]) -> dict[str, TimedReply]:
        """One text's failure does not stop the others, so that a rerun has little left to do."""
        replies: dict[str, TimedReply] = {}
        failures: list[str] = []
        in_a_row = 0
        for query in track(queries, f"Asking {self.TITLE}", len(queries)):
            try:
                replies[query] = self._timed(query)
            except UnansweredError as failure:
                failures.append(str(failure))
                if (in_a_row := in_a_row + 1) == MOST_FAILURES_IN_A_ROW:
                    break
            else:
                in_a_row = 0
                self._store.add(replies[query])
        if failures:
            missing = len(queries) - len(replies)
            ending = (
                f"With {missing:,} of {len(queries):,} texts unanswered, there is no score. "
                "The answers so far are kept: a rerun sends only the rest."
            )
            raise UnavailableError("\n".join([*failures[:MOST_FAILURES_IN_A_ROW], ending]))
        return replies

    def _timed(self, query: str) -> TimedReply:
        def ask() -> TimedReply:
            started = time.perf_counter()
            reply = self._ask(query)
            seconds = time.perf_counter() - started
            return TimedReply(text=query, reply=self._in_users_terms(reply), seconds=seconds)

        return self._caller.call(f"answer {quoted(query)}", ask)

    def _in_users_terms(self, reply: Reply) -> Reply:
        if reply.intent is None:
            return reply
        intent = self._renamed.get(reply.intent, reply.intent)
        return reply.model_copy(
            update={"intent": intent if intent in self._labels else redact(intent)}
        )

    def _confirm_same_bot(self) -> None:
        if self._first_state != self._read_state():
            self._store.discard()
            raise UnavailableError(
                f"{self._name}: the bot changed while it was being asked, so its answers were "
                "dropped. Rerun once it has settled."
            )

    def _account(self, answers: Sequence[Reply], distinct: Sequence[Reply]) -> None:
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

    def _warn(self, problem: str) -> None:
        warnings.warn(f"{self._name}: {problem}", DataWarning, stacklevel=2)
