"""The section on robustness: the accuracy that each model loses to typos and the like."""

from collections.abc import Mapping

from intentbench.jobs.report.page import Section, fill
from intentbench.metrics.statistics import SIGNIFICANCE
from intentbench.metrics.summary import Loss
from intentbench.render.wording import kind_name, points_lost

# A model's loss to each kind of perturbation, or why it was not tested.
Robustness = Mapping[str, Loss] | str

_MEANINGS = {
    "typos": "A letter dropped, doubled, swapped or replaced",
    "case": "Capitals or small letters",
    "punctuation": "Sentence marks removed or changed",
    "fillers": "A greeting, “um” or “please” added",
    "numbers": "One digit of each number changed",
}


def robustness_section(
    anchor: str, data: str, models: Mapping[str, Robustness], seeds: int
) -> Section:
    """A table of the points lost by model and kind, and the rows that went from right to wrong."""
    tested = {model: each for model, each in models.items() if not isinstance(each, str)}
    return fill(
        "robustness.html",
        anchor,
        "Robustness",
        data,
        tested=tested,
        flipped=[(name, loss) for name in tested for loss in tested[name].values() if loss.broken],
        untested={model: each for model, each in models.items() if isinstance(each, str)},
        seeds=seeds,
        meanings=_MEANINGS,
        significance=SIGNIFICANCE,
        kind_name=kind_name,
        points_lost=points_lost,
    )
