"""What each kind of perturbation costs a model, against the same rows unchanged."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

from intentbench.core.rows import Answer
from intentbench.engine.evaluation import Evaluation
from intentbench.metrics.paired import paired_over_seeds, wins
from intentbench.metrics.scores import score

BySeed = Sequence[Sequence[Answer]]


class Flip(NamedTuple):
    """The answers to one row, as it was written and as it was perturbed."""

    before: Answer
    after: Answer


@dataclass(frozen=True)
class Loss:
    """The accuracy that one kind of perturbation costs. Shares are fractions, averaged over seeds.

    `accuracy_lost` is a share of all the in-scope `rows`, of which the kind altered `changed`.
    Where it altered none, nothing was tested, and the figures that depend on it are `None`.
    """

    kind: str
    rows: int
    changed: int
    accuracy_before: float | None
    accuracy: float | None
    accuracy_lost: float | None
    # Of the paired test that the perturbation makes no difference to accuracy.
    p_value: float | None
    changed_out_of_scope: int
    oos_recall_lost: float | None
    # The first seed's rows that went from right to wrong, the surest mistake first, and back.
    broken: Sequence[Flip] = field(repr=False)
    mended: Sequence[Flip] = field(repr=False)


def losses(evaluation: Evaluation) -> dict[str, Loss]:
    """A `Loss` for each kind that was tested. It is empty unless this was a robustness test."""
    trials = evaluation.trials
    before = [trial.unperturbed for trial in trials]
    return {
        kind: loss_to(kind, before, [each.variants[kind] for each in trials], evaluation.threshold)
        for kind in trials[0].variants
    }


def loss_to(kind: str, before: BySeed, after: BySeed, threshold: float) -> Loss:
    """The loss from answers to the rows as written, and to the same rows perturbed."""
    pairs = list(map(Flip, before[0], after[0]))
    in_scope = [pair for pair in pairs if pair.before.row.intent is not None]
    changed = _count_changed(in_scope)
    changed_out_of_scope = _count_changed(pairs) - changed

    def mean(metric: str, seeds: BySeed) -> float | None:
        figures = [score(answers, threshold)[metric] for answers in seeds]
        return None if None in figures else fmean(each or 0.0 for each in figures)

    def lost(metric: str) -> float:
        return (mean(metric, before) or 0.0) - (mean(metric, after) or 0.0)

    broken = [pair for pair in in_scope if _is_right(pair.before) and not _is_right(pair.after)]
    return Loss(
        kind,
        len(in_scope),
        changed,
        accuracy_before=mean("accuracy", before),
        accuracy=mean("accuracy", after) if changed else None,
        accuracy_lost=lost("accuracy") if changed else None,
        p_value=paired_over_seeds(wins(before, after)) if changed else None,
        changed_out_of_scope=changed_out_of_scope,
        oos_recall_lost=lost("oos_recall") if changed_out_of_scope else None,
        broken=sorted(broken, key=lambda pair: (-pair.after.confidence, pair.after.row.text)),
        mended=[pair for pair in in_scope if _is_right(pair.after) and not _is_right(pair.before)],
    )


def _count_changed(pairs: Sequence[Flip]) -> int:
    return sum(pair.before.row.text != pair.after.row.text for pair in pairs)


def _is_right(answer: Answer) -> bool:
    return answer.predicted == answer.row.intent
