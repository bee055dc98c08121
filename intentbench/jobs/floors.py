"""Checks scores against their floors and targets."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from intentbench.core.errors import InputError, counted
from intentbench.core.rows import RowCounts
from intentbench.core.verdict import Verdict
from intentbench.engine.experiment import Experiment, run_all
from intentbench.metrics.coverage import Coverage, kind_of_row
from intentbench.metrics.summary import Summary, summarise
from intentbench.registry.catalogue import Registry
from intentbench.registry.goals import Floor, Measure, Target
from intentbench.render.tables import terminal_safe
from intentbench.render.wording import flip_lines, loss_text

CONFUSIONS_SHOWN = 3
# In floating point, the mean of 0.1 and 0.7 is under 0.4.
DECIMALS = 12


@dataclass(frozen=True)
class MeanScore:
    """A metric's mean over some splits. `rows` says how many rows each of them gave it."""

    figure: float
    summaries: list[Summary]
    rows: Sequence[int] = ()


def measure(registry: Registry, entry: Measure) -> MeanScore:
    """Score the entry's model on each of its splits, and average its metric."""
    experiments = [
        Experiment.named(registry, split, entry.model, entry.seeds, entry.threshold)
        for split in entry.split
    ]
    summaries = list(map(summarise, run_all(experiments)))
    figures = []
    for summary in summaries:
        if (figure := summary.metrics[entry.metric]) is None:
            raise InputError(
                f"{entry.file}: the test rows of {summary.data} cannot give {entry.metric}. "
                "Choose another metric, or add the kind of rows that it needs."
            )
        _check_perturbed(entry, summary)
        figures.append(figure)
    rows = [summary.coverage.rows(entry.metric) for summary in summaries]
    return MeanScore(fmean(figures), summaries, rows)


def _check_perturbed(entry: Measure, summary: Summary) -> None:
    """Raise an `InputError` if a robustness test changed none of the rows that are scored."""
    if (kind := summary.evaluation.perturbation) is None:
        return
    rows = [each.row for each in summary.evaluation.trials[0].answers]
    changed = Coverage(None, RowCounts.of([row for row in rows if row.original is not None]))
    if not changed.rows(entry.metric):
        raise InputError(
            f'{entry.file}: the robustness test "{kind}" changes no {kind_of_row(entry.metric)} '
            f"of {summary.data}, so it would check nothing. Choose another kind."
        )


def judge_floor(registry: Registry, floor: Floor) -> Verdict:
    """Measure the floor's score, and pass if it is at the floor's level or over it."""
    measurement = measure(registry, floor)
    figure = measurement.figure
    passed = round(figure, DECIMALS) >= floor.level
    message = (
        f"{floor.model} on {', '.join(floor.split)}: {floor.metric} {figure:.2%} is "
        f"{100 * abs(figure - floor.level):.2f} points {'over' if passed else 'under'} its floor "
        f"of {floor.level:.2%}"
    )
    first = measurement.summaries[0]
    deviation = first.spread[floor.metric] if len(floor.split) == 1 else None
    if all(summary.seeds_change_nothing for summary in measurement.summaries):
        message += f" (its {floor.seeds} seeds change nothing)"
    elif deviation is not None:
        message += f" ({floor.seeds} seeds, sd {100 * deviation:.2f})"
    message += f"\nMeasured on {_rows(measurement.rows, kind_of_row(floor.metric))}."
    for summary in measurement.summaries:
        message += "".join(f"\n{line}" for line in _robustness(summary))
        if pairs := summary.confusions[:CONFUSIONS_SHOWN]:
            message += f"\nMost confused on {summary.data}: {', '.join(map(str, pairs))}"
    expected = f">= {100 * floor.level:.2f} on {_rows(measurement.rows)}"
    return Verdict(passed, message, f"{100 * figure:.2f}", expected)


def judge_target(name: str, target: Target, figure: float, rows: Sequence[int] = ()) -> Verdict:
    """Whether `figure` meets the target. It is a metric on `rows`, or a benchmark's own figure."""
    passed = target.is_met_by(round(figure, DECIMALS))
    measured = show_figure(target, figure)
    expected = f"{'<=' if target.at_most else '>='} {show_figure(target, target.goal)}"
    expected += f" on {_rows(rows)}" if rows else ""
    message = f"{target.description or name}: measured {measured}, and the target is {expected}"
    return Verdict(passed, message, measured, expected, "met" if passed else "missed")


def show_figure(target: Target, figure: float) -> str:
    """A metric in percent, and any other figure as it is."""
    return f"{100 * figure:.2f}" if target.split else f"{figure:.4g}"


def _robustness(summary: Summary) -> Iterator[str]:
    """What each kind of perturbation cost, with a row that it broke."""
    for loss in summary.robustness.values():
        yield f"{summary.data}: {loss_text(loss)}"
        for flip in loss.broken[:1]:
            yield from (f"  {terminal_safe(line)}" for line in flip_lines(flip))


def _rows(counts: Sequence[int], noun: str = "row") -> str:
    """Such as `75 rows`, or `231 + 452 rows` for two splits."""
    return " + ".join([*(f"{count:,}" for count in counts[:-1]), counted(counts[-1], noun)])
