"""A service that can also train a temporary bot, which is deleted whatever happens.

Its training data and queries are fitted to the service's limits before anything is sent.
"""

import re
import signal
import sys
import threading
import time
import uuid
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import ClassVar, Literal

from filelock import FileLock, Timeout

from intentbench.core.errors import InputError, IntentbenchError, warn
from intentbench.models.protocol import Context
from intentbench.models.services.calling import Caller, safely_quoted
from intentbench.models.services.service import Example, ReplyStore, Service
from intentbench.support.cache import cache_folder
from intentbench.support.digest import digest

NO_LIMIT = sys.maxsize
MOST_PROBLEMS_SHOWN = 10
BOT_PREFIX = "intentbench-"
# Under every vendor's quota for reading and writing bots.
AUTHORING_PER_MINUTE = 55


@dataclass(frozen=True)
class TrainingData:
    """Examples under the names that the service knows their intents by."""

    examples: Mapping[str, Sequence[str]]
    out_of_scope: Sequence[str]
    # The user's name for each of the service's.
    intents: Mapping[str, str]
    seed: int


def one_line(text: str) -> str:
    return " ".join(text.split())


@dataclass(frozen=True)
class Limits:
    """What a service accepts in training data and queries.

    Lengths are in UTF-16 code units, the strictest way in which any service counts characters.
    """

    intents: int = NO_LIMIT
    examples: int = NO_LIMIT
    examples_per_intent: int = NO_LIMIT
    example_length: int = NO_LIMIT
    query_length: int = NO_LIMIT
    name_length: int = NO_LIMIT
    # A pattern for the parts of an intent's name that the service refuses or reads as syntax.
    refused_in_names: str = r"(?!)"
    reserved_names: Sequence[str] = ()
    # Where a repeated example, whatever its case, fails the upload.
    unique_within: Literal["intent", "bot"] | None = None
    # These neutralise anything that the service would read as markup.
    plain_example: Callable[[str], str] = one_line
    plain_query: Callable[[str], str] = str

    def training(
        self, service: str, rows: Iterable[tuple[str, str | None]], seed: int
    ) -> TrainingData:
        """Fit the rows to the service, or raise one error that lists all that it would refuse."""
        groups = self._grouped(service, rows)
        if problems := list(self._problems(groups)):
            if len(problems) > MOST_PROBLEMS_SHOWN:
                problems[MOST_PROBLEMS_SHOWN:] = [f"and {len(problems) - MOST_PROBLEMS_SHOWN} more"]
            raise InputError(
                f"{service} cannot take this training data, so nothing was sent. "
                "Change the data, or choose another model:\n  " + "\n  ".join(problems)
            )
        names = self._names([intent for intent in groups if intent is not None])
        examples = {name: groups[intent] for name, intent in names.items()}
        return TrainingData(examples, groups.get(None, []), names, seed)

    def _grouped(
        self, service: str, rows: Iterable[tuple[str, str | None]]
    ) -> dict[str | None, list[str]]:
        groups: dict[str | None, list[str]] = defaultdict(list)
        first_intent: dict[tuple[str | None, str], str | None] = {}
        conflicts = []
        for original, intent in rows:
            group, text = groups[intent], self.plain_example(original)
            key = (intent if self.unique_within == "intent" else None, text.casefold())
            if self.unique_within and key in first_intent:
                conflicts += [text] if first_intent[key] != intent else []
            elif text:
                first_intent[key] = intent
                group.append(text)
        if conflicts:
            warn(
                f"{service} takes a text under one intent only, so {len(conflicts)} later "
                f"repeats are left out, such as {safely_quoted(conflicts[0])}. "
                "`intentbench audit` lists the conflicts."
            )
        return groups

    def _problems(self, groups: Mapping[str | None, Sequence[str]]) -> Iterator[str]:
        if (intents := len(groups.keys() - {None})) > self.intents:
            yield f"there are {intents:,} intents, and its limit is {self.intents:,}"
        if (examples := sum(map(len, groups.values()))) > self.examples:
            yield f"there are {examples:,} examples, and its limit is {self.examples:,}"
        for intent, texts in groups.items():
            place = "out of scope" if intent is None else f"intent {safely_quoted(intent)}"
            if not texts and intent is not None:
                yield f"{place}: has no example that it can take"
            if len(texts) > self.examples_per_intent:
                yield (
                    f"{place}: has {len(texts):,} examples, and its limit is "
                    f"{self.examples_per_intent:,}"
                )
            for text in texts:
                if _cut(text, self.example_length) != text:
                    limit = f"{self.example_length:,} characters"
                    yield f"{place}: {safely_quoted(text)} is over {limit}"

    def _names(self, intents: Sequence[str]) -> dict[str, str]:
        """Give each intent a name that the service accepts: its own, or a similar unused one."""
        taken = {name.casefold() for name in self.reserved_names}
        names = {}
        for intent in sorted(intents, key=lambda intent: self._allowed(intent) != intent):
            name, numbers = self._allowed(intent), count(2)
            while name.casefold() in taken:
                name = self._allowed(intent, f"_{next(numbers)}")
            taken.add(name.casefold())
            names[name] = intent
        return names

    def _allowed(self, intent: str, suffix: str = "") -> str:
        name = re.sub(self.refused_in_names, "_", one_line(intent)) or "_"
        return _cut(name, self.name_length - len(suffix)) + suffix


def _cut(text: str, length: int) -> str:
    return text.encode("utf-16-le", "replace")[: 2 * length].decode("utf-16-le", "ignore")


@dataclass(kw_only=True)
class TrainableService(Service):
    """The base class of services that can train a temporary bot, and delete it afterwards.

    `_train` gives all that it creates the name `_bot_name`, by which `_delete` finds it.
    """

    language: str = "en"

    LIMITS: ClassVar[Limits]

    def __post_init__(self) -> None:
        super().__post_init__()
        self.fit_seconds = 0.0
        self._limits = self.LIMITS
        self._bot_name = BOT_PREFIX + uuid.uuid4().hex[:16]
        self._cleanup = ExitStack()

    def close(self) -> None:
        self._cleanup.close()

    @property
    @abstractmethod
    def _is_temporary(self) -> bool:
        """False if the settings name a bot that exists already."""

    @abstractmethod
    def _connect(self) -> None:
        """Create the clients, and before a training check that the service answers and has room.

        It changes nothing on the service, so a wrong address or key cannot leave a bot behind.
        """

    @abstractmethod
    def _train(self, training: TrainingData) -> None:
        """Create the bot, and return once it can answer."""

    @abstractmethod
    def _delete(self) -> None:
        """Delete whatever `_train` made, however far it got."""

    @property
    def learns(self) -> bool:
        return self._is_temporary

    @property
    def _state(self) -> str | None:
        # A temporary bot depends only on its settings and training data, which the key holds.
        return "temporary" if self._is_temporary else super()._state

    @cached_property
    def _author(self) -> Caller:
        return Caller(self._name, self, AUTHORING_PER_MINUTE)

    def _prepare(self, examples: Sequence[Example], seed: int, context: Context) -> ReplyStore:
        if not self._is_temporary:
            self._connect()
            return super()._prepare(examples, seed, context)
        training = self._limits.training(self.TITLE, examples, seed)
        self._renamed = training.intents
        self._connect()
        self._cleanup.enter_context(_unwinding_on_termination())
        self._cleanup.callback(self._delete_or_warn)
        started = time.perf_counter()
        self._train(training)
        self.fit_seconds = time.perf_counter() - started
        self._first_state = self._read_state()
        return ReplyStore(self._key(examples, seed), lasting=False)

    def _queries(self, texts: Sequence[str]) -> Sequence[str]:
        plain = [self._limits.plain_query(text) for text in texts]
        queries = [_cut(text, self._limits.query_length) for text in plain]
        if cut := [text for text, query in zip(plain, queries, strict=True) if text != query]:
            self._warn(
                f"it takes at most {self._limits.query_length:,} characters, so {len(cut):,} "
                f"longer texts are cut to that, such as {safely_quoted(cut[0])}."
            )
        return queries

    def _take_turn(self, *place: str) -> None:
        """Lock a service that has room for only one bot.

        This machine's other runs wait until `close`.
        """
        lock = FileLock(cache_folder("locks") / f"{digest(self._url, place)[:32]}.lock")

        def acquired() -> object:
            with suppress(Timeout):
                return self._cleanup.enter_context(lock.acquire(blocking=False))
            return None

        self._author.wait_until("finish another run", acquired)

    def _delete_or_warn(self) -> None:
        # An error from here would hide the score, or the failure that led here.
        try:
            self._delete()
        except IntentbenchError as error:
            self._warn(
                f'the temporary bot "{self._bot_name}" may not have been deleted. Delete it by '
                f"hand. {error}"
            )


@contextmanager
def _unwinding_on_termination() -> Iterator[None]:
    """Turn SIGTERM into an exit that runs clean-ups. A cancelled CI job gets that signal."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
