"""Reads a project's gates: each bot as it is now, and the older one that it is compared with."""

import filecmp
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from intentbench.core.errors import DataWarning, InputError, IntentbenchError
from intentbench.core.rows import Description, Row
from intentbench.data.domain import domain_places, read_domain
from intentbench.data.formats.reader import read
from intentbench.data.logs import Message, read_log
from intentbench.jobs.gate.baseline import Acceptance, Baseline
from intentbench.jobs.gate.bot import GatedBot
from intentbench.jobs.gate.privacy import masked
from intentbench.registry.catalogue import Registry
from intentbench.registry.gates import Demands, Gate, baseline_name
from intentbench.registry.loading import (
    PROJECT_FILE,
    bundled_registry,
    find_project_file,
    load_registry,
)
from intentbench.registry.models import PROMPT, PROMPT_FILE
from intentbench.splits.loading import Data
from intentbench.splits.split import Split
from intentbench.support.digest import digest
from intentbench.support.git import Commit, Repository, pull_request_base

NO_GATE = "Create a gate with `intentbench init DATA`."


class NoBaseError(InputError):
    """There is no old bot to compare with. It is an alarm, so that a mended one can be merged."""


@dataclass(frozen=True)
class Base:
    """The old bot, from a commit or from a baseline file, and the `name` of that source.

    `gate` holds the settings that it had, but `bot` is tested in the way that the new one is.
    `stored` has its answers if it cannot be trained again. `forgotten` counts its test rows whose
    text is no longer known, and `fault` says why the baseline had to stand in for a commit.
    `baseline` is the base's copy of that file, whether or not it serves as `stored`.
    """

    name: str
    gate: Gate
    bot: GatedBot
    stored: Baseline | None = None
    forgotten: int = 0
    fault: str = ""
    baseline: Baseline | None = None


@dataclass(frozen=True)
class Project:
    """The gates of an `intentbench.toml`, and the `commit` that they are compared with, if any."""

    registry: Registry
    file: Path
    commit: Commit | None = None
    against: str | None = None

    @classmethod
    def open(cls, registry: Registry, against: str | None = None, file: Path | None = None) -> Self:
        """`against` names the base, in place of the pull request's or the default branch."""
        gates, wanted = registry.gates.values(), against or pull_request_base()
        file = file or next((gate.file for gate in gates), None) or find_project_file(Path())
        if file is None:
            raise InputError(f"There is no {PROJECT_FILE} here. {NO_GATE}")
        if repository := Repository.around(file.parent):
            inputs = [gate.path(each) for gate in gates for each in _files(gate, registry) if each]
            inputs += [place for gate in gates for place in _domain_places(gate, gate.folder)]
            # A project of floors or tables alone must not depend on the state of its repository.
            with suppress(*() if gates or wanted else (IntentbenchError,)):
                return cls(registry, file, repository.base(against, [file, *inputs]), against)
        elif wanted and gates:
            raise InputError(
                f'{file}: is not in a git repository, so it cannot be compared with "{wanted}". '
                "Run the gate in a clone."
            )
        return cls(registry, file)

    @property
    def names(self) -> list[str]:
        """Today's gates, and then those that were deleted since the base."""
        with suppress(NoBaseError):
            renamed = set(map(self._former, self.registry.gates))
            return [*self.registry.gates, *(n for n in self._before.gates if n not in renamed)]
        return list(self.registry.gates)

    def baseline_path(self, name: str) -> Path:
        return self.file.parent / baseline_name(name)

    def is_held(self, name: str) -> bool:
        """Whether the base commit has the gate, or may have: the baseline file serves otherwise."""
        with suppress(NoBaseError):
            return self._former(name) in self._before.gates
        return True

    def spent(self, name: str) -> Sequence[Acceptance]:
        """The acceptances that the base already had. They were for earlier changes."""
        with suppress(NoBaseError), self._reading_base() as scratch:
            return stored.accepted if (stored := self._committed_baseline(name, scratch)) else ()
        return ()

    def base(self, new: GatedBot, recorded: Baseline | None) -> Base:
        """The old version of a bot. `recorded` is its baseline file as it is now."""
        name = new.name
        if not self.is_held(name):
            if recorded is None:
                raise NoBaseError(f"The baseline, {baseline_name(name)}, is missing.")
            return _from_baseline("the baseline", recorded, new)
        try:
            return self._committed_bot(new)
        except NoBaseError as error:
            with suppress(NoBaseError), self._reading_base() as scratch:
                if stored := self._committed_baseline(name, scratch):
                    base = _from_baseline(f"the baseline of {self.commit}", stored, new)
                    return replace(base, fault=str(error))
            raise

    def _committed_bot(self, new: GatedBot) -> Base:
        gate, name = self._before.gates[self._former(new.name)], f"the baseline of {self.commit}"
        with self._reading_base() as scratch:
            stored = self._committed_baseline(new.name, scratch)
            data, described = (self._copy(each, scratch) for each in (gate.data, gate.descriptions))
            if data is None or (gate.descriptions and not described) or self._has_ignored_rows(new):
                if stored is None:
                    raise InputError(f"it has neither all of {gate.data} nor a baseline.")
                return replace(_from_baseline(name, stored, new), gate=gate)
            split = _read(self._before, gate, data, self._copy(gate.test, scratch), described)
            tested, forgotten = (split.test, 0) if split.test else _stored_test_rows(stored, new)
            domains = (self._copy(place, scratch) for place in _domain_places(gate, self._home))
            domain = read_domain([*filter(None, domains)])
            old = _tested_like(new, gate, split.train, split.descriptions, tested, domain)
            model = self._before.model(gate.model)
            model = model.with_prompt_read(lambda file: self._copy(file, scratch))
            if model.model_dump() != new.model.model_dump():
                old = replace(old, model=model)
            if not old.can_be_remade:
                stored = _comparable(stored, new)
                return Base(name, gate, replace(old, pinned=stored.fold_of), stored, forgotten)
            log = self._copy(gate.traffic, scratch)
            old = replace(old, traffic=self._departed_messages(new, gate, log))
            old = stored.lent_to(old) if stored else old
            return Base(str(self.commit), gate, old, None, forgotten, baseline=stored)

    def _former(self, name: str) -> str:
        """A gate's name in the base. A new gate follows on from one that is gone, if it can."""
        with suppress(NoBaseError):
            now, before = self.registry.gates, self._before.gates
            gone, added = [n for n in before if n not in now], [n for n in now if n not in before]
            if name in added:
                alike = [each for each in gone if before[each].data == now[name].data]
                return next(iter(alike or gone * (len(gone) == len(added) == 1)), name)
        return name

    @cached_property
    def _home(self) -> Path:
        """The project's folder in the base commit, which differs if it has been moved since."""
        files = self.commit.named(PROJECT_FILE) if self.commit else []
        left = [file for file in files if not file.exists()]
        is_moved = left and self.file.parent.resolve() / PROJECT_FILE not in files
        return left[0].parent if is_moved else self.file.parent

    @cached_property
    def _before(self) -> Registry:
        if self.commit is None:
            return bundled_registry()
        with self._reading_base() as scratch:
            file = self._copy(self.file.name, scratch)
            return load_registry(file) if file else bundled_registry()

    @contextmanager
    def _reading_base(self) -> Iterator[Path]:
        """Yield a folder for the base's files. Their faults are not those of today's files."""
        with (
            TemporaryDirectory() as folder,
            warnings.catch_warnings(action="ignore", category=DataWarning),
        ):
            try:
                yield (scratch := Path(folder).resolve())
            except InputError as error:
                problem = str(error).replace(f"{scratch / 'tree'}/", "")
                raise NoBaseError(
                    f"The bot of {self.commit} cannot be read, whether or not this change mends "
                    f"it. There, {problem}"
                ) from error

    def _copy(self, path: str | Path | None, scratch: Path) -> Path | None:
        return self.commit.copy(self._home / path, scratch) if self.commit and path else None

    def _committed_baseline(self, name: str, scratch: Path) -> Baseline | None:
        file = self._copy(baseline_name(self._former(name)), scratch)
        return Baseline.open(file, mend=True) if file else None

    def _has_ignored_rows(self, bot: GatedBot) -> bool:
        files = {Path(row.file) for row in bot.split.all_examples}
        data = bot.gate.path(bot.gate.data)
        return bool(self.commit and self.commit.repository.ignores_any(files, within=data))

    def _departed_messages(self, new: GatedBot, gate: Gate, log: Path | None) -> list[Message]:
        """The base's messages that today's log lacks. They are replayed too."""
        today = new.gate.traffic and new.gate.path(new.gate.traffic)
        if not (log and today) or filecmp.cmp(log, today, shallow=False):
            return []
        known, file = {each.text for each in new.traffic}, f"{gate.traffic} of {self.commit}"
        messages = read_log(log, gate.log_options)
        return [replace(each, file=file) for each in messages if each.text not in known]


def read_bot(registry: Registry, name: str) -> GatedBot:
    """A gate's bot as it is now. Raises `InputError` if its files or its model are unusable."""
    gate = registry.gates[name]
    test, described = (gate.path(each) if each else None for each in (gate.test, gate.descriptions))
    split = _read(registry, gate, gate.path(gate.data), test, described)
    traffic: Sequence[Message] = ()
    if gate.traffic is not None:
        log = gate.path(gate.traffic)
        if log.resolve() in {Path(file).resolve() for file in {row.file for row in split.train}}:
            raise InputError(
                f'{log}: is the traffic of the gate "{name}", and is also read as its training '
                "data. Keep the log outside the data."
            )
        traffic = read_log(log, gate.log_options)
    # Only the project's own settings count, so that upgrading intentbench changes nothing.
    own, model = [], gate.model
    while model in registry.models and model not in bundled_registry().models:
        entry = registry.models[model]
        own.append((entry.base, entry.import_path, entry.settings))
        model = entry.base or ""
    domain = read_domain(_domain_places(gate, gate.folder))
    named = registry.model(gate.model)
    entry = named.with_prompt_read()
    prompt = [entry.settings[PROMPT]] if entry is not named else []
    return GatedBot(name, gate, entry, split, traffic, domain, digest([*own, *prompt])[:12])


def _files(gate: Gate, registry: Registry) -> list[str | None]:
    """The files that make the bot what it is."""
    prompt = registry.model(gate.model).settings.get(PROMPT_FILE)
    return [gate.data, gate.test, gate.descriptions, str(prompt) if prompt else None]


def _read(
    registry: Registry, gate: Gate, data: Path, test: Path | None, described: Path | None
) -> Split:
    options = gate.read_options.model_copy(update={"descriptions": described and str(described)})
    try:
        split = Data(registry, data, test, options).split()
    except InputError as error:
        # The recorded format keeps strays out of a folder, but the whole bot may move to another.
        options, has_moved = options.model_copy(update={"format": None}), False
        with suppress(InputError):
            has_moved = gate.format not in {None, *read(data, options, registry.formats).formats}
        if not has_moved:
            raise InputError(
                re.sub(r"(?<![\w-])--([a-z][a-z-]+)", _as_field, str(error))
            ) from error
        split = Data(registry, data, test, options).split()
    intents = set(split.intents)
    return replace(split, test=[replace(r, intent=masked(r.intent, intents)) for r in split.test])


def _as_field(option: re.Match[str]) -> str:
    return f"the gate's field {option[1].replace('-', '_')}"


def _domain_places(gate: Gate, home: Path) -> list[Path]:
    return domain_places(home / gate.data, home)


def _from_baseline(name: str, stored: Baseline, new: GatedBot) -> Base:
    settings = stored.model_dump(include={"model", "threshold", "folds", "perturb"})
    settings["test"] = (new.gate.test or "a test set") if stored.test else None
    domain = new.domain
    # Before version 3 neither was stored, so they are taken to be as they are today.
    if stored.demands is not None:
        settings |= dict(Demands.model_validate(stored.demands))
        domain = frozenset(stored.domain) if stored.domain else None
    gate = new.gate.model_copy(update=settings)
    tested, forgotten = _stored_test_rows(stored, new)
    # Nor were descriptions.
    described = new.split.descriptions if stored.demands is None else stored.described
    old = _tested_like(new, gate, stored.training_rows(new.split.train), described, tested, domain)
    old = replace(old, pinned=stored.fold_of if stored.folds == new.fold_count else {})
    if is_ours := stored.model in bundled_registry().models:
        old = replace(old, model=bundled_registry().model(stored.model))
    is_retrained = (is_ours or stored.is_of(new)) and old.is_reproducible
    answers = None if is_retrained else _comparable(stored, new)
    return Base(name, gate, old, answers, forgotten, baseline=stored)


def _stored_test_rows(stored: Baseline | None, new: GatedBot) -> tuple[Sequence[Row], int]:
    """The baseline's test rows whose text is known, and how many others it has."""
    if not (stored and stored.test):
        return (), 0
    known = list(stored.answers(new.split.test))
    return known, 0 if stored.test[0].text else len(stored.test) - len(known)


def _tested_like(
    new: GatedBot,
    gate: Gate,
    train: Sequence[Row],
    descriptions: Sequence[Description],
    test: Sequence[Row],
    domain: frozenset[str] | None,
) -> GatedBot:
    """The old bot, under the new one's method. Its rows have no places in today's files."""
    method = new.gate.model_dump(include={"test", "folds", "perturb"})
    test = (test or new.split.test) if new.split.test else ()
    train, test = ([Row(row.text, row.intent) for row in rows] for rows in (train, test))
    split = replace(new.split, train=train, test=test, descriptions=descriptions)
    return GatedBot(new.name, gate.model_copy(update=method), new.model, split, domain=domain)


def _comparable(stored: Baseline | None, new: GatedBot) -> Baseline:
    """The stored answers, or none if they were not got by the method that is used now."""
    if stored and (stored.folds, stored.perturb) == (new.fold_count, new.gate.perturb):
        return stored
    return Baseline.empty()
