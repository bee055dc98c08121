"""What the registry holds."""

from intentbench.errors import InputError
from intentbench.registry.catalogue import Registry
from intentbench.registry.loading import load_registry
from intentbench.registry.papers import Published


def list_entries(kind: str, *, registry: Registry | None = None) -> list[dict[str, str]]:
    """The name of each dataset, split, model or table, with what describes it."""
    registry = registry or load_registry()
    match kind:
        case "datasets":
            return [
                {"name": name} | entry.model_dump(include={"description", "licence", "citation"})
                for name, entry in registry.datasets.items()
            ]
        case "splits":
            return [{"name": str(name)} for name in registry.split_names()]
        case "models":
            models = {name: registry.model(name) for name in registry.models}
            return [
                {
                    "name": name,
                    "description": entry.description,
                    "extra": entry.extra or "",
                    "stand_in": entry.stand_in,
                }
                for name, entry in models.items()
            ]
        case "tables":
            return [
                {"name": name, "description": entry.title, "source": entry.source}
                for name, entry in registry.tables.items()
            ]
    raise InputError(f'Cannot list "{kind}". Ask for datasets, splits, models or tables.')


def published_on(split: str, *, registry: Registry | None = None) -> list[Published]:
    """Others' figures on a split; none if `split` is a path."""
    registry = registry or load_registry()
    try:
        name = registry.split_name(split)
    except InputError:
        return []
    return [each for each in registry.published.values() if registry.split_name(each.split) == name]
