"""The old and new bots' predictions for the rows that an edit added or relabelled."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from intentbench.core.rows import Row, normalise
from intentbench.jobs.gate.comparison import Pair
from intentbench.jobs.gate.sureness import Scale
from intentbench.models.protocol import Prediction


@dataclass(frozen=True)
class Opinions:
    """The evidence about an edit, all from one model. Intents go by their present names.

    `pairs` are its answers to the old utterances, when trained on the old rows and on the new.
    `old` are its guesses at the added and relabelled texts, when trained on the other old rows.
    `new` are its guesses at them when trained on the new rows, each text being held out.
    """

    pairs: Sequence[Pair]
    old: Mapping[str, Prediction]
    new: Mapping[str, Prediction]

    def sureness(self, row: Row) -> float:
        """How sure the old bot was of its guess at this row, from 0 to 1."""
        return self._scale.sureness(self.old[row.text].confidence)

    def was_missed(self, row: Row) -> bool:
        """Whether the old bot got this text wrong, under the label that it had then."""
        return normalise(row.text) in self._missed

    def is_learnt(self, row: Row) -> bool:
        """Whether the new bot gets this row right when it is held out."""
        return row.text in self.new and self.new[row.text].intent == row.intent

    @cached_property
    def confusions(self) -> set[frozenset[str | None]]:
        """The pairs of intents that the old bot mixed up at least once."""
        return {frozenset((p.old_intent, p.old_answer)) for p in self.pairs if not p.was_right}

    @cached_property
    def _missed(self) -> set[str]:
        return {normalise(pair.row.text) for pair in self.pairs if not pair.was_right}

    @cached_property
    def _scale(self) -> Scale:
        answered = (pair for pair in self.pairs if pair.old_answer is not None)
        return Scale((pair.old_confidence, pair.was_right) for pair in answered)
