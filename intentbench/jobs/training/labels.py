"""Makes one set of labels serve for training, for choosing a threshold, and for measuring.

Each labelled message is answered by a model that was trained without it (cross-fitting), and is
judged at a threshold that the other messages chose.
"""

import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from intentbench.core.errors import DataWarning, InputError, counted, warn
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
from intentbench.models.lexical import LexicalFeatures
from intentbench.models.protocol import Prediction
from intentbench.splits.folds import DEFAULT_FOLDS
from intentbench.splits.split import Split
from intentbench.support.digest import digest

FEWEST_LABELS = 10
# Cross-fitted answers share their training rows and thresholds, so they vary about this many times
# as much as independent ones (Nadeau and Bengio 2003).
DEPENDENCE = 2
# If the labels say nothing of more of the traffic than this, they neither tune nor measure.
MOST_IN_DOUBT = 0.2
# A message that the log has this often is learnt by heart, and says little about new ones.
FREQUENT = 5
# Messages whose words and letters have this cosine, numbers aside, are near copies.
NEAR_COPY = 0.8
THRESHOLDS = np.arange(100) / 100
# A threshold is judged together with those about this near, so that no lucky gap decides it.
SMOOTHING = 0.03


@dataclass(frozen=True)
class Labels:
    """The labelled messages that the training data lacks, each once.

    Near copies are one of the `families`, which are numbered. `shares` say how much of the traffic
    each row stands for, and are 0 for one that does not measure. `repeats` are the shares that are
    the very same message again. `in_doubt` is the share that no row stands for, and `known` the
    share that the model is trained on: its examples, and the most frequent messages.
    """

    rows: Sequence[Row]
    families: Ints
    shares: Floats
    repeats: Floats
    in_doubt: float = 0.0
    known: float = 0.0

    @classmethod
    def read(cls, paths: Sequence[Path], log: Sequence[Message], bot: Bot) -> Self:
        texts, intents = [message.text for message in log], bot.split.intents
        sheets = [read_labels(path, texts, intents, bot.out_of_scope) for path in paths]
        rows = _new_rows(sheets, bot.split.train)
        if len(rows) < FEWEST_LABELS:
            raise InputError(
                f"{paths[-1]}: gives {counted(len(rows), 'new label')}, which is too few to learn "
                f"from. Label at least {FEWEST_LABELS} rows, and 200 if you can."
            )
        study, none = LogStudy(log[0].file, log, bot), np.zeros(len(rows))
        labels, of_this_log, of_others = cls(rows, _families(rows), none, none), [], []
        for path, sheet in zip(paths, sheets, strict=True):
            try:
                evidence = study.weighed(path)[1]
                _check_doubt(path, _share_in_doubt(evidence))
                of_this_log.append(evidence)
            except InputError as error:
                # Without its log, there is no telling whether its blank rows are like the rest.
                blank = 1 - len(sheet) / error.drawn if isinstance(error, OtherLogError) else 1
                if blank <= MOST_IN_DOUBT:
                    of_others.append((sheet, max(0, blank)))
                else:
                    warn(f"{error} Here its rows are trained on, and measure nothing.")
        if of_this_log:
            labels = labels._weighed(combined(of_this_log), study.log.messages)
        for sheet, blank in of_others:
            labels = labels._with_equals(sheet, blank)
        return labels

    def _weighed(self, evidence: LabelEvidence, messages: int) -> Self:
        log, weight = evidence.log, weights(evidence)
        is_frequent = evidence.exact & evidence.labelled & (log.counts >= FREQUENT)
        weight[is_frequent] = 0
        number = {normalise(row.text): at for at, row in enumerate(self.rows)}
        shares, repeats = np.zeros((2, len(self.rows)))
        for at in np.flatnonzero(weight).tolist():
            own = number[normalise(log.texts[at])]
            shares[own] += weight[at] / weight.sum()
            repeats[own] += (log.counts[at] - 1) / log.messages
        known = 1 - log.counts[~is_frequent].sum() / messages
        return replace(
            self, shares=shares, repeats=repeats, in_doubt=_share_in_doubt(evidence), known=known
        )

    def _with_equals(self, sheet: Sequence[Row], blank: float) -> Self:
        """Add rows that were drawn from a log that is not at hand. Each counts once."""
        texts = {normalise(row.text) for row in sheet}
        new = np.array([normalise(row.text) in texts for row in self.rows]) & (self.shares == 0)
        total = max(self.size + new.sum(), 1)
        in_doubt = (self.in_doubt * self.size + blank * new.sum()) / total
        return replace(self, shares=(self.shares * self.size + new) / total, in_doubt=in_doubt)

    @property
    def size(self) -> float:
        """The size of a simple random sample that would be as precise, or 0 if none measures."""
        squares = float((np.bincount(self.families, self.shares) ** 2).sum())
        return 1 / squares if squares else 0.0

    @property
    def can_measure(self) -> bool:
        return self.size >= FEWEST_LABELS

    @property
    def voters(self) -> Bools:
        """The rows that choose the threshold: the first of each family that measures."""
        measuring, chosen = np.flatnonzero(self.shares), np.zeros(len(self.rows), dtype=bool)
        chosen[measuring[np.unique(self.families[measuring], return_index=True)[1]]] = True
        return chosen

    @property
    def folds(self) -> Ints:
        """Each intent's families are dealt round the folds, in an order fixed by their texts."""
        pairs = zip(self.rows, self.families.tolist(), strict=True)
        order = sorted((row.intent or "", digest(row.text), family) for row, family in pairs)
        place = {family: at for at, family in enumerate(dict.fromkeys(f for *_, f in order))}
        return np.array([place[family] % DEFAULT_FOLDS for family in self.families])

    def estimate(self, right: Bools) -> Estimate:
        """The share of new messages that will be right, if these answers were.

        A repeat of a message that is trained on is never scored, but may well be right.
        """
        value = float(np.clip(self.shares @ right, 0, 1))
        low, high = share_interval(value, self.size / DEPENDENCE)
        high = min(1, high + float(self.repeats @ ~right))
        unsure = 1 - (1 - self.in_doubt) * (1 - self.known)
        return Estimate(value, low * (1 - self.in_doubt), float(high + unsure * (1 - high)))


def _new_rows(sheets: Sequence[Sequence[Row]], trained: Sequence[Row]) -> list[Row]:
    """Each labelled message that the training data lacks. Of two labels, the later counts."""
    every = [(normalise(row.text), row) for sheet in sheets for row in sheet]
    latest, known = dict(every), {normalise(row.text) for row in trained}
    if differing := [row for key, row in every if row.intent != latest[key].intent]:
        warn(
            f"{differing[0].place}: a later row gives this message another label, which counts "
            f"instead. That is so for {counted(len(differing), 'row')}."
        )
    if left := len(latest.keys() & known):
        warn(f"Left out {counted(left, 'labelled message')} that the training data has already.")
    return [row for key, row in sorted(latest.items()) if key not in known]


def _families(rows: Sequence[Row]) -> Ints:
    """Near copies, such as a message and its retry, would give each other's answers away."""
    wording = LexicalFeatures().fit_transform([re.sub(r"\d+", "0", row.text) for row in rows])
    blocks = (wording[start : start + 500] @ wording.T for start in range(0, len(rows), 500))
    alike = sparse.vstack([block >= NEAR_COPY for block in blocks])
    return np.asarray(connected_components(alike, directed=False)[1], dtype=np.intp)


def _share_in_doubt(evidence: LabelEvidence) -> float:
    """The share of the traffic that blank rows stand for, unless others can stand for those."""
    weight = weights(evidence.assuming(right=False))
    return float(weight[evidence.doubtful].sum() / weight.sum())


def _check_doubt(sheet: Path, share: float) -> None:
    if share > MOST_IN_DOUBT:
        raise InputError(f"{sheet}: says nothing of {share:.0%} of the messages. Label more rows.")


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
    # The whole log has had its warnings, and a fold's few messages would only mislead.
    with warnings.catch_warnings(action="ignore", category=DataWarning):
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

    drawn = answers[labels.voters]
    if promise(evidence(drawn), max_wrong):
        return threshold
    best = tightest_promise(evidence(drawn))
    offer = f"The least that they can promise is --max-wrong {best.max_wrong:g}. " if best else ""
    raise InputError(
        f"These labels cannot promise that at most {100 * max_wrong:g}% of the answers will be "
        f"wrong, so no model was saved. {offer}Label more rows of a random sheet, or allow more."
    )


def tuned(
    labels: Labels, answers: Answers, choose: Callable[[Answers], float]
) -> tuple[float, Estimate]:
    """The threshold that all the labels choose, and how the model will do at it."""
    drawn = labels.voters
    right, folds = np.zeros_like(drawn), labels.folds
    for fold in range(DEFAULT_FOLDS):
        own = folds == fold
        right[own] = answers[own].right_at(choose(answers[drawn & ~own]))
    return choose(answers[drawn]), labels.estimate(right)
