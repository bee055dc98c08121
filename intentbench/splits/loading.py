"""Finds the split that a user means by a name or a path."""

import json
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from intentbench.core.errors import InputError, IntentbenchError, counted, suggest, warn
from intentbench.core.rows import Description, Row, by_intent, normalise
from intentbench.data.formats.reader import Reading, read, read_described, read_test
from intentbench.data.logs import Message
from intentbench.data.memory import InMemoryData
from intentbench.registry.base import ReadOptions
from intentbench.registry.catalogue import Registry
from intentbench.registry.datasets import FULL, ROBUSTNESS, SplitName
from intentbench.splits.named import TrainingPart
from intentbench.splits.perturbations import check_kind, perturbed
from intentbench.splits.split import Split
from intentbench.support.progress import announce

UNSEEN_NAMED = 20
_COLUMN_OPTIONS = ("text_column", "intent_column", "table_shape", "split_cells")
_BINARY_SUFFIXES = (".parquet", ".xlsx", ".xlsm")


@dataclass(frozen=True)
class Data:
    """The data that a user asked for, which is read when it is first needed.

    `source` is a split's name, a path or rows in memory; a string is taken for a split's name if
    it can be one. `test` replaces the source's own test set, and may be given alone.
    `perturb` names a robustness test to apply to the test rows. A model may learn from `log`.
    """

    registry: Registry
    source: str | Path | InMemoryData | None
    test: Path | InMemoryData | None = None
    options: ReadOptions = field(default_factory=ReadOptions)
    perturb: str | None = None
    log: Sequence[Message] = field(default=(), repr=False)
    _trainings: dict[int, TrainingPart] = field(default_factory=dict, init=False, repr=False)
    _splits: dict[int, Split] = field(default_factory=dict, init=False, repr=False)
    _files: dict[tuple[Path, bool], Reading] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        if self.source == "":
            raise InputError("The data's name is empty. Give a split's name or a path.")
        if self.perturb is not None:
            check_kind(self.perturb)

    @cached_property
    def perturbation(self) -> str | None:
        """The robustness test that `perturb` or the split's name asks for, if either does."""
        named = self.registry.perturbation(self.split_name) if self.split_name else None
        if named and self.perturb not in {None, named}:
            raise InputError(
                f"{self.source} already asks for {named}, and --perturb asks for {self.perturb}. "
                f"Keep one, or ask for {ROBUSTNESS}, which tests every kind."
            )
        return named or self.perturb

    @property
    def label(self) -> str:
        """The name under which its results are shown."""
        return str(self.source or self.test)

    def split(self, seed: int = 0) -> Split:
        """The split, which is read once. Only N-shot draws depend on `seed`."""
        seed = seed if self.split_name else 0
        if seed not in self._splits:
            self._splits[seed] = self._resolve(seed)
        return self._splits[seed]

    def _resolve(self, seed: int) -> Split:
        source, test = self.source, self.test
        if name := self.split_name:
            part = FULL if self.registry.perturbation(name) else name.test
            split = replace(self._training(name, seed).split(part), name=str(name))
        elif isinstance(source, InMemoryData):
            split = Split(self.label, source.train, source.test, source.validation)
        elif source:
            reading = self._read(Path(source))
            split = Split(self.label, reading.rows, descriptions=reading.descriptions)
        else:
            split = Split(self.label, ())
        if isinstance(test, InMemoryData):
            split = replace(split, test=test.test or test.train)
        elif test:
            split = replace(split, test=self._read(test, as_test=True).rows)
            if isinstance(source, str | Path) and not name:
                split = replace(split, train=_outside(test, split, Path(source)))
        if file := self.options.descriptions:
            split = _with_descriptions(
                split, read_described(Path(file), self.options, self.registry.formats)
            )
        self._report_idle_options()
        _report_unseen_intents(split)
        if kind := self.perturbation:
            split = replace(split, test=[perturbed(row, kind) for row in split.test])
        return with_log(split, self.log, split.test or split.train) if self.log else split

    def siblings(self, seed: int = 0) -> Iterator[Split]:
        """The splits with the same training data and another test set, if they can be loaded.

        Robustness tests are left out, since they would make an ordinary run several times slower.
        """
        name = self.split_name
        if name is None or self.test or self.log or self.options.descriptions:
            return
        for test in self.registry.test_parts(name.dataset, name.train):
            is_own = test == name.test and not self.perturbation
            if not is_own and not self.registry.perturbation(name._replace(test=test)):
                with suppress(IntentbenchError):
                    yield self._training(name, seed).split(test)

    def is_redrawn(self, seed: int) -> bool:
        """Whether `seed` draws other training rows than the first seed does."""
        return set(self.split(seed).train) != set(self.split(0).train)

    def _report_idle_options(self) -> None:
        in_memory = any(isinstance(each, InMemoryData) for each in (self.source, self.test))
        if self.options != ReadOptions() and not in_memory:
            files = {str(file) for reading in self._files.values() for file in reading.files}
            has_tables = any(reading.has_tables for reading in self._files.values())
            name = self.test if self.test and self.split_name else self.label
            warn_of_idle_options(str(name), self.options, files, has_tables=has_tables)

    @cached_property
    def split_name(self) -> SplitName | None:
        """The split that `source` names, or `None` if it is a path or rows in memory."""
        if not isinstance(self.source, str):
            return None
        try:
            return self.registry.split_name(self.source)
        except InputError as error:
            path = Path(self.source)
            if os.path.exists(path):  # noqa: PTH110, since Path.exists raises on an overlong name
                return None
            if path.suffix or path.is_absolute():
                raise InputError(f"{path}: no such file or folder. Check the path.") from None
            raise InputError(f"{self.source} is neither a path nor a split. {error}") from None

    def _training(self, name: SplitName, seed: int) -> TrainingPart:
        if seed not in self._trainings:
            self._trainings[seed] = TrainingPart(self.registry, name, seed)
        return self._trainings[seed]

    @property
    def annotations(self) -> int:
        """How many entities and slots are marked in the files. Rows do not keep these marks."""
        return sum(reading.annotations for reading in self._files.values())

    @property
    def unread(self) -> list[Path]:
        """The files of its folders and zips that gave no rows."""
        return [path for reading in self._files.values() for path in reading.ignored]

    def _read(self, path: Path, *, as_test: bool = False) -> Reading:
        if (path, as_test) not in self._files:
            formats, training = self.registry.formats, next(iter(self._files.values()), None)
            self._files[path, as_test] = (
                read_test(path, training, self.options, formats)
                if training
                else read(path, self.options, formats, as_test=as_test)
            )
        return self._files[path, as_test]


def with_log(split: Split, log: Iterable[Message], tested: Iterable[Row] = ()) -> Split:
    """The split with each different message of a log, unless it is `tested` or has a label."""
    messages = {normalise(text): text for text in sorted({each.text for each in log})}
    asked = {normalise(text) for row in tested for text in (row.text, row.unperturbed.text)}
    known = asked | {normalise(row.text) for row in (*split.train, *split.validation)}
    if left := len(asked & messages.keys()):
        announce(
            f"Left out {counted(left, 'different message')} of the log: they are being tested."
        )
    return replace(split, unlabelled=[text for key, text in messages.items() if key not in known])


def _with_descriptions(split: Split, added: Sequence[Description]) -> Split:
    """The split with more descriptions, which replace its own of the same intents."""
    known = set(split.intents)
    for each in added:
        if known and each.intent not in known:
            warn(
                f'{each.place}: "{each.intent}" has no examples, so it is an intent with only '
                f"its description.{suggest(each.intent, known)}"
            )
    merged = {each.intent: each for each in split.descriptions}
    for each in added:
        old = merged.get(each.intent)
        if old and old.tool and not each.tool:
            tool = json.dumps(json.loads(old.tool) | {"description": each.text})
            merged[each.intent] = replace(each, tool=tool)
        else:
            merged[each.intent] = each
    return replace(split, descriptions=list(merged.values()))


def _outside(test: Path, split: Split, source: Path) -> Sequence[Row]:
    """The training rows, less those of a test set that lies inside the training folder."""
    rows = split.train
    test = test.resolve()
    if source.resolve() not in test.parents:
        return rows
    files = {row.file for row in rows}
    tested = {file for file in files if Path(file).resolve().is_relative_to(test)}
    if tested == files and not split.descriptions:
        raise InputError(f"{source}: holds no training data beside the test set. Check the path.")
    return [row for row in rows if row.file not in tested]


def _report_unseen_intents(split: Split) -> None:
    trained = set(split.intents)
    unseen = [rows[0] for intent, rows in by_intent(split.test).items() if intent not in trained]
    if unseen and trained:
        named = " ".join(
            f'"{row.intent}" ({row.place}).{suggest(str(row.intent), trained)}'
            for row in unseen[:UNSEEN_NAMED]
        )
        rest = f" `intentbench audit` lists all {len(unseen):,}." if unseen[UNSEEN_NAMED:] else ""
        warn(
            f"{split.name}: these test intents have no training rows, so their rows count as "
            f"wrong: {named}{rest}"
        )


def warn_of_idle_options(
    name: str, options: ReadOptions, files: Collection[str], *, has_tables: bool = True
) -> None:
    """Warn of each given option that applies to none of the `files`. A named split has no files."""
    is_binary = all(Path(file).suffix.lower() in _BINARY_SUFFIXES for file in files)
    for option in (option for option, value in options if value not in (None, (), [])):
        if option in {"user_rows", "descriptions"}:  # they are for other files
            continue
        if not files:
            purpose = "a file of your own, and this is a named split"
        elif option in _COLUMN_OPTIONS and not has_tables:
            purpose = "a table, and this is a bot's export"
        elif option == "encoding" and is_binary:
            purpose = "a text file, and this is a binary one"
        else:
            continue
        warn(f"{name}: --{option.replace('_', '-')} has no effect. It is for reading {purpose}.")
