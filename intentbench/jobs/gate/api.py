"""Run a project's gate, and compare saved runs."""

from dataclasses import replace
from pathlib import Path

from intentbench.core.errors import InputError, suggest
from intentbench.data.outputs import Output
from intentbench.engine.evaluation import Evaluation
from intentbench.engine.inputs import split_inputs
from intentbench.engine.saved import load_run
from intentbench.jobs.gate.baseline import Baseline
from intentbench.jobs.gate.bot import Bot
from intentbench.jobs.gate.comparison import Comparison, compare_runs
from intentbench.jobs.gate.judging import GateVerdict, judge
from intentbench.jobs.gate.promises import check_promises
from intentbench.models.handle import ModelHandle
from intentbench.registry.catalogue import Registry
from intentbench.registry.gates import Sensitivity, baseline_name
from intentbench.registry.loading import load_registry
from intentbench.splits.loading import Data


def gate(
    name: str | None = None, *, update: bool = False, registry: Registry | None = None
) -> GateVerdict:
    """Judge a gate of the nearest `intentbench.toml`. `update` accepts the bot as it is."""
    return run_gate(open_gate(name, registry or load_registry()), update=update)


def open_gate(name: str | None, registry: Registry) -> Bot:
    """Read all that the gate names. What is wrong with its configuration is raised here."""
    name = _choose(name, list(registry.gates), "gate", "`intentbench init DATA` makes one.")
    entry = registry.gates[name]
    test = None if entry.test is None else entry.path(entry.test)
    split = Data(registry, entry.path(entry.data), test, entry.read_options).split()
    model = registry.model(entry.model)
    ModelHandle(entry.model, model)
    bot = Bot(name, entry, model, split)
    if (path := entry.path(baseline_name(name))).exists():
        bot = replace(bot, baseline=Baseline.read(path))
    check_promises(bot)
    return bot


def run_gate(bot: Bot, *, update: bool = False) -> GateVerdict:
    replies = bot.ask()
    verdict = judge(bot, replies)
    if not update:
        return verdict
    output = Output(bot.gate.path(baseline_name(bot.name)), reads=split_inputs(bot.split))
    output.write_text(bot.snapshot(replies).text())
    return verdict.after_update()


def compare(
    old: str | Path,
    new: str | Path,
    *,
    model: str | None = None,
    sensitivity: Sensitivity | None = None,
) -> Comparison:
    """The regression verdict on two saved runs. `model` picks one from a file of several."""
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
    """`name`, which may be left out if there is only one."""
    if not known:
        raise InputError(f"There is no {kind}. {if_none}")
    if name is None and len(known) > 1:
        raise InputError(f"There are several {kind}s: {', '.join(known)}. Name the {kind}.")
    if name is not None and name not in known:
        hint = suggest(name, known) or f" There are: {', '.join(known)}."
        raise InputError(f'There is no {kind} "{name}".{hint}')
    return name or known[0]
