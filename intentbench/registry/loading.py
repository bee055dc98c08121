"""Reads TOML files into a registry, and reports every broken entry at once."""

import re
import tomllib
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, get_args, get_type_hints

from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from intentbench.core.errors import InputError, suggest
from intentbench.registry.catalogue import Registry
from intentbench.registry.formats import Format
from intentbench.registry.references import broken_references
from intentbench.support.files import bundled

PROJECT_FILE = "intentbench.toml"
FORMAT_VERSION = 1
MAX_FILE_BYTES = 10_000_000


def load_registry(project: str | Path | None = None) -> Registry:
    """Read the registry: intentbench's own entries, and those of your project.

    `project` is a TOML file. By default it is the `intentbench.toml` in the working folder or
    above it, if there is one.
    """
    project = Path(project) if project else find_project_file(Path())
    return read_entries([project], bundled_registry()) if project else bundled_registry()


@cache
def bundled_registry() -> Registry:
    return read_entries(sorted(bundled("registry").rglob("*.toml")), Registry())


@cache
def bundled_formats() -> dict[str, Format]:
    """The bundled formats. Reading a data file needs no other entry, so none is loaded."""
    return read_entries(sorted(bundled("registry").glob("formats/*.toml")), Registry()).formats


def find_project_file(start: Path) -> Path | None:
    """The nearest `intentbench.toml` in `start` or in a folder above it, if there is one."""
    folders = (start, *start.resolve().parents)
    return next((file for folder in folders if (file := folder / PROJECT_FILE).is_file()), None)


def read_entries(files: Iterable[Path], known: Registry) -> Registry:
    """A new registry with the entries of `known` and of `files`. One error lists every fault."""
    registry = Registry(**{kind: dict(entries) for kind, entries in vars(known).items()})
    problems: list[str] = []
    added: list[tuple[str, str]] = []
    broken: set[str] = set()
    for file in files:
        for kind, name, fields in _raw_entries(file, problems):
            entries = getattr(registry, kind)
            place = _place(file, kind, name)
            if name in entries:
                problems.append(f"{place} is already in {entries[name].file}. Rename it.")
                continue
            try:
                entries[name] = _adapter(kind).validate_python(fields, context=file)
                added.append((kind, name))
            except ValidationError as error:
                broken.add(name)
                problems += [f"{place} {_explain(each, kind, fields)}" for each in error.errors()]
    for kind, name in added:
        entry = getattr(registry, kind)[name]
        problems += [
            f"{_place(entry.file, kind, name)} {problem}"
            for problem in broken_references(registry, name, entry)
            # An entry that is reported as broken is not also reported as missing.
            if not any(f'"{other}".' in problem for other in broken)
        ]
    if problems:
        raise InputError("\n".join(problems))
    return registry


def _raw_entries(file: Path, problems: list[str]) -> Iterator[tuple[str, str, Any]]:
    try:
        document = _read_document(file)
    except InputError as error:
        problems.append(str(error))
        return
    kinds = list(vars(Registry()))
    for kind, entries in document.items():
        if kind not in kinds:
            hint = suggest(kind, kinds) or f" The kinds are: {', '.join(kinds)}."
            problems.append(f'{file}: "{kind}" is not a kind of entry.{hint}')
        elif not isinstance(entries, dict):
            problems.append(f"{file}: each of {kind} needs a name. Write it as [{kind}.NAME].")
        else:
            yield from ((kind, name, fields) for name, fields in entries.items())


def _read_document(file: Path) -> dict[str, Any]:
    try:
        if file.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{file}: is over the limit of {MAX_FILE_BYTES:,} bytes.")
        document = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{file}: cannot be read as UTF-8 TOML: {error}.") from error
    version = document.pop("format_version", FORMAT_VERSION)
    if version != FORMAT_VERSION:
        raise InputError(
            f"{file}: has format_version {version!r}, and this intentbench reads "
            f"{FORMAT_VERSION}. Upgrade intentbench."
        )
    return document


@cache
def _adapter(kind: str) -> TypeAdapter[Any]:
    return TypeAdapter(get_args(get_type_hints(Registry, include_extras=True)[kind])[1])


def _place(file: Path, kind: str, name: str) -> str:
    key = name if re.fullmatch(r"[\w-]+", name) else f'"{name}"'
    return f"{file}: [{kind}.{key}]"


def _explain(error: ErrorDetails, kind: str, fields: Any) -> str:
    steps = [str(step) for step in error["loc"]]
    # Pydantic puts the tag of a union before the fields.
    if steps and isinstance(fields, dict) and steps[0] == fields.get("kind"):
        steps.pop(0)
    field = ".".join(steps)
    if error["type"] == "extra_forbidden":
        return f'has no field "{field}".{suggest(steps[-1], _field_names(kind))}'
    if error["type"] == "missing":
        return f'lacks the field "{field}". Add it.'
    if error["type"] == "model_type" and not field:
        return f"is a value where an entry belongs. Put it under a heading, [{kind}.NAME]."
    message = error["msg"].removeprefix("Value error, ").rstrip(".")
    return f'field "{field}" ({error["input"]!r}): {message}.' if field else f"{message}."


def _field_names(kind: str) -> set[str]:
    schema = _adapter(kind).json_schema()
    schemas = [schema, *schema.get("$defs", {}).values()]
    return {name for each in schemas for name in each.get("properties", {})}
