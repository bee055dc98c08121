"""The papers' tables."""

from pydantic import JsonValue

from intentbench.engine.experiment import on_cluster
from intentbench.engine.resolving import Models, open_models
from intentbench.engine.tasks import PlannedTraining
from intentbench.jobs.papers.added import AddedModels
from intentbench.jobs.papers.cells import PrintedTable
from intentbench.jobs.papers.judging import JudgedCell, judge_cell
from intentbench.registry.catalogue import Registry
from intentbench.registry.loading import load_registry
from intentbench.render.wording import plan_text
from intentbench.support.cache import reusing
from intentbench.support.progress import announce


def table(
    name: str,
    *,
    model: Models = None,
    seeds: int | None = None,
    settings: dict[str, JsonValue] | None = None,
    cluster: str | None = None,
    cache: bool = True,
    registry: Registry | None = None,
) -> list[JudgedCell]:
    """Each printed cell beside its measurement, from rescoring and recorded runs.

    `model` is one model or several. Each is trained on the table's splits, with the paper's seeds
    unless `seeds` is given, and adds a row whose `printed` is `None`. The cost goes to standard
    error first. `settings`, `cluster` and `cache` are as for `run`, and apply to those models.
    """
    printed = PrintedTable(registry or load_registry(), name)
    added = None if model is None else _added(printed, model, seeds, settings)
    cells = [judge_cell(printed, cell) for cell in printed.cells]
    if added:
        with reusing(cache):
            announce(plan_text(added.plan()))
            with on_cluster(cluster):
                cells += added.train()
    return cells


def plan_table(
    name: str,
    *,
    model: Models = None,
    seeds: int | None = None,
    settings: dict[str, JsonValue] | None = None,
    registry: Registry | None = None,
) -> list[PlannedTraining]:
    """What `table` would train, what it would find cached, and how long it would take."""
    printed = PrintedTable(registry or load_registry(), name)
    return [] if model is None else _added(printed, model, seeds, settings).plan()


def _added(
    printed: PrintedTable, model: Models, seeds: int | None, settings: dict[str, JsonValue] | None
) -> AddedModels:
    return AddedModels(printed, open_models(printed.registry, model, settings), seeds)
