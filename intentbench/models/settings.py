"""Decides whether a setting such as `1.10` is a number or text, by the parameter's type."""

import inspect
import json
import tomllib
from contextlib import suppress
from typing import Any

from pydantic import JsonValue, PydanticUserError, TypeAdapter, ValidationError


class Unquoted(str):
    """A value as it was typed, which is text or a TOML value, whichever its setting takes."""

    @property
    def as_toml(self) -> JsonValue:
        value: JsonValue = tomllib.loads(f"value = {self}")["value"]
        return value


def settled(value: JsonValue, parameter: inspect.Parameter | None) -> JsonValue:
    """`value` as the parameter needs it: parsed, or as typed if the parameter takes only text.

    A float that is already parsed stays one, since 1.1 and 1.10 can no longer be told apart.
    """
    kind = parameter.annotation if parameter else Any
    if isinstance(value, Unquoted):
        spelling, value = str(value), value.as_toml
    elif isinstance(value, int):
        spelling = json.dumps(value)
    else:
        return value
    return spelling if not _takes(kind, value) and _takes(kind, spelling) else value


def _takes(kind: Any, value: JsonValue) -> bool:
    try:
        with suppress(PydanticUserError):
            TypeAdapter[Any](kind).validate_python(value)
    except ValidationError:
        return False
    return True
