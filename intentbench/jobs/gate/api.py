"""Run a project's gate, and compare saved runs."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from intentbench.core.errors import DataWarning, InputError, counted, suggest
from intentbench.data.logs import Message, read_log
from intentbench.data.outputs import Output
from intentbench.engine.evaluation import Evaluation, load_run
from intentbench.engine.resolving import split_inputs
from intentbench.jobs.gate.baseline import Baseline
from intentbench.jobs.gate.bot import Bot, is_ours
from intentbench.jobs.gate.comparison import Comparison, compare_runs
from intentbench.jobs.gate.judging import GateVerdict, judge
from intentbench.jobs.gate.promises import check_promises
from intentbench.jobs.gate.robustness import check_perturbation
from intentbench.jobs.gate.shortcut import SHORTCUT_TAKEN, old_replies_if_they_stand
from intentbench.jobs.gate.snapshot import snapshot
from intentbench.jobs.gate.untouched import is_untouched, recalled, remember
from intentbench.models.handle import ModelHandle
from intentbench.registry.base import ReadOptions
from intentbench.registry.catalogue import Registry
from intentbench.registry.gates import Gate, Sensitivity, baseline_name
from intentbench.registry.loading import load_registry
from intentbench.registry.models import ModelEntry
from intentbench.splits.loading import Data
from intentbench.splits.split import Split
from intentbench.support.progress import announce


def gate(
    name: str | None = None, *, update: bool = False, registry: Registry | None = None
) -> GateVerdict:
    """Check a bot against its baseline, as `pytest -m benchmark` does, and return the verdict.

    `name` is a gate of the nearest `intentbench.toml`, and may be left out if there is only one.
    With `update`, the bot as it is now becomes the new baseline. A failed gate raises nothing: look
    at the verdict's `passed`.
    """
    return run_gate(open_gate(name, registry or load_registry(), update=update), update=update)


def open_gate(name: str | None, registry: Registry, *, update: bool = False) -> Bot:
    """Read a gate's data, baseline and traffic. Raises `InputError` if any is unusable."""
    name = _choose(name, list(registry.gates), "gate", "Create one with `intentbench init DATA`.")
    entry = registry.gates[name]
    test = None if entry.test is None else entry.path(entry.test)
    with _gathering_warnings() as found:
        split = Data(registry, entry.path(entry.data), test, entry.read_options).split()
        model = registry.model(entry.model)
        baseline = Baseline.open(entry.path(baseline_name(name)), mend=update)
        traffic, declared = _traffic(name, entry, split), list(_own_entries(registry, entry.model))
        bot = Bot(name, entry, model, split, baseline, traffic, declared, found)
        if not is_untouched(bot):
            ModelHandle(entry.model, model)
        check_promises(bot)
        check_perturbation(bot)
    return bot


def run_gate(bot: Bot, *, update: bool = False, hurry: bool = False) -> GateVerdict:
    """Train and judge an opened gate.

    `hurry` skips the training that cannot change the outcome, so the verdict may have no
    comparison.
    """
    hurry = hurry and not update
    if hurry and (verdict := recalled(bot)):
        return verdict
    requests = [_requests(bot)] if bot.traffic and bot.is_service else []
    for line in requests:
        announce(line)
    with _gathering_warnings() as found:
        standing = old_replies_if_they_stand(bot) if hurry else None
        replies = standing or bot.new.sit(*bot.questions)
        verdict = judge(bot, replies)
    every = list(dict.fromkeys([*bot.warnings, *found, *verdict.warnings]))
    verdict = replace(verdict, notes=[*verdict.notes, *requests], warnings=every)
    if standing:
        return replace(
            verdict, comparison=None, baseline_accuracy=None, notes=[*verdict.notes, SHORTCUT_TAKEN]
        )
    if update:
        output = Output(bot.gate.path(baseline_name(bot.name)), reads=split_inputs(bot.split))
        baseline, verdict = snapshot(bot, replies, verdict), verdict.after_update()
        remember(bot, baseline, verdict)
        output.write_text(baseline.text())
    elif bot.baseline and is_untouched(bot):
        remember(bot, bot.baseline, verdict)
    return verdict


def _traffic(name: str, entry: Gate, split: Split) -> Sequence[Message]:
    if entry.traffic is None:
        return ()
    path = entry.path(entry.traffic)
    if path.resolve() in {Path(file).resolve() for file in {row.file for row in split.train}}:
        raise InputError(
            f'{path}: is the traffic of the gate "{name}", and is also read as its training data. '
            "Keep the log outside the data."
        )
    return read_log(path, ReadOptions(text_column=entry.traffic_column))


def _own_entries(registry: Registry, model: str | None) -> Iterator[ModelEntry]:
    """The project's entry for a model, then each of its `base` entries that is not built in."""
    while model is not None and model in registry.models and not is_ours(model):
        yield registry.models[model]
        model = registry.models[model].base


def _requests(bot: Bot) -> str:
    different = len({message.text for message in bot.traffic})
    return (
        f"Replaying {bot.gate.traffic} takes {counted(len(bot.replayed), 'request')} to "
        f"{bot.gate.model}, for a log of {counted(different, 'different message')}. Set the "
        'gate\'s "traffic_limit" to send fewer.'
    )


@contextmanager
def _gathering_warnings() -> Iterator[list[str]]:
    """Collect the text of each `DataWarning` in the yielded list, and still issue it as usual."""
    found: list[str] = []
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", DataWarning)
            yield found
    finally:
        for each in {str(each.message): each for each in caught}.values():
            if issubclass(each.category, DataWarning):
                found.append(str(each.message))
            warnings.warn_explicit(each.message, each.category, each.filename, each.lineno)


def compare(
    old: str | Path,
    new: str | Path,
    *,
    model: str | None = None,
    sensitivity: Sensitivity | None = None,
) -> Comparison:
    """Test whether the run saved in `new` is worse than the one saved in `old`.

    Both are files from `intentbench run --save`. `model` picks the run if a file holds several.
    `sensitivity` sets how large and how significant a drop must be to count.
    """
    runs = [_saved_run(Path(path), model) for path in (old, new)]
    comparison = compare_runs(runs[0], runs[1], sensitivity or Sensitivity())
    if not comparison.overall.paired:
        raise InputError(f"{old} and {new} share no utterance. Compare runs on the same data.")
    return comparison


def _saved_run(path: Path, model: str | None) -> Evaluation:
    runs = {run.model: run for run in load_run(path) if run.trials}
    try:
        wanted = model if len(runs) > 1 else None
        return runs[_choose(wanted, list(runs), "model", "Save the run again.")]
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _choose(name: str | None, known: list[str], kind: str, if_none: str) -> str:
    """Check that `name` is one of `known`. It may be `None` if there is only one."""
    if not known:
        raise InputError(f"There is no {kind}. {if_none}")
    if name is None and len(known) > 1:
        raise InputError(f"There are several {kind}s: {', '.join(known)}. Name the {kind}.")
    if name is not None and name not in known:
        hint = suggest(name, known) or f" There are: {', '.join(known)}."
        raise InputError(f'There is no {kind} "{name}".{hint}')
    return name or known[0]
