"""Folds for cross-validation, dealt so that an edit to the data moves as few rows as possible."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from intentbench.core.errors import InputError, warn
from intentbench.core.rows import Row, by_intent, normalise, unpunctuated
from intentbench.support.digest import digest

DEFAULT_FOLDS = 5
MAX_FOLDS = 100


@dataclass(frozen=True)
class Folds:
    """Rows, each assigned to one of `count` folds.

    `fold_of` is keyed by normalised text, so duplicates share a fold. A text that it lacks is
    always trained on and never tested.
    """

    rows: Sequence[Row]
    count: int
    fold_of: Mapping[str, int]

    def parts(self) -> list[tuple[list[Row], list[Row]]]:
        """The training and test rows of each fold. A fold of very small data may test nothing."""
        placed = [(row, self.fold_of.get(normalise(row.text))) for row in self.rows]
        return [
            (
                [row for row, fold in placed if fold != held_out],
                [row for row, fold in placed if fold == held_out],
            )
            for held_out in range(self.count)
        ]

    @property
    def not_evaluated(self) -> list[Row]:
        """The rows that are in no fold, since their intent has no other utterance."""
        return [row for row in self.rows if normalise(row.text) not in self.fold_of]


def assign_folds(
    rows: Sequence[Row],
    count: int = DEFAULT_FOLDS,
    seed: int = 0,
    pinned: Mapping[str, int] | None = None,
) -> Folds:
    """Deal the rows into `count` folds, so that no fold gets more than its share of an intent.

    A hash of each text picks its fold, or the next one with room. So row order changes nothing,
    and adding or removing a row can displace only a few rows of the same intent. Texts in
    `pinned`, the `fold_of` of an earlier assignment, never move.
    """
    if not 2 <= count <= MAX_FOLDS:
        raise InputError(f"Cannot make {count} folds. Ask for 2 to {MAX_FOLDS}.")
    pinned = pinned or {}
    fold_of: dict[str, int] = {}
    for texts in _strata(rows):
        fold_of |= {text: pinned[text] for text in texts if pinned.get(text, count) < count}
        load = Counter(fold_of[text] for text in texts if text in fold_of)
        room = math.ceil(len(texts) / count)
        # No punctuation is hashed, so `C` becoming `C#` moves no text to another fold.
        ranked = sorted(
            (digest(seed, unpunctuated(text)), text) for text in texts if text not in fold_of
        )
        for rank, text in ranked:
            first = int(rank[-8:], 16)
            fold_of[text] = next(
                fold for step in range(count) if load[fold := (first + step) % count] < room
            )
            load[fold_of[text]] += 1
    if not rows:
        raise InputError(
            "There are descriptions and no examples, so nothing can be cross-validated. Give a "
            "table of requests and the intent that each should get, with --test."
        )
    if not fold_of:
        raise InputError(
            "No intent has two different utterances, so nothing can be cross-validated. "
            "Add examples, or give a test file with --test."
        )
    return Folds(rows, count, fold_of)


def _strata(rows: Sequence[Row]) -> list[set[str]]:
    """The texts to spread over the folds: a set for each intent, and one for out of scope."""
    texts_of = {
        intent: {normalise(row.text) for row in group} for intent, group in by_intent(rows).items()
    }
    lone = [intent for intent, texts in texts_of.items() if len(texts) == 1]
    if lone:
        warn(
            "Trained on but not evaluated, since cross-validation needs two different examples of "
            f"an intent: {', '.join(lone)}. Add examples to have them scored."
        )
    out_of_scope = {normalise(row.text) for row in rows if row.intent is None}
    taken = {text for intent in lone for text in texts_of[intent]}
    strata = []
    # A text under several intents goes with the smallest, which most needs to be spread.
    for texts in [*sorted(texts_of.values(), key=len), out_of_scope]:
        strata.append(texts - taken)
        taken |= texts
    return strata
