"""`init`: adds a gate to a project, and writes its first baseline."""

import tomllib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import tomlkit

from intentbench.core.errors import InputError, IntentbenchError
from intentbench.core.threshold import check_threshold
from intentbench.data.formats.reader import Reading
from intentbench.data.outputs import Output
from intentbench.engine.resolving import split_inputs
from intentbench.jobs.gate.api import open_gate, run_gate
from intentbench.jobs.gate.bot import Bot
from intentbench.jobs.gate.judging import GateVerdict
from intentbench.jobs.gate.pinning import inline, pin_reading
from intentbench.registry.base import ReadOptions
from intentbench.registry.catalogue import check_gate_name
from intentbench.registry.gates import DEFAULT_GATE, Gate, Sensitivity, baseline_name
from intentbench.registry.loading import (
    FORMAT_VERSION,
    PROJECT_FILE,
    bundled_registry,
    load_registry,
)
from intentbench.registry.models import DEFAULT_MODEL

_HEADING = f"""\
# Check:            pytest -m benchmark
# Accept a change:  pytest -m benchmark --ib-update
format_version = {FORMAT_VERSION}
"""
_SUGGESTIONS = """\
# The smallest drops worth failing on, overall and in one intent:
# min_drop = {defaults.min_drop}
# min_intent_drop = {defaults.min_intent_drop}

# Promises that hold whatever the baseline says:
# floors.accuracy = 0.8
# intent_floors.{intent} = {{ recall = 0.9 }}
# must_pass.{intent} = [{text}]
"""


def init(
    data: str | Path,
    *,
    name: str = DEFAULT_GATE,
    test: str | Path | None = None,
    model: str = DEFAULT_MODEL,
    threshold: float | None = None,
    options: ReadOptions | None = None,
    folder: str | Path = ".",
    on_read: Callable[[Reading], None] | None = None,
    traffic: str | Path | None = None,
) -> GateVerdict:
    """Add a gate to the `intentbench.toml` of `folder`, and write its first baseline there.

    `data` is the training data, which is cross-validated unless `test` gives a test set. `traffic`
    is a log of users' messages for the gate to replay. `options` say how to read the files;
    whatever had to be guessed is recorded in the gate. `on_read` is called with each file's
    `Reading` before training starts.

    Existing entries are kept, and a failure leaves no file behind.
    """
    check_gate_name(name)
    check_threshold(threshold)
    project, baseline = Path(folder, PROJECT_FILE), Path(folder, baseline_name(name))
    registry = load_registry(project) if project.exists() else bundled_registry()
    given = {
        "data": _seen_from(project, data),
        "test": None if test is None else _seen_from(project, test),
        "traffic": None if traffic is None else _seen_from(project, traffic),
        "model": model,
        "threshold": threshold,
    }
    fields = {field: value for field, value in given.items() if value is not None}
    options = options or ReadOptions()
    unpinned = Gate.model_validate(fields | dict(options), context=project)
    paths = [unpinned.path(path) for path in (unpinned.data, unpinned.test) if path]
    options = pin_reading(paths, options, registry, project.parent, on_read)
    fields |= options.model_dump(mode="json", exclude_defaults=True)
    entry = Gate.model_validate(fields, context=project)
    is_listed = name in registry.gates
    same = (entry.model_dump(), unpinned.model_dump())
    if is_listed and (baseline.exists() or registry.gates[name].model_dump() not in same):
        raise InputError(
            f'{project}: the gate "{name}" is already here, so nothing was written. Renew its '
            "baseline with `pytest -m benchmark --ib-update`, or add another gate with --name."
        )
    bot = open_gate(name, replace(registry, gates={name: entry}))
    if is_listed:
        return run_gate(bot, update=True)
    # An `init` that was killed leaves a baseline of these very rows, and no gate.
    if bot.baseline and not run_gate(bot).passed:
        raise InputError(
            f"{baseline}: is another gate's baseline, and this data does not pass it, so nothing "
            "was written. Remove the file, or choose another name with --name."
        )
    text, output = _with_gate(project, bot, fields), Output(project, reads=split_inputs(bot.split))
    verdict = run_gate(bot, update=True)
    try:
        output.write_text(text)
    except IntentbenchError:
        if not bot.baseline:
            baseline.unlink()
        raise
    return verdict


def _seen_from(project: Path, path: str | Path) -> str:
    """The path relative to the project if it is inside it, so that it works in any checkout."""
    whole, folder = Path(path).absolute(), project.parent.absolute()
    return (whole.relative_to(folder) if whole.is_relative_to(folder) else whole).as_posix()


def _with_gate(project: Path, bot: Bot, fields: dict[str, str | float]) -> str:
    example = next((row for row in bot.split.train if row.intent is not None), bot.split.train[0])
    suggestions = _SUGGESTIONS.format(
        defaults=Sensitivity(),
        intent=tomlkit.key(example.intent or "intent").as_string(),
        text=tomlkit.string(example.text).as_string(),
    )
    present = project.read_bytes().decode() if project.exists() else _HEADING
    text = f"{present}\n{tomlkit.dumps({'gates': {bot.name: inline(fields)}})}{suggestions}"
    try:
        tomllib.loads(text.removeprefix("\ufeff"))
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{project}: cannot take another gate ({error}). Write each as [gates.NAME]."
        ) from error
    return text
