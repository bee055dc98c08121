"""Fits training data and queries to what a service takes, before anything is sent."""

import re
import sys
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Literal

from intentbench.core.errors import DataWarning, InputError
from intentbench.models.services.failures import excerpt

NO_LIMIT = sys.maxsize
MOST_PROBLEMS_SHOWN = 10


@dataclass(frozen=True)
class Training:
    """Examples under the names that the service knows their intents by."""

    examples: Mapping[str, Sequence[str]]
    out_of_scope: Sequence[str]
    # The user's name for each of the service's.
    intents: Mapping[str, str]
    seed: int


def one_line(text: str) -> str:
    return " ".join(text.split())


def quoted(text: str) -> str:
    return f'"{excerpt(text, 60)}"'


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

    def training(self, service: str, rows: Iterable[tuple[str, str | None]], seed: int) -> Training:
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
        return Training(examples, groups.get(None, []), names, seed)

    def cut(self, query: str) -> str:
        return _cut(query, self.query_length)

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
            warnings.warn(
                f"{service} takes a text under one intent only, so {len(conflicts)} later "
                f"repeats are left out, such as {quoted(conflicts[0])}. "
                "`intentbench audit` lists the conflicts.",
                DataWarning,
                stacklevel=2,
            )
        return groups

    def _problems(self, groups: Mapping[str | None, Sequence[str]]) -> Iterator[str]:
        if (intents := len(groups.keys() - {None})) > self.intents:
            yield f"there are {intents:,} intents, and its limit is {self.intents:,}"
        if (examples := sum(map(len, groups.values()))) > self.examples:
            yield f"there are {examples:,} examples, and its limit is {self.examples:,}"
        for intent, texts in groups.items():
            place = "out of scope" if intent is None else f"intent {quoted(intent)}"
            if not texts and intent is not None:
                yield f"{place}: has no example that it can take"
            if len(texts) > self.examples_per_intent:
                yield (
                    f"{place}: has {len(texts):,} examples, and its limit is "
                    f"{self.examples_per_intent:,}"
                )
            for text in texts:
                if _cut(text, self.example_length) != text:
                    yield f"{place}: {quoted(text)} is over {self.example_length:,} characters"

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
