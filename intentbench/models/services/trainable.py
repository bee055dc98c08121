"""A service that can also train a temporary bot, which is deleted whatever happens."""

import signal
import sys
import threading
import time
import uuid
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property

from filelock import FileLock, Timeout

from intentbench.core.errors import IntentbenchError
from intentbench.models.services.calling import Caller
from intentbench.models.services.limits import Limits, Training
from intentbench.models.services.replies import ReplyStore
from intentbench.models.services.service import Example, Service
from intentbench.support.cache import cache_folder
from intentbench.support.digest import digest

BOT_PREFIX = "intentbench-"
# Under every vendor's quota for reading and writing bots.
AUTHORING_PER_MINUTE = 55


@dataclass(kw_only=True)
class TrainableService(Service):
    """The base class of services that can train a temporary bot, and delete it afterwards.

    `_train` gives all that it creates the name `_bot_name`, by which `_delete` finds it.
    """

    language: str = "en"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.fit_seconds = 0.0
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
    def _train(self, training: Training) -> None:
        """Create the bot, and return once it can answer."""

    @abstractmethod
    def _delete(self) -> None:
        """Delete whatever `_train` made, however far it got."""

    def _training_limits(self) -> Limits:
        return self.LIMITS

    @property
    def learns(self) -> bool:
        return self._is_temporary

    @property
    def _state(self) -> str | None:
        # A temporary bot depends only on its settings and training data, which are already in the
        # key.
        return "temporary" if self._is_temporary else super()._state

    @cached_property
    def _author(self) -> Caller:
        return Caller(self._name, self, AUTHORING_PER_MINUTE)

    def _prepare(self, examples: Sequence[Example], seed: int, data: str) -> ReplyStore:
        if not self._is_temporary:
            self._connect()
            return super()._prepare(examples, seed, data)
        training = self._training_limits().training(self.TITLE, examples, seed)
        self._renamed = training.intents
        self._connect()
        self._cleanup.enter_context(_unwinding_on_termination())
        self._cleanup.callback(self._delete_or_warn)
        started = time.perf_counter()
        self._train(training)
        self.fit_seconds = time.perf_counter() - started
        self._first_state = self._read_state()
        return ReplyStore(self._key(examples, seed), lasting=False)

    def _take_turn(self, *place: str) -> None:
        """Lock a service that has room for only one bot.

        This machine's other runs wait until `close`.
        """
        lock = FileLock(cache_folder("locks") / f"{digest(self._url, place)[:32]}.lock")

        def is_ours() -> bool:
            try:
                self._cleanup.enter_context(lock.acquire(blocking=False))
            except Timeout:
                return False
            return True

        self._author.wait_until("finish another run", is_ours)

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
