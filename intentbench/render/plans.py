"""A dry run, as text."""

from collections import defaultdict
from collections.abc import Sequence

from intentbench.engine.planning import PlannedTraining
from intentbench.render.tables import render
from intentbench.render.wrapping import wrapped


def plan_text(trainings: Sequence[PlannedTraining]) -> str:
    """A table of what would be trained, with a line for each model, data and status."""
    groups = defaultdict(list)
    for each in trainings:
        groups[
            each.model, each.data.removesuffix("/full").removesuffix("/full"), each.status
        ].append(each)
    rows = [
        [model, data, str(len(alike)), status, _time(alike) if status == "to train" else "-"]
        for (model, data, status), alike in groups.items()
    ]
    due = [each for each in trainings if each.status == "to train"]
    total = f"{len(due):,} to train, {sum(each.status == 'cached' for each in trainings):,} cached."
    unknown = sum(each.estimated_minutes is None for each in due)
    if known := [each for each in due if each.estimated_minutes is not None]:
        total += f" Estimated time on two cores: {_time(known)}"
        total += f", plus {unknown:,} with no estimate." if unknown else "."
    table = render(["model", "data", "trainings", "status", "estimate"], rows)
    return f"{table}\n\n{wrapped(total)}" if rows else total


def _time(trainings: Sequence[PlannedTraining]) -> str:
    if any(each.estimated_minutes is None for each in trainings):
        return "unknown"
    minutes = sum(each.estimated_minutes or 0 for each in trainings)
    if minutes < 1.5:
        return f"{max(1, 60 * minutes):.0f} s"
    return f"{minutes:.0f} min" if minutes < 90 else f"{minutes / 60:,.1f} h"
