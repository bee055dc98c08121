"""`compare`: the gate's paired test, on two saved runs."""

from dataclasses import replace
from pathlib import Path

from intentbench.core.errors import InputError, choose
from intentbench.data.edits import find_edit
from intentbench.engine.evaluation import Evaluation, load_run
from intentbench.metrics.comparison import (
    Comparison,
    at,
    compare_pairs,
    pair_answers,
    too_few_shared,
)
from intentbench.metrics.intents import shown
from intentbench.models.protocol import Prediction
from intentbench.registry.gates import Sensitivity
from intentbench.render.listings import joined, lost_answers, rows_text
from intentbench.render.text import wrapped


def compare(
    old: str | Path,
    new: str | Path,
    *,
    model: str | None = None,
    sensitivity: Sensitivity | None = None,
) -> Comparison:
    """Test whether the run saved in `new` is worse than the one saved in `old`.

    Both are files from `intentbench run --save`. `model` picks the run if a file holds several.
    `sensitivity` sets how large and how significant a drop must be to count.
    """
    runs = [_saved_run(Path(path), model) for path in (old, new)]
    # Further seeds answer the same utterances, so they are not independent evidence.
    before, after = (
        {
            each.row: at(Prediction(each.predicted, each.confidence), run.threshold)
            for each in run.trials[0].answers
        }
        for run in runs
    )
    answers = {row.text: answer for row, answer in after.items()}
    if not (pairs := pair_answers(before, answers, after, find_edit(before, after).renamed)):
        raise InputError(f"{old} and {new} share no utterance. Compare runs on the same data.")
    return replace(
        compare_pairs(pairs, sensitivity or Sensitivity()),
        models=tuple(run.model for run in runs),
        too_few=too_few_shared(before, after),
    )


def comparison_text(comparison: Comparison) -> str:
    verdict = "Regression" if comparison.regression else "No regression"
    if comparison.too_few and not (comparison.dropped or comparison.collapsed):
        verdict = "Not checked"
    falls = (f"{shown(each)} {comparison.intents[each].fall}." for each in comparison.collapsed)
    reasons = [comparison.too_few, *falls]
    lines = [f"{verdict}: {comparison.overall}.", *(f"- {each}" for each in reasons if each)]
    lists = lost_answers(comparison.broken, quote=True)
    return joined([map(wrapped, lines), *(rows_text(title, rows) for title, rows in lists.items())])


def _saved_run(path: Path, model: str | None) -> Evaluation:
    runs = {run.model: run for run in load_run(path) if run.trials}
    try:
        wanted = model if len(runs) > 1 else None
        return runs[choose(wanted, list(runs), "model", "Save the run again.")]
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
