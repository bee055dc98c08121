"""docs/fields.md: every field of intentbench.toml, from its JSON Schema."""

import json
from collections.abc import Iterator
from typing import Any

from intentbench.registry.base import ReadOptions
from intentbench.registry.datasets import Origin

from .markdown import page, table

Schema = dict[str, Any]

INTRODUCTION = """\
# Fields of `intentbench.toml`

Each entry is a TOML table with a kind and a name, such as `[gates.bot]`. Paths are relative to the
file. The file may begin with `format_version = 1`. For examples, see
[Your own data and models](extending.md#entries) and [Gate a bot](gate.md#configure-it). An editor
can [complete these fields](extending.md#let-your-editor-complete-it)."""
# Fields that several kinds of entry have are listed once, under these headings.
SHARED = {
    "Reading files": set(ReadOptions.model_fields),
    "Sources": set(Origin.model_fields) - set(ReadOptions.model_fields),
}
TYPES = {"string": "text", "integer": "whole number", "boolean": "`true` or `false`"}


def fields_page(schema: Schema) -> str:
    return page("the docstrings of the entries' fields", _blocks(schema))


def _blocks(schema: Schema) -> Iterator[str]:
    definitions = dict(schema["$defs"])
    yield INTRODUCTION
    kinds = {k: v for k, v in schema["properties"].items() if "additionalProperties" in v}
    yield " · ".join(f"[{kind}](#{kind})" for kind in kinds)
    for kind, entries in kinds.items():
        yield f"## `[{kind}]`"
        variants = entries["additionalProperties"].get("oneOf", [entries["additionalProperties"]])
        for variant in variants:
            entry = definitions.pop(_name(variant))
            if len(variants) > 1:
                yield f"### {_type(entry['properties']['kind'])}"
            yield from _entry(entry)
    yield "## Fields that several entries share"
    dataset = schema["$defs"]["Dataset"]
    for heading, names in SHARED.items():
        yield f"### {heading}"
        yield _fields(dataset, [name for name in dataset["properties"] if name in names])
    yield "## Tables within an entry"
    for name, entry in definitions.items():
        if "properties" in entry:
            yield f"### {name}"
            yield from _entry(entry)


def _entry(entry: Schema) -> Iterator[str]:
    shared = {title: names for title, names in SHARED.items() if names <= set(entry["properties"])}
    elsewhere = set().union(*shared.values())
    yield entry["description"]
    yield _fields(entry, [name for name in entry["properties"] if name not in elsewhere])
    if shared:
        links = (f"[{title}](#{title.lower().replace(' ', '-')})" for title in shared)
        yield f"It also takes the fields under {' and '.join(links)}."


def _fields(entry: Schema, names: list[str]) -> str:
    required = entry.get("required", ())
    rows = []
    for name in sorted(names, key=lambda name: name not in required):
        field = entry["properties"][name]
        default = f"`{json.dumps(field['default'])}`" if "default" in field else ""
        needed = "required" if name in required else default
        rows.append([f"`{name}`", _type(field), needed, field["description"]])
    return table(["Field", "Type", "Default", "Meaning"], rows)


def _type(field: Schema) -> str:
    if "$ref" in field:
        name = _name(field)
        return "any value" if name == "JsonValue" else f"[{name}](#{name.lower()})"
    if "anyOf" in field:
        return ", or ".join(map(_type, field["anyOf"]))
    if "enum" in field or "const" in field:
        return " or ".join(f"`{each}`" for each in field.get("enum") or [field["const"]])
    if field["type"] == "array":
        return f"list of {_type(field['items'])}"
    if field["type"] == "object":
        values = field["additionalProperties"] or next(iter(field["properties"].values()))
        return f"table of {_type(values)}"
    if 1 in (field.get("maximum"), field.get("exclusiveMaximum")):
        return "number from 0 to 1"
    return TYPES.get(field["type"], field["type"])


def _name(reference: Schema) -> str:
    return reference["$ref"].rpartition("/")[2]
