"""Makes one set of labels serve for training, for choosing a threshold, and for measuring.

Each labelled message is answered by a model that was trained without it (cross-fitting), and is
judged at a threshold that the other messages chose.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from intentbench.core.errors import InputError, counted, warn
from intentbench.core.rows import Row, normalise
from intentbench.core.threshold import clears
from intentbench.data.logs import Message
from intentbench.engine.bot import Bot
from intentbench.engine.experiment import Experiment, run_all
from intentbench.jobs.traffic.api import LogStudy
from intentbench.jobs.traffic.estimates import (
    Estimate,
    endless_log,
    promise,
    share_interval,
    tightest_promise,
    weights,
)
from intentbench.jobs.traffic.evidence import LabelEvidence, combined
from intentbench.jobs.traffic.sampling import Bools, Floats, Ints
from intentbench.jobs.traffic.sheet import OtherLogError, read_labels
from intentbench.models.handle import ModelHandle
from intentbench.models.protocol import Prediction
from intentbench.splits.folds import DEFAULT_FOLDS
from intentbench.splits.split import Split
from intentbench.support.digest import digest

FEWEST_LABELS = 10
# Cross-fitted answers share their training rows and thresholds, so they vary about this many times
# as much as independent ones (Nadeau and Bengio 2003).
DEPENDENCE = 2
THRESHOLDS = np.arange(100) / 100
# A threshold is judged together with those about this near, so that no lucky gap decides it.
SMOOTHING = 0.03


@dataclass(frozen=True)
class Labels:
    """The labelled messages that the training data lacks, each once.

    `shares` say how much of the traffic each stands for, and are 0 for a row that was not drawn at
    random. `size` is that of a simple random sample that would be as precise. `repeats` are the
    shares that are the very same message again. `in_doubt` is the share that no row stands for,
    and `known` the share that the training data has word for word.
    """

    rows: Sequence[Row]
    shares: Floats
    repeats: Floats
    size: float = 0.0
    in_doubt: float = 0.0
    known: float = 0.0

    @classmethod
    def read(cls, paths: Sequence[Path], log: Sequence[Message], bot: Bot) -> Self:
        """Where sheets label a message differently, the later one counts."""
        texts, intents = [message.text for message in log], bot.split.intents
        sheets = [read_labels(path, texts, intents, bot.out_of_scope) for path in paths]
        trained = {normalise(row.text) for row in bot.split.train}
        every = {normalise(row.text): row for sheet in sheets for row in sheet}
        rows = {key: row for key, row in sorted(every.items()) if key not in trained}
        if left := len(every) - len(rows):
            warn(
                f"Left out {counted(left, 'labelled message')} that the training data has already."
            )
        if len(rows) < FEWEST_LABELS:
            raise InputError(
                f"{paths[-1]}: gives {counted(len(rows), 'new label')}, which is too few to learn "
                f"from. Label at least {FEWEST_LABELS} rows, and 200 if you can."
            )
        study = LogStudy(log[0].file, log, bot)
        of_this_log, of_others = [], set[str]()
        for path, sheet in zip(paths, sheets, strict=True):
            try:
                of_this_log.append(study.weighed(path)[1])
            except OtherLogError:
                of_others |= {normalise(row.text) for row in sheet}
            except InputError as error:
                warn(f"{error} Here its rows are trained on, and measure nothing.")
        none = np.zeros(len(rows))
        labels = cls(list(rows.values()), none, none)
        if of_this_log:
            labels = labels._weighed(combined(of_this_log), study.log.messages)
        return labels._with_equals(np.array([key in of_others for key in rows]))

    def _weighed(self, evidence: LabelEvidence, messages: int) -> Self:
        log, weight = evidence.log, weights(evidence)
        number = {normalise(row.text): at for at, row in enumerate(self.rows)}
        shares, repeats = np.zeros((2, len(self.rows)))
        for at in np.flatnonzero(weight).tolist():
            own = number[normalise(log.texts[at])]
            shares[own] += weight[at] / weight.sum()
            repeats[own] += (log.counts[at] - 1) / log.messages
        # A text that stands for its own messages alone was, in effect, sampled once for each.
        draws = np.where(evidence.exact, np.maximum(log.counts, 1), 1)
        size = weight.sum() ** 2 / (weight**2 / draws).sum()
        known = 1 - log.messages / messages
        return type(self)(self.rows, shares, repeats, size, evidence.share_in_doubt, known)

    def _with_equals(self, drawn: Bools) -> Self:
        """Add rows that were drawn from a log that is not at hand. Each counts once."""
        new = drawn & (self.shares == 0)
        size = self.size + new.sum()
        return replace(self, shares=(self.shares * self.size + new) / max(size, 1), size=size)

    @property
    def folds(self) -> Ints:
        """Each intent's rows are dealt round the folds, in an order that depends on texts alone."""
        order = sorted(self.rows, key=lambda row: (row.intent or "", digest(row.text)))
        place = {row: at for at, row in enumerate(order)}
        return np.array([place[row] % DEFAULT_FOLDS for row in self.rows])

    def estimate(self, right: Bools) -> Estimate | None:
        """The share of new messages that will be right, if these answers were.

        A repeat of a message that is trained on is never scored, but may well be right.
        """
        if self.size < FEWEST_LABELS:
            return None
        value = float(np.clip(self.shares @ right, 0, 1))
        low, high = share_interval(value, self.size / DEPENDENCE)
        high = min(1, high + float(self.repeats @ ~right))
        unsure = 1 - (1 - self.in_doubt) * (1 - self.known)
        return Estimate(value, low * (1 - self.in_doubt), high + unsure * (1 - high))


@dataclass(frozen=True)
class Answers:
    """A model's guesses at labelled messages. A refusal has a confidence under every threshold."""

    confidence: Floats
    is_guessed: Bools
    is_out_of_scope: Bools

    @classmethod
    def of(cls, rows: Sequence[Row], said: Sequence[Prediction]) -> Self:
        pairs = list(zip(rows, said, strict=True))
        return cls(
            np.array([-1 if guess is None else confidence for _, (guess, confidence) in pairs]),
            np.array([bool(guess) and guess == row.intent for row, (guess, _) in pairs]),
            np.array([row.intent is None for row in rows]),
        )

    def __getitem__(self, chosen: Bools) -> "Answers":
        return Answers(
            self.confidence[chosen], self.is_guessed[chosen], self.is_out_of_scope[chosen]
        )

    def right_at(self, threshold: float) -> Bools:
        return np.where(clears(self.confidence, threshold), self.is_guessed, self.is_out_of_scope)


def cross_fitted(split: Split, labels: Labels, model: ModelHandle) -> Answers:
    """Each labelled message's answer from a model that had the other folds' labels."""
    experiments, folds = [], labels.folds
    for fold in range(DEFAULT_FOLDS):
        held_out = {row for row, own in zip(labels.rows, folds, strict=True) if own == fold}
        part = replace(split, train=[row for row in split.train if row not in held_out])
        texts = (row.text for row in held_out)
        experiments.append(Experiment.asking(part, model.name, model.entry, texts))
    runs = run_all(experiments, "Cross-fitting the labels")
    said = {text: guess for run in runs for text, guess in run.predictions.items()}
    return Answers.of(labels.rows, [said[row.text] for row in labels.rows])


def most_right(answers: Answers) -> float:
    """The threshold that gives the most right answers, refusals included."""
    stands = 1 / (1 + np.exp((THRESHOLDS[:, None] - answers.confidence) / SMOOTHING))
    gains = answers.is_guessed.astype(float) - answers.is_out_of_scope
    return float(THRESHOLDS[(stands @ gains).argmax()])


def promising(max_wrong: float, labels: Labels, answers: Answers) -> Callable[[Answers], float]:
    """A rule for the lowest threshold that keeps the promise. Raises `InputError` if none does."""

    def evidence(some: Answers) -> LabelEvidence:
        # Rows that were passed over count as sure and wrong.
        skipped = round(len(some.confidence) * labels.in_doubt / max(1 - labels.in_doubt, 0.01))
        return endless_log(
            np.append(some.confidence, np.ones(skipped)),
            np.append(some.is_guessed, np.zeros(skipped, dtype=bool)),
        )

    def threshold(some: Answers) -> float:
        made = promise(evidence(some), max_wrong)
        return made.threshold if made else 1.0

    drawn = answers[labels.shares > 0]
    if labels.size >= FEWEST_LABELS and promise(evidence(drawn), max_wrong):
        return threshold
    best = tightest_promise(evidence(drawn)) if labels.size >= FEWEST_LABELS else None
    offer = f"The least that they can promise is --max-wrong {best.max_wrong:g}. " if best else ""
    raise InputError(
        f"These labels cannot promise that at most {100 * max_wrong:g}% of the answers will be "
        f"wrong, so no model was saved. {offer}Label more rows of a random sheet, or allow more."
    )


def tuned(
    labels: Labels, answers: Answers, choose: Callable[[Answers], float]
) -> tuple[float, Estimate | None]:
    """The threshold that all the labels choose, and how the model will do at it."""
    drawn = labels.shares > 0 if labels.size >= FEWEST_LABELS else np.ones_like(answers.is_guessed)
    right, folds = np.zeros_like(drawn), labels.folds
    for fold in range(DEFAULT_FOLDS):
        own = folds == fold
        right[own] = answers[own].right_at(choose(answers[drawn & ~own]))
    return choose(answers[drawn]), labels.estimate(right)
