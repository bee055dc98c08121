"""Fills in a request's template, and follows a path into its reply."""

import re
from collections.abc import Mapping
from typing import Any

_PLACEHOLDER = re.compile(r"\$\{(\w+)\}")


def placeholders(template: object) -> set[str]:
    """The names written as `${name}` in any string of `template`."""
    if isinstance(template, Mapping):
        template = list(template.values())
    if isinstance(template, list):
        return {name for part in template for name in placeholders(part)}
    return set(_PLACEHOLDER.findall(template)) if isinstance(template, str) else set()


def filled(template: Any, values: Mapping[str, str]) -> Any:
    """The template with its placeholders replaced.

    Values go in once, before any encoding, so none is read as a placeholder or as syntax.
    """
    if isinstance(template, Mapping):
        return {key: filled(part, values) for key, part in template.items()}
    if isinstance(template, list):
        return [filled(part, values) for part in template]
    if isinstance(template, str):
        return _PLACEHOLDER.sub(lambda match: values[match[1]], template)
    return template


def follow(path: str, document: Any) -> Any:
    """The value at a path such as `intents.0.name`; `None` if a null or an empty list is on it.

    Raises `LookupError` if the document has another shape.
    """
    for step in path.split("."):
        if document is None or document == []:
            return None
        if isinstance(document, list) and step.isdecimal():
            document = document[int(step)]
        elif isinstance(document, dict):
            document = document[step]
        else:
            raise LookupError(step)
    return document
