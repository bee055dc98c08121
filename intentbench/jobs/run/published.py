"""Figures that others published on a split, to show beside a run."""

from intentbench.core.errors import InputError
from intentbench.registry.catalogue import Registry
from intentbench.registry.loading import load_registry
from intentbench.registry.papers import Published


def published_on(split: str, *, registry: Registry | None = None) -> list[Published]:
    """The registry's published figures for a split. A path has none."""
    registry = registry or load_registry()
    try:
        name = registry.split_name(split)
    except InputError:
        return []
    return [each for each in registry.published.values() if registry.split_name(each.split) == name]
