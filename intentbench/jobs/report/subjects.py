"""Decides which data a report is about, and which gate watches each piece of it."""

from dataclasses import dataclass, replace
from os.path import realpath

from intentbench.engine.resolving import DEFAULT_DATA, DataSource, open_data, open_several
from intentbench.jobs.gate.api import open_gate
from intentbench.jobs.gate.bot import Bot
from intentbench.registry.base import ReadOptions
from intentbench.registry.catalogue import Registry
from intentbench.splits.loading import Data


@dataclass(frozen=True)
class Subject:
    """One piece of data in a report, and how to score it. `bot` is its gate's, if it has one."""

    data: Data
    folds: int | None
    threshold: float | None
    bot: Bot | None = None


def is_left_out(given: object) -> bool:
    """Whether an argument names nothing. A DataFrame has no truth value, so `not` will not do."""
    return given is None or (isinstance(given, list | tuple) and not given)


def open_subjects(
    data: DataSource,
    test: DataSource,
    folds: int | None,
    threshold: float | None,
    perturb: str | None,
    options: ReadOptions | None,
    registry: Registry,
) -> list[Subject]:
    """The subjects of a report: the named data, or else the project's gates, or else the example.

    Named data gets its gate's verdict, unless it is to be read or scored in another way.
    """
    paths = {name: gate.path(gate.data) for name, gate in registry.gates.items()}
    is_plain = all(each is None for each in (test, folds, threshold, perturb))
    gated = paths if is_plain and options in (None, ReadOptions()) else {}
    if is_left_out(data) and gated:
        return [_gated(name, registry) for name in gated]
    named = ([*paths.values()] or DEFAULT_DATA) if is_left_out(data) else data
    subjects = []
    for source in open_several(named, test, options, registry):
        gates = [name for name, path in gated.items() if realpath(path) == realpath(source.label)]
        subjects += [_gated(name, registry) for name in gates] or [
            Subject(replace(source, perturb=perturb), folds, threshold)
        ]
    return subjects


def _gated(name: str, registry: Registry) -> Subject:
    bot = open_gate(name, registry)
    gate = bot.gate
    test = None if gate.test is None else gate.path(gate.test)
    data = open_data(gate.path(gate.data), test, gate.read_options, registry)
    return Subject(replace(data, perturb=gate.perturb), bot.fold_count, gate.threshold, bot)
