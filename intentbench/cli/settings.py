"""Reads the values of `--set NAME=VALUE`."""

import json
from typing import Any

from intentbench.core.errors import InputError


def parse_settings(assignments: list[str] | None) -> dict[str, Any]:
    """Parse `NAME=VALUE` assignments.

    A value is read as TOML, but stays text if it is not valid TOML or the setting takes text.
    """
    settings = {}
    for assignment in assignments or ():
        name, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f'--set {assignment}: has no value. Write it as "{name}=VALUE".')
        settings[name.strip()] = _read(value)
    return settings


def _read(spelling: str) -> Any:
    from intentbench.models.settings import Unquoted

    try:
        value = Unquoted(spelling).as_toml
        # Settings are kept as JSON, which has no dates, so a date stays text.
        json.dumps(value)
    except (ValueError, TypeError):
        return spelling
    return value if isinstance(value, str) else Unquoted(spelling)
