"""Shows what the registry holds, and what was read from some data."""

import shutil
import textwrap
from collections.abc import Mapping, Sequence
from itertools import groupby

from intentbench.core.errors import InputError
from intentbench.engine.resolving import DEFAULT_DATA, DataSource, open_data
from intentbench.registry.base import ReadOptions
from intentbench.registry.catalogue import Registry
from intentbench.registry.loading import load_registry
from intentbench.splits.split import Split

_HEADINGS = {"everyday": "Everyday models", "papers": "The papers' models"}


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

    `kind` is `"datasets"`, `"splits"`, `"models"` or `"tables"`. A model's `"group"` is
    `"everyday"`, or `"papers"` for one that serves to reproduce a paper. Those come last.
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
            models = [_model_entry(name, registry) for name in registry.models]
            return sorted(models, key=lambda entry: entry["group"] == "papers")
        case "tables":
            return [
                {"name": name, "description": entry.title, "source": entry.source}
                for name, entry in registry.tables.items()
            ]
    raise InputError(f'Cannot list "{kind}". Ask for datasets, splits, models or tables.')


def _model_entry(name: str, registry: Registry) -> dict[str, str]:
    entry = registry.model(name)
    # The papers' models are declared in files named after them, or replay their recorded answers.
    of_papers = entry.file is not None and entry.file.stem in {*registry.papers, "recorded"}
    return {
        "name": name,
        "description": entry.description,
        "extra": entry.extra or "",
        "stand_in": entry.stand_in,
        "group": "papers" if of_papers else "everyday",
    }


def entries_text(entries: Sequence[Mapping[str, str]]) -> str:
    """Each entry's name and description, under the heading of its group if it has one."""
    indent = max(len(entry["name"]) for entry in entries) + 2
    width = max(shutil.get_terminal_size().columns, indent + 20)
    blocks = []
    for group, members in groupby(entries, lambda entry: entry.get("group")):
        lines = (each["name"].ljust(indent) + each.get("description", "") for each in members)
        filled = (textwrap.fill(line, width, subsequent_indent=" " * indent) for line in lines)
        blocks += [_HEADINGS[group]] if group else []
        blocks.append("\n".join(filled))
    return "\n\n".join(blocks)
