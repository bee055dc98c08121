"""How far a score could move on another sample of as many rows."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from intentbench.core.rows import Answer
from intentbench.metrics.scores import Scores
from intentbench.metrics.statistics import CONFIDENCE_LEVEL, Interval, wilson_interval

RESAMPLES = 1000


def intervals(answers: Sequence[Answer], scores: Scores) -> dict[str, Interval]:
    """Wilson intervals around the shares in `scores`, and a bootstrap one around `macro_f1`."""
    in_scope = [answer for answer in answers if answer.row.intent is not None]
    rows = dict.fromkeys(("accuracy", "in_scope_accuracy"), len(in_scope))
    rows["oos_recall"] = len(answers) - len(in_scope)
    found = {
        metric: wilson_interval(share, count)
        for metric, count in rows.items()
        if (share := scores[metric]) is not None
    }
    if (macro_f1 := scores["macro_f1"]) is not None:
        resampled = _resampled_macro_f1(in_scope)
        # Resampling drops small intents, which shifts the mean, so only the spread is used.
        tails = np.quantile(resampled, [(1 - CONFIDENCE_LEVEL) / 2, (1 + CONFIDENCE_LEVEL) / 2])
        low, high = np.clip(macro_f1 + tails - np.median(resampled), 0, 1).tolist()
        found["macro_f1"] = low, high
    return found


def _resampled_macro_f1(answers: Sequence[Answer]) -> list[float]:
    """Macro F1 on each of many resamples. Drawing from the confusion matrix keeps this quick."""
    counted = Counter((answer.row.intent or "", answer.predicted or "") for answer in answers)
    cells, counts = zip(*sorted(counted.items()), strict=True)
    labels, numbers = np.unique(cells, return_inverse=True)
    gold, guess = numbers.reshape(-1, 2).T
    shares = np.array(counts) / len(answers)
    random = np.random.default_rng(0)
    figures = []
    for _ in range(RESAMPLES):
        drawn = random.multinomial(len(answers), shares)
        hits = np.bincount(gold, drawn * (gold == guess), len(labels))
        mentions = np.bincount(gold, drawn, len(labels)) + np.bincount(guess, drawn, len(labels))
        present = (mentions > 0) & (labels != "")
        figures.append(float(np.mean(2 * hits[present] / mentions[present])))
    return figures
