"""Made-up logs whose every label is known."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from intentbench.jobs.traffic.evidence import weigh
from intentbench.jobs.traffic.sampling import AnsweredLog
from intentbench.jobs.traffic.sheet import Sheet

INTENTS = ["billing", "cancel_order", "delivery", "greet", "refund"]


@dataclass
class Known:
    log: AnsweredLog
    truth: list

    @cached_property
    def right(self):
        return np.array([a == b for a, b in zip(self.truth, self.log.guesses, strict=True)])

    def share_right(self, among=True):
        return np.average(self.right, weights=self.log.counts * among)

    @property
    def in_scope(self):
        return np.array([intent is not None for intent in self.truth])

    def evidence(self, rows, labelled=None, *, ids=True):
        labels = {row: self.truth[row] for row in (rows if labelled is None else labelled)}
        drawn = len(rows) if ids else None
        return weigh(self.log, Sheet("sheet.csv", list(rows), labels, drawn, is_as_drawn=ids))


def made_up(texts=800, *, skew=0.0, chance_right=lambda confidence: confidence, seed=0):
    """With `skew`, the text of rank r occurs about 300 / r**skew times."""
    random = np.random.default_rng(seed)
    predictions, truth, messages = {}, {}, []
    for rank in range(1, texts + 1):
        text = "".join(random.choice(list("abcdefgh"), random.integers(8, 30)))
        guess, other = random.choice(INTENTS, 2, replace=False).tolist()
        predictions[text] = guess, random.random()
        is_right = random.random() < chance_right(predictions[text][1])
        truth[text] = guess if is_right else (other if random.random() < 0.4 else None)
        messages += [text] * (max(1, int(300 / rank**skew)) if skew else 1)
    log = AnsweredLog.of(random.permutation(messages).tolist(), predictions)
    return Known(log, [truth[text] for text in log.texts])
