"""The results of robustness tests, as text."""

from intentbench.core.counts import counted
from intentbench.metrics.confusion import shown
from intentbench.metrics.robustness import Flip, Loss
from intentbench.registry.names import ROBUSTNESS
from intentbench.render.figures import percent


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
