"""The part of a run's output that says what each kind of perturbation cost."""

from collections.abc import Iterator, Sequence

from intentbench.core.errors import counted
from intentbench.metrics.statistics import SIGNIFICANCE
from intentbench.metrics.summary import Loss, Summary
from intentbench.registry.datasets import ROBUSTNESS
from intentbench.render.tables import Table
from intentbench.render.text import percent, wrapped
from intentbench.render.wording import flip_lines, kind_name, points_lost

FLIPS_SHOWN = 3


def losses_heading(summaries: Sequence[Summary]) -> str:
    rows = summaries[0].coverage.rows_text("accuracy")
    return f"Points of accuracy lost, against the same {rows} unchanged"


def losses_table(summaries: Sequence[Summary]) -> Table:
    """A line for each kind, and a column for each model."""
    kinds = summaries[0].robustness
    unchanged = (next(iter(each.robustness.values())).accuracy_before for each in summaries)
    rows = [
        [kind_name(kind), f"{loss.changed:,}", *(_cell(s.robustness[kind]) for s in summaries)]
        for kind, loss in kinds.items()
    ]
    rows.append(["Accuracy, unchanged", "", *(f"{percent(each)}%" for each in unchanged)])
    return ["", "rows changed", *(each.model for each in summaries)], rows


def losses_notes(summaries: Sequence[Summary]) -> list[str]:
    notes = [
        f"Not tested: {kind_name(kind)}, which changed no in-scope row."
        for kind, loss in summaries[0].robustness.items()
        if not loss.changed
    ]
    if any(_is_beyond_noise(loss) for each in summaries for loss in each.robustness.values()):
        return [f"* Beyond noise (paired test, p < {SIGNIFICANCE}).", *notes]
    tested = any(loss.changed for loss in summaries[0].robustness.values())
    return [*["No loss here is beyond noise (paired test)."] * tested, *notes]


def flips_text(summary: Summary, *, everything: bool) -> Iterator[str]:
    """Rows that the model got right as they were written, and wrong once they were perturbed."""
    broke = [loss for loss in summary.robustness.values() if loss.broken]
    if not everything:
        # One kind alone shows the cause better than all at once.
        broke = sorted(broke, key=lambda loss: (loss.kind == ROBUSTNESS, -len(loss.broken)))[:1]
    for loss in broke:
        listed = loss.broken if everything else loss.broken[:FLIPS_SHOWN]
        seed = " (first seed)" if summary.seeds > 1 else ""
        title = f"{kind_name(loss.kind).capitalize()}: {summary.model} goes from right to wrong on "
        title += f"{counted(len(loss.broken), 'row')}{seed}"
        lines = [wrapped(title + (", such as:" if len(listed) < len(loss.broken) else ":"))]
        for flip in listed:
            before, after = flip_lines(flip)
            lines += [wrapped(f"- {before}"), wrapped(after, "  ")]
        yield "\n".join(lines)


def _cell(loss: Loss) -> str:
    return ("*" if _is_beyond_noise(loss) else "") + points_lost(loss)


def _is_beyond_noise(loss: Loss) -> bool:
    return loss.p_value is not None and loss.p_value < SIGNIFICANCE
