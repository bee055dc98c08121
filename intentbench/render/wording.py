"""What several jobs say in the same words: a caveat, a dry run, and a robustness test."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from intentbench.core.errors import counted
from intentbench.engine.tasks import PlannedTraining
from intentbench.metrics.intents import shown
from intentbench.metrics.summary import Flip, Loss
from intentbench.registry.datasets import ROBUSTNESS
from intentbench.render.tables import render
from intentbench.render.text import percent, wrapped

WORSE_LIVE = "These figures come from the training data alone, and live traffic is usually worse."
TRAINING_DATA_ALONE = f"{WORSE_LIVE} Measure it with: intentbench traffic LOG --bot DATA"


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


def kind_name(kind: str) -> str:
    """What a kind of perturbation is called in a table."""
    return "all at once" if kind == ROBUSTNESS else kind


def points_lost(loss: Loss) -> str:
    """Such as `2.7`, or `-1.3` for a gain."""
    return "-" if loss.accuracy_lost is None else percent(round(loss.accuracy_lost, 3) + 0.0)


def loss_text(loss: Loss) -> str:
    """One loss as a sentence, with the rows behind it."""
    rows = counted(loss.rows, "in-scope row")
    name = "all kinds at once" if loss.kind == ROBUSTNESS else loss.kind
    if loss.accuracy_lost is None:
        return f"Not tested for {name}, which changed none of the {rows}."
    return (
        f"Points lost to {name}: {points_lost(loss)}, from {percent(loss.accuracy_before)}% to "
        f"{percent(loss.accuracy)}% ({loss.changed:,} of {rows} changed)."
    )


def flip_lines(flip: Flip) -> list[str]:
    """A row before and after, each with the model's answer, and where the row is."""
    before, after = flip
    return [
        f'"{before.row.text}" -> {shown(before.predicted)} ({before.row.place})',
        f'"{after.row.text}" -> {shown(after.predicted)}',
    ]


def log_text(model: str, details: Mapping[str, Any]) -> str:
    """What a model made of a log's unlabelled messages, from the details of its training."""
    if count := details.get("messages_learnt"):
        return f"{model} also learnt from {count:,} of the log's unlabelled messages."
    why = details.get("log_unused", "it cannot learn without labels")
    return f"{model} did not learn from the log's unlabelled messages, since {why}."
