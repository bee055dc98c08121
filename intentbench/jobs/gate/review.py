"""Sets a bot beside its baseline, and trains the old bot where that takes its answers."""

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

# A running bot cannot be taken back to its old rows, so this model judges an edit of them.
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
        """Of today's model when it learns the baseline's rows, for the rows that were tested."""
        texts = {row.text for row in self.old.tested_rows}
        if self.bot.has_old_rows and texts <= self.replies.held_out.keys():
            return self.replies.held_out
        with about_old_rows():
            return self.old.sit().held_out

    @cached_property
    def pairs(self) -> list[Pair]:
        """The old bot's answers and the new one's."""
        if self.bot.can_retrain_old:
            old = _said(self.old, self.old_guesses, self.baseline.threshold)
        else:
            old = {row: Prediction(answer, 1.0) for row, answer in self.baseline.answers.items()}
        return self._paired(old, self.bot.new, self.replies, self.bot.gate.threshold)

    @cached_property
    def leaked(self) -> list[Row]:
        """The training rows that have come to repeat a test row."""
        if not self.bot.split.test:
            return []
        already = {normalise(row.text) for row in self.old.split.leaked}
        texts = {normalise(row.text) for row in self.bot.split.leaked} - already
        return [row for row in self.bot.split.train if normalise(row.text) in texts]

    @cached_property
    def opinions(self) -> Opinions:
        """They differ only by the training rows, whatever else has changed."""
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
        """A row that is now trained on would be a gain that hides a loss, so it is left out."""
        leaked = set() if new.folds else {normalise(row.text) for row in self.leaked}
        if leaked:
            old = {row: said for row, said in old.items() if normalise(row.text) not in leaked}
        said = {text: at(guess, threshold) for text, guess in replies.held_out.items()}
        return pair_answers(old, said, new.split.test or new.split.train, self.bot.edit.renamed)


def first_impressions(old: Exam, edit: Edit) -> dict[str, Prediction]:
    """The old bot's guesses at the added and relabelled rows.

    It does not learn the relabelled ones, unless they were most of their intent.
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
    """Silence warnings that speak of rows as they were, or that repeat those of today's rows."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)
        yield


def _said(exam: Exam, guesses: Mapping[str, Prediction], threshold: float) -> dict[Row, Prediction]:
    return {row: at(guesses[row.text], threshold) for row in exam.tested_rows}


def _cross_validated(exam: Exam, earlier: Exam | None = None) -> Exam:
    """Its training rows alone. Nothing is tested if no intent has two different utterances."""
    rows = exam.split.train
    distinct = Counter(intent for intent, _ in {(r.intent, normalise(r.text)) for r in rows})
    pinned = earlier.folds if earlier else None
    folds = folds_after(pinned, rows, DEFAULT_FOLDS) if max(distinct.values()) > 1 else None
    return Exam(exam.model, exam.entry, replace(exam.split, test=()), folds, earlier)
