"""Compares a bot with its baseline, and retrains the old bot where its answers are needed."""

import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

from intentbench.core.errors import DataWarning
from intentbench.core.rows import Row, by_intent, normalise
from intentbench.jobs.gate.baseline import Baseline
from intentbench.jobs.gate.bot import Bot
from intentbench.jobs.gate.comparison import Pair, at, pair_answers
from intentbench.jobs.gate.edits import ChangeKind, Edit
from intentbench.jobs.gate.exam import Exam, Replies, folds_after
from intentbench.jobs.gate.opinions import Opinions
from intentbench.models.protocol import Prediction
from intentbench.registry.loading import bundled_registry
from intentbench.splits.folds import DEFAULT_FOLDS

# A running bot cannot be retrained on its old rows, so this model judges the changed rows for it.
STAND_IN = "tfidf"


@dataclass(frozen=True)
class Review:
    """A bot, its answers, and its baseline. Nothing is trained until it is needed."""

    bot: Bot
    replies: Replies
    baseline: Baseline
    old: Exam

    @cached_property
    def old_guesses(self) -> Mapping[str, Prediction]:
        """The held-out guesses of the present model when it is trained on the baseline's rows."""
        texts = {row.text for row in self.old.tested_rows}
        if self.bot.has_old_rows and texts <= self.replies.held_out.keys():
            return self.replies.held_out
        with about_old_rows():
            return self.old.sit().held_out

    @cached_property
    def pairs(self) -> list[Pair]:
        """Each utterance of the baseline, with the old bot's answer and the new bot's."""
        if self.bot.can_retrain_old:
            old = _said(self.old, self.old_guesses, self.baseline.threshold)
        else:
            old = {row: Prediction(answer, 1.0) for row, answer in self.baseline.answers.items()}
        return self._paired(old, self.bot.new, self.replies, self.bot.gate.threshold)

    @property
    def old_accuracy(self) -> float | None:
        """The old bot's accuracy on the baseline's rows, if its raw guesses are known."""
        rows = self.old.tested_rows
        if self.bot.can_retrain_old:
            guesses = {row: self.old_guesses[row.text].intent for row in rows}
        elif self.baseline.threshold:
            # Accuracy ignores the threshold, but the baseline keeps only the answers after it.
            return None
        else:
            guesses = self.baseline.answers
        right = [guesses.get(row) == row.intent for row in rows if row.intent is not None]
        return sum(right) / len(right) if right else None

    @cached_property
    def leaked(self) -> list[Row]:
        """The training rows that repeat a test row, and did not at the baseline."""
        if not self.bot.split.test:
            return []
        already = {normalise(row.text) for row in self.old.split.leaked}
        texts = {normalise(row.text) for row in self.bot.split.leaked} - already
        return [row for row in self.bot.split.train if normalise(row.text) in texts]

    @cached_property
    def opinions(self) -> Opinions:
        """One model's answers before and after the edit, so that only the training rows differ."""
        if self.bot.has_old_rows:
            return Opinions((), {}, {})
        if not self.bot.can_be_rewound:
            return self._stand_ins_opinions()
        threshold, new = self.bot.gate.threshold, self.bot.new
        pairs = self.pairs
        if not self.bot.can_retrain_old or threshold != self.baseline.threshold:
            old = _said(self.old, self.old_guesses, threshold)
            pairs = self._paired(old, new, self.replies, threshold)
        held_out = (self.replies.unperturbed or self.replies.held_out) if new.folds else {}
        if not new.folds and self.bot.edit.new_intents:
            with about_old_rows():
                held_out = _cross_validated(new).sit().unperturbed
        return Opinions(pairs, first_impressions(self.old, self.bot.edit), held_out)

    def _stand_ins_opinions(self) -> Opinions:
        entry = bundled_registry().model(STAND_IN)
        with about_old_rows():
            old = _cross_validated(replace(self.old, model=STAND_IN, entry=entry))
            new = _cross_validated(replace(old, split=self.bot.split), earlier=old)
            replies = new.sit()
            pairs = self._paired(_said(old, old.sit().held_out, 0), new, replies, 0)
        return Opinions(pairs, first_impressions(old, self.bot.edit), replies.held_out)

    def _paired(
        self, old: Mapping[Row, Prediction], new: Exam, replies: Replies, threshold: float
    ) -> list[Pair]:
        """Pair old and new answers, leaving out leaked rows, whose easy gains would hide losses."""
        leaked = set() if new.folds else {normalise(row.text) for row in self.leaked}
        if leaked:
            old = {row: said for row, said in old.items() if normalise(row.text) not in leaked}
        said = {text: at(guess, threshold) for text, guess in replies.held_out.items()}
        return pair_answers(old, said, new.split.test or new.split.train, self.bot.edit.renamed)


def first_impressions(old: Exam, edit: Edit) -> dict[str, Prediction]:
    """The old bot's guesses at the added and relabelled rows.

    The relabelled rows are left out of its training, unless they were most of their intent.
    """
    moved = [change for change in edit.changes if change.kind is ChangeKind.MOVED]
    taken = Counter(change.source for change in moved)
    unseen = {
        normalise(change.row.text)
        for change in moved
        if 2 * taken[change.source] <= edit.size_before[change.source]
    }
    rows: Sequence[Row] = old.split.train
    if unseen and len(by_intent(kept := [r for r in rows if normalise(r.text) not in unseen])) > 1:
        rows = kept
    texts = [change.row.text for change in edit.changes if change.kind is not ChangeKind.REMOVED]
    with about_old_rows():
        guesses = old.guesses(texts, rows=rows)
    return {
        text: Prediction(edit.renamed.get(intent, intent), confidence)
        for text, (intent, confidence) in guesses.items()
    }


@contextmanager
def about_old_rows() -> Iterator[None]:
    """Silence data warnings, which would describe the old rows or repeat those of the new."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)
        yield


def _said(exam: Exam, guesses: Mapping[str, Prediction], threshold: float) -> dict[Row, Prediction]:
    return {row: at(guesses[row.text], threshold) for row in exam.tested_rows}


def _cross_validated(exam: Exam, earlier: Exam | None = None) -> Exam:
    """The same exam, but by cross-validation of its training rows.

    Nothing is tested if no intent has two different utterances.
    """
    rows = exam.split.train
    distinct = Counter(intent for intent, _ in {(r.intent, normalise(r.text)) for r in rows})
    pinned = earlier.folds if earlier else None
    folds = folds_after(pinned, rows, DEFAULT_FOLDS) if max(distinct.values()) > 1 else None
    return Exam(exam.model, exam.entry, replace(exam.split, test=()), folds, earlier)
