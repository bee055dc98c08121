"""Shows what the registry holds, and what was read from some data."""

from intentbench.core.errors import InputError
from intentbench.engine.resolving import DEFAULT_DATA, DataSource, open_data
from intentbench.registry.base import ReadOptions
from intentbench.registry.catalogue import Registry
from intentbench.registry.loading import load_registry
from intentbench.splits.split import Split


def load_split(
    data: DataSource = DEFAULT_DATA,
    *,
    test: DataSource = None,
    seed: int = 0,
    options: ReadOptions | None = None,
    registry: Registry | None = None,
) -> Split:
    """Read data, and return its training and test rows.

    `data` is a split's name, a path or rows in memory. `seed` picks the examples of an N-shot
    split.
    """
    return open_data(data, test, options, registry).split(seed)


def list_entries(kind: str, *, registry: Registry | None = None) -> list[dict[str, str]]:
    """List the registry's entries of one kind, each as a dict with its name and details.

    `kind` is `"datasets"`, `"splits"`, `"models"` or `"tables"`.
    """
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
