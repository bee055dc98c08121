"""The JSON Schema of `intentbench.toml`, with which editors complete and check that file."""

import json
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from intentbench.registry.base import ONE_OR_MORE
from intentbench.registry.catalogue import Registry
from intentbench.registry.loading import FORMAT_VERSION, PROJECT_FILE

# Written by scripts/refresh_docs.py, so that tools can read it without running any code.
SCHEMA_FILE = Path(__file__).with_name("intentbench.schema.json")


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
