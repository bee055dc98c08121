"""Reads the values of `--set NAME=VALUE`."""

import tomllib
from typing import Any

from intentbench.errors import InputError


def parse_settings(assignments: list[str] | None) -> dict[str, Any]:
    """Each value is read as TOML, or else taken as text."""
    settings = {}
    for assignment in assignments or ():
        name, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f'--set {assignment}: has no value. Write it as "{name}=VALUE".')
        try:
            settings[name.strip()] = tomllib.loads(f"value = {value}")["value"]
        except tomllib.TOMLDecodeError:
            settings[name.strip()] = value
    return settings
