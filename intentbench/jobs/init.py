"""`init`: adds a gate to a project, and writes its first baseline."""

import tomllib
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import tomlkit
from pydantic import JsonValue

from intentbench.core.errors import InputError, IntentbenchError, counted, listing, quoted
from intentbench.core.rows import Row, RowCounts
from intentbench.core.threshold import check_threshold
from intentbench.data.formats.reader import Reading, pinned, read, read_test, seen_from
from intentbench.data.outputs import Output
from intentbench.engine.resolving import open_model, split_inputs
from intentbench.jobs.gate.api import OpenGate
from intentbench.jobs.gate.baseline import UPDATE
from intentbench.jobs.gate.bot import GatedBot
from intentbench.jobs.gate.project import Project
from intentbench.jobs.gate.verdict import GateVerdict
from intentbench.registry.base import FileOptions, ReadOptions
from intentbench.registry.catalogue import Registry, check_gate_name
from intentbench.registry.gates import DEFAULT_GATE, Gate, Sensitivity, baseline_name
from intentbench.registry.loading import (
    FORMAT_VERSION,
    PROJECT_FILE,
    bundled_registry,
    load_registry,
)
from intentbench.registry.models import DEFAULT_MODEL, ModelEntry

ROWS_SHOWN = 3
_HEADING = f"""\
# Check:            intentbench gate
# Accept an alarm:  intentbench gate --update
format_version = {FORMAT_VERSION}
"""
_SUGGESTIONS = """\
# The smallest drops worth failing on, overall and in one intent:
# min_drop = {defaults.min_drop}
# min_intent_drop = {defaults.min_intent_drop}

# Requirements that hold whatever the old bot did:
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
    settings: dict[str, JsonValue] | None = None,
) -> GateVerdict:
    """Add a gate to the `intentbench.toml` of `folder`, and write its first baseline there.

    `data` is the training data, which is cross-validated unless `test` gives a test set. `traffic`
    is a log of users' messages for the gate to replay. `options` say how to read the files;
    whatever had to be guessed is recorded in the gate. `on_read` is called with each file's
    `Reading` before training starts. With `settings`, the gate gets a variant of `model` that has
    them.

    Existing entries are kept, and a failure leaves no file behind.
    """
    check_gate_name(name)
    check_threshold(threshold)
    project, baseline = Path(folder, PROJECT_FILE), Path(folder, baseline_name(name))
    registry = load_registry(project) if project.exists() else bundled_registry()
    variants: dict[str, dict[str, Any]] = {}
    if settings:
        checked = open_model(registry, model, settings).entry.settings
        variant: dict[str, Any] = {"base": model} if model in registry.models else {"class": model}
        variants[model := f"{name}-model"] = variant | {
            "settings": {setting: checked[setting] for setting in settings}
        }
        added = ModelEntry.model_validate(variants[model], context=project)
        registry = replace(registry, models={**registry.models, model: added})
    given = {
        "data": seen_from(project.parent, Path(data)),
        "test": None if test is None else seen_from(project.parent, Path(test)),
        "traffic": None if traffic is None else seen_from(project.parent, Path(traffic)),
        "model": model,
        "threshold": threshold,
    }
    fields = {field: value for field, value in given.items() if value is not None}
    options = options or ReadOptions()
    if file := options.descriptions:
        options = options.model_copy(update={"descriptions": seen_from(project.parent, Path(file))})
    unpinned = Gate.model_validate(fields | dict(options), context=project)
    paths = [unpinned.path(path) for path in (unpinned.data, unpinned.test) if path]
    options = _pin_reading(paths, options, registry, project.parent, on_read)
    fields |= options.model_dump(mode="json", exclude_defaults=True)
    entry = Gate.model_validate(fields, context=project)
    is_listed = name in registry.gates
    same = (entry.model_dump(), unpinned.model_dump())
    if is_listed and (baseline.exists() or registry.gates[name].model_dump() not in same):
        raise InputError(
            f'{project}: the gate "{name}" is already here, so nothing was written. Renew its '
            f"baseline with {UPDATE}, or add another gate with --name."
        )
    alone = Project(replace(registry, gates={name: entry}), project)
    opened = OpenGate.read(alone, name, update=True)
    bot = opened.bot
    assert bot is not None
    if is_listed:
        return opened.run()
    # An `init` that was killed leaves a baseline of these very rows, and no gate.
    if opened.recorded and not replace(opened, update=False).run().passed:
        raise InputError(
            f"{baseline}: is another gate's baseline, and this data does not pass it, so nothing "
            "was written. Remove the file, or choose another name with --name."
        )
    text = _with_gate(project, bot, fields, variants)
    output = Output(project, reads=split_inputs(bot.split), overwrite=True)
    verdict = opened.run()
    try:
        output.write_text(text)
    except IntentbenchError:
        if not opened.recorded:
            baseline.unlink()
        raise
    return verdict


def _with_gate(
    project: Path, bot: GatedBot, fields: dict[str, str | float], variants: dict[str, Any]
) -> str:
    placeholder = Row("a request that must get it", next(iter(bot.split.intents), None))
    example = next((row for row in bot.split.train if row.intent is not None), placeholder)
    suggestions = _SUGGESTIONS.format(
        defaults=Sensitivity(),
        intent=tomlkit.key(example.intent or "intent").as_string(),
        text=tomlkit.string(example.text).as_string(),
    )
    present = project.read_bytes().decode() if project.exists() else _HEADING
    present += f"\n{tomlkit.dumps({'models': variants})}" if variants else ""
    text = f"{present}\n{tomlkit.dumps({'gates': {bot.name: _inline(fields)}})}{suggestions}"
    try:
        tomllib.loads(text.removeprefix("\ufeff"))
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{project}: cannot take another gate ({error}). Write each as [gates.NAME]."
        ) from error
    return text


def _pin_reading(
    paths: Sequence[Path],
    options: ReadOptions,
    registry: Registry,
    folder: Path,
    on_read: Callable[[Reading], None] | None = None,
) -> ReadOptions:
    """Read `paths`, and return `options` with everything that had to be guessed filled in.

    Paths in the result are relative to `folder`.
    """

    def read_all(options: ReadOptions) -> tuple[list[Reading], list[Warning | str]]:
        with warnings.catch_warnings(record=True, action="always") as caught:
            readings = [read(paths[0], options, registry.formats)]
            readings += [
                read_test(path, readings[0], options, registry.formats) for path in paths[1:]
            ]
        return readings, [each.message for each in caught]

    readings, said = read_all(options)
    settled = pinned(options, readings, folder)
    # The gate's own reading repeats every warning but those about a guess.
    repeated = set(map(str, read_all(settled)[1])) if said else set()
    for message in said:
        if str(message) not in repeated:
            warnings.warn(message, stacklevel=2)
    if on_read:
        for reading in readings:
            on_read(reading)
    return settled


def _inline(fields: dict[str, Any]) -> dict[str, Any]:
    """A gate's fields, with `per_file` as inline tables.

    As `[[...]]` sections they would capture any field that the user adds below them.
    """
    files = tomlkit.array().multiline(True)
    for pin in fields.get("per_file", ()):
        table = tomlkit.inline_table()
        table.update({"path": pin["path"]} | pin)
        files.append(table)
    return fields | {"per_file": files} if files else fields


def reading_text(reading: Reading) -> str:
    formats = " and ".join(
        name if len(reading.files) == 1 else f"{name} ({count:,} of its files)"
        for name, count in reading.formats.items()
    )
    found = [str(RowCounts.of(reading.rows))] * bool(reading.rows)
    found += [counted(len(reading.descriptions), "description")] * bool(reading.descriptions)
    lines = [f"Read {reading.path} as {formats}: {' and '.join(found)}."]
    described = [each.as_written for each in reading.descriptions]
    lines += dict.fromkeys(
        f"  {_table_text(options)}" for options in reading.files.values() if options.table_shape
    )
    lines += [
        f"  {row.place}  {quoted(row.text)} -> {row.intent or 'out of scope'}"
        for row in _spread(reading.rows or described)
    ]
    if reading.ignored:
        names = (str(path.relative_to(reading.path)) for path in reading.ignored)
        lines.append(f"  Not read: {listing(names)}.")
    return "\n".join(lines)


def _table_text(options: FileOptions) -> str:
    """A table's options, as the fields that `init` records for it."""
    flags = options.model_dump(exclude={"format"}, exclude_none=True)
    return ", ".join(f"{name.replace('_', ' ')}: {value}" for name, value in flags.items())


def _spread(rows: Sequence[Row]) -> list[Row]:
    """The first row, the last, and some between. A misread file often shows at one end."""
    last = len(rows) - 1
    return [
        rows[at] for at in sorted({last * step // (ROWS_SHOWN - 1) for step in range(ROWS_SHOWN)})
    ]
