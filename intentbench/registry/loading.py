"""Reads TOML files into a registry, and gives editors the JSON Schema of such a file."""

import json
import re
import sys
import tomllib
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, get_args, get_type_hints

from pydantic import TypeAdapter, ValidationError
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import ErrorDetails, core_schema

from intentbench.core.errors import InputError, suggest
from intentbench.registry.base import ONE_OR_MORE
from intentbench.registry.catalogue import Registry, broken_references
from intentbench.registry.formats import Format

PROJECT_FILE = "intentbench.toml"
FORMAT_VERSION = 1
MAX_FILE_BYTES = 10_000_000
# Written by scripts/refresh_docs.py, so that tools can read it without running any code.
SCHEMA_FILE = Path(__file__).with_name("intentbench.schema.json")


def load_registry(project: str | Path | None = None) -> Registry:
    """Read the registry: intentbench's own entries, and those of your project.

    `project` is a TOML file. By default it is the `intentbench.toml` in the working folder or
    above it, if there is one. Modules beside the file can be named as models.
    """
    if project and (home := str(Path(project).resolve().parent)) not in sys.path:
        sys.path.append(home)
    project = Path(project) if project else find_project_file(Path())
    return read_entries([project], bundled_registry()) if project else bundled_registry()


def bundled(name: str) -> Path:
    """A folder that ships inside the wheel, and lies beside the package in a checkout."""
    package = Path(__file__).parent.parent
    in_wheel = package / "_bundled" / name
    return in_wheel if in_wheel.is_dir() else package.parent / name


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
        return f'has no field "{field}".{suggest(steps[-1], _field_names(kind) - {steps[-1]})}'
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


def schema() -> dict[str, Any]:
    """Return the JSON Schema of `intentbench.toml`.

    It knows every field and its type. Rules that span fields or entries, such as that a named
    model exists, are checked only when intentbench reads the file.
    """
    return dict(json.loads(SCHEMA_FILE.read_text(encoding="utf-8")))


def generate_schema() -> dict[str, Any]:
    """Derive from the entries' classes what `SCHEMA_FILE` should hold."""
    derived = TypeAdapter(Registry).json_schema(schema_generator=_ForToml)
    version = {"const": FORMAT_VERSION, "description": "The version of this file's format."}
    return {
        "$schema": _ForToml.schema_dialect,
        "title": PROJECT_FILE,
        "description": "A project's gates, datasets, models and other entries for intentbench.",
        "type": "object",
        "properties": {"format_version": version, **derived["properties"]},
        "additionalProperties": False,
        "$defs": derived["$defs"],
    }


class _ForToml(GenerateJsonSchema):
    """Describes what may be written in TOML, rather than the values that it becomes."""

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        # TOML has no null: such a field is simply left out.
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        found = super().default_schema(schema)
        if found.get("default") in (None, "", [], {}):
            found.pop("default", None)
        return found

    def function_before_schema(
        self, schema: core_schema.BeforeValidatorFunctionSchema
    ) -> JsonSchemaValue:
        found = super().function_before_schema(schema)
        if schema["function"]["function"] is ONE_OR_MORE.func:
            return {"anyOf": [{"type": "string"}, found]}
        return found

    def dict_schema(self, schema: core_schema.DictSchema) -> JsonSchemaValue:
        found = super().dict_schema(schema)
        # Editors complete the keys of `properties`, but not those of `propertyNames`.
        if keys := found.pop("propertyNames", {}).get("enum"):
            found["properties"] = dict.fromkeys(keys, found["additionalProperties"])
            found["additionalProperties"] = False
        return found

    def tagged_union_schema(self, schema: core_schema.TaggedUnionSchema) -> JsonSchemaValue:
        # `discriminator` belongs to OpenAPI, and strict validators refuse it.
        return {"oneOf": super().tagged_union_schema(schema)["oneOf"]}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def sort(self, value: JsonSchemaValue, parent_key: str | None = None) -> JsonSchemaValue:
        return value
