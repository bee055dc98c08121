"""What a page is about: each bot's data, models and log, settled once from the flags and the gates.

Every section works from a `Subject`, and every command that the page prints is spelt from it.
"""

import re
import shlex
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from os.path import realpath
from pathlib import Path
from typing import Self, TypeVar

from pydantic import JsonValue

from intentbench.core.errors import DataWarning, InputError, warn
from intentbench.data.logs import Message, read_log
from intentbench.data.memory import InMemoryData
from intentbench.engine.experiment import Experiment, usual_threshold
from intentbench.engine.resolving import (
    DEFAULT_DATA,
    DataSource,
    Models,
    open_data,
    open_models,
    open_several,
)
from intentbench.jobs.gate.api import OpenGate
from intentbench.jobs.gate.project import Project
from intentbench.models.handle import ModelHandle
from intentbench.registry.base import NO_OPTIONS, ReadOptions
from intentbench.registry.catalogue import Registry
from intentbench.registry.gates import Gate
from intentbench.registry.models import DEFAULT_MODEL, InMemoryModel
from intentbench.splits.folds import assign_folds
from intentbench.splits.loading import Data

# Added to the name of a gate's model when the page also scores it with other settings.
OTHER_SETTINGS = " (other settings)"
# Beside a log, these options are the log's, as they are in `traffic`.
LOG_OPTIONS = {"text_column", "encoding", "user_rows"}
# Only a gate's entry can give these.
_NO_FLAGS = {"per_file", "leave_out"}
_MENTION = re.compile(r"`intentbench ((?:audit|show)[^`]*)`")

Read = TypeVar("Read")


@dataclass(frozen=True)
class Subject:
    """One bot in a report, and how to score it.

    `gate` is there if the data is read and tested as a gate does it. `log` is a path to users'
    messages, which `log_options` read.
    """

    data: Data
    models: Sequence[ModelHandle]
    folds: int | None = None
    threshold: float | None = None
    seeds: int = 1
    has_settings: bool = False
    gate: OpenGate | None = None
    log: Path | None = None
    log_options: ReadOptions = NO_OPTIONS
    messages: Sequence[Message] = ()

    @classmethod
    def of_gate(cls, opened: OpenGate) -> Self:
        """A gate's bot, to be scored as the gate scores it so that the figures agree."""
        assert opened.bot is not None
        bot, registry = opened.bot, opened.project.registry
        # The gate has warned of the same rows.
        with warnings.catch_warnings(action="ignore", category=DataWarning):
            data = _gated_data(bot.gate, registry, bot.gate.read_options)
        subject = cls(data, [bot.handle], bot.fold_count, bot.gate.threshold, gate=opened)
        log = bot.gate.path(bot.gate.traffic) if bot.gate.traffic else None
        return replace(subject, log=log, log_options=bot.gate.log_options)

    @property
    def pinned(self) -> Mapping[str, int] | None:
        """Each text's fold, as the gate keeps it."""
        folds = self.gate and self.gate.bot and self.gate.bot.folds
        return folds.fold_of if folds else None

    def experiment(self, model: ModelHandle) -> Experiment:
        threshold = usual_threshold(self.data, model) if self.threshold is None else self.threshold
        how = self.seeds, self.folds, threshold, self.pinned
        return Experiment(self.data, model.name, model.entry, *how)

    def command(self, words: str, model: str = "") -> str:
        """A command such as "run --all", in backticks and with the arguments for this subject.

        It is empty if no command can say it, as for rows in memory. Settings may be credentials,
        so they are only mentioned.
        """
        job, *last = words.split()
        name, is_on_log = model.removesuffix(OTHER_SETTINGS), job in {"traffic", "discover"}
        data = self._on_a_log if is_on_log else self._on_the_data
        if data is None or (model and not self._can_name(name)):
            return ""
        flags: dict[str, object] = {"model": name or None}
        if job in {"run", "traffic"}:
            flags["threshold"] = None if self.threshold is None else f"{self.threshold:.15g}"
        if job == "run":
            if self.pinned and self.pinned != self._fresh_folds:
                return ""
            flags |= {"folds": self.folds, "seeds": self.seeds if self.seeds > 1 else None}
            flags["perturb"] = self.data.perturb
        line = shlex.join(["intentbench", job, *data, *_spelt(flags), *last])
        is_gates = self.gate and self.gate.bot and model == self.gate.bot.gate.model
        is_set = model and self.has_settings and not is_gates
        return f"`{line}`" + (" (with the same `--set` options)" if is_set else "")

    def with_commands(self, message: str) -> str:
        """A warning, in which a command that it only names has this subject's arguments."""
        message = message.replace("audit` lists", "audit --all` lists")
        return _MENTION.sub(lambda found: self.command(found[1]) or found[0], message)

    @cached_property
    def _fresh_folds(self) -> Mapping[str, int]:
        with warnings.catch_warnings(action="ignore", category=DataWarning):
            return assign_folds(self.data.split().train, self.folds or 0).fold_of

    @cached_property
    def _on_the_data(self) -> list[str] | None:
        reading = self._reading(self.data.test, _NO_FLAGS | {"user_rows"})
        test = _spelt({"test": self.data.test})
        return None if reading is None else [self.data.label, *test, *reading]

    @cached_property
    def _on_a_log(self) -> list[str] | None:
        reading = self._reading(None, _NO_FLAGS | LOG_OPTIONS)
        log = [str(self.log or "LOG"), *_spelt(self.log_options.model_dump(include=LOG_OPTIONS))]
        return None if reading is None else [*log, "--bot", self.data.label, *reading]

    def _reading(self, test: Path | InMemoryData | None, unsaid: set[str]) -> list[str] | None:
        """The flags with which a command reads the same rows, or `None` if no flags will do."""
        data = self.data
        if isinstance(data.source, InMemoryData) or isinstance(test, InMemoryData):
            return None
        fewest = ReadOptions(out_of_scope=data.options.out_of_scope)
        for options in (fewest, _without(data.options, unsaid)):
            same = data
            if (options, test) != (data.options, data.test):
                same = replace(data, options=options, test=test)
            with suppress(InputError), warnings.catch_warnings(action="ignore"):
                ours, theirs = data.split(), same.split()
                if ours.train == theirs.train and (test is None or ours.test == theirs.test):
                    return _spelt(options.model_dump())
        return None

    def _can_name(self, name: str) -> bool:
        if any(each.name == name and isinstance(each.entry, InMemoryModel) for each in self.models):
            return False
        with suppress(InputError):
            return bool(self.data.registry.model(name))
        return False


def _spelt(flags: Mapping[str, object]) -> list[str]:
    """The words of some flags. One that is `None` is left out, and a tuple repeats its flag."""
    words = []
    for name, value in flags.items():
        for each in value if isinstance(value, tuple) else [value]:
            words += [] if each is None else [f"--{name.replace('_', '-')}", str(each)]
    return words


@dataclass(frozen=True)
class Request:
    """The arguments of `write_report` that say what the page is about."""

    registry: Registry
    data: DataSource
    test: DataSource
    models: Models
    settings: dict[str, JsonValue] | None
    seeds: int
    folds: int | None
    threshold: float | None
    perturb: str | None
    options: ReadOptions
    log: Path | None

    def subjects(self) -> list[Subject]:
        """The named data, or else the project's gates, or else the example.

        The log's options serve the data too if it cannot be read without them.
        """
        if self.log is None:
            return list(self._subjects(self.options))
        own = _without(self.options, LOG_OPTIONS)
        subjects, used = _first_read(lambda each: list(self._subjects(each)), own, self.options)
        if len(subjects) > 1:
            raise InputError("--traffic is one bot's log, but the page has several. Name one DATA.")
        [subject], log = subjects, self.log
        is_gates = subject.log and realpath(subject.log) == realpath(log)
        known = subject.log_options if is_gates else NO_OPTIONS
        given = _overridden(known, self.options.model_dump(include=LOG_OPTIONS))
        # What the data needed may not have been meant for the log.
        unneeded = _overridden(known, self.options.model_dump(include={"user_rows"}))
        tries = [given] if used == own else [unneeded, given]
        messages, used = _first_read(lambda each: read_log(log, each), *tries)
        return [replace(subject, log=log, log_options=used, messages=messages)]

    def _subjects(self, options: ReadOptions) -> Iterator[Subject]:
        gates = self.registry.gates
        if _is_left_out(self.data) and gates:
            yield from (self._gated(name, options) for name in gates)
            return
        named = DEFAULT_DATA if _is_left_out(self.data) else self.data
        for source in open_several(named, self.test, options, self.registry):
            path = realpath(source.label)
            if own := [name for name, g in gates.items() if realpath(g.path(g.data)) == path]:
                yield from (self._gated(name, options) for name in own)
            else:
                data = replace(source, perturb=self.perturb)
                data.split()
                yield self._with_models(Subject(data, (), self.folds, self.threshold))

    def _gated(self, name: str, options: ReadOptions) -> Subject:
        """A gate's bot. Each argument replaces that one setting of the gate, and the rest stay."""
        gate = self.registry.gates[name]
        reading = _overridden(gate.read_options, options.model_dump(exclude={"user_rows"}))
        perturb = self.perturb or gate.perturb
        is_as_gated = (reading, perturb) == (gate.read_options, gate.perturb)
        if is_as_gated and self.test is None and self.folds is None:
            subject = Subject.of_gate(OpenGate.read(Project.open(self.registry), name))
            if self.threshold not in {None, gate.threshold}:
                warn(f'The gate "{name}" is judged at its own threshold, {gate.threshold:g}.')
        else:
            warn(f'The gate "{name}" is not judged, since its data is read or tested another way.')
            if self.test is not None or self.folds is not None:
                gate = gate.model_copy(update={"test": None, "folds": self.folds})
            data = replace(_gated_data(gate, self.registry, reading, self.test), perturb=perturb)
            log = gate.path(gate.traffic) if gate.traffic else None
            subject = Subject(data, (), gate.folds, log=log, log_options=gate.log_options)
        threshold = gate.threshold if self.threshold is None else self.threshold
        return self._with_models(replace(subject, threshold=threshold), gate.model)

    def _with_models(self, subject: Subject, default: str = DEFAULT_MODEL) -> Subject:
        models = self._named_models or open_models(self.registry, default, self.settings)
        return replace(subject, models=models, seeds=self.seeds, has_settings=bool(self.settings))

    @cached_property
    def _named_models(self) -> list[ModelHandle]:
        if _is_left_out(self.models):
            return []
        return open_models(self.registry, self.models, self.settings)


def _gated_data(
    gate: Gate, registry: Registry, options: ReadOptions, test: DataSource = None
) -> Data:
    """A gate's data, which may since have moved to another format than the one recorded."""
    test = test if gate.test is None else gate.path(gate.test)

    def read(options: ReadOptions) -> Data:
        data = open_data(gate.path(gate.data), test, options, registry)
        data = replace(data, perturb=gate.perturb)
        data.split()
        return data

    return _first_read(read, options, _without(options, {"format"}))[0]


def _first_read(
    read: Callable[[ReadOptions], Read], first: ReadOptions, *others: ReadOptions
) -> tuple[Read, ReadOptions]:
    """What `read` gives with the first options that it can use, and those options."""
    try:
        return read(first), first
    except InputError:
        for options in others:
            with suppress(InputError):
                if options != first:
                    return read(options), options
        raise


def _without(options: ReadOptions, names: set[str]) -> ReadOptions:
    return ReadOptions(**options.model_dump(exclude=names))


def _overridden(options: ReadOptions, given: Mapping[str, object]) -> ReadOptions:
    return ReadOptions.model_validate(
        options.model_dump() | {name: value for name, value in given.items() if value}
    )


def _is_left_out(given: object) -> bool:
    """Whether an argument names nothing. A DataFrame has no truth value, so `not` will not do."""
    return given is None or (isinstance(given, list | tuple) and not given)
