"""The rows behind a set of scores, and what about them should make a reader wary."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from intentbench.core.errors import counted, listing, quoted
from intentbench.core.rows import Answer, Row, RowCounts, normalise
from intentbench.splits.split import Split

_ON_IN_SCOPE_ROWS = (
    "accuracy",
    "macro_f1",
    "in_scope_accuracy",
    "max_in_scope_accuracy",
    "calibration_error",
)


@dataclass(frozen=True)
class Coverage:
    """How many rows were trained on and tested. A count is `None` if there was no such part."""

    training: RowCounts | None
    tested: RowCounts | None
    cross_validated: bool = False
    # The test rows whose text is also trained on.
    leaked: Sequence[Row] = ()
    # How often each name that is no intent of the data was predicted, the commonest first.
    unknown_predictions: Mapping[str, int] = field(default_factory=dict)
    # How many intents have a description.
    described: int = 0

    @classmethod
    def of_split(cls, split: Split) -> Self:
        tested = RowCounts.of(split.test) if split.test else None
        training = RowCounts.of(split.train) if split.train else None
        return cls(training, tested, leaked=split.leaked, described=len(split.descriptions))

    @classmethod
    def of_answers(
        cls, answers: Sequence[Answer], split: Split | None = None, *, cross_validated: bool = False
    ) -> Self:
        """The rows behind `answers`. The training data is counted only if `split` is given."""
        tested = RowCounts.of([answer.row for answer in answers])
        if split is None:
            return cls(None, tested, cross_validated)
        known = {None, *split.intents, *(answer.row.intent for answer in answers)}
        unknown = Counter(str(each.predicted) for each in answers if each.predicted not in known)
        leaked = _made_into_training_rows(answers, split) if cross_validated else split.leaked
        training = RowCounts.of(split.train) if split.train else None
        names = dict(unknown.most_common())
        return cls(training, tested, cross_validated, leaked, names, len(split.descriptions))

    def rows(self, metric: str) -> int:
        """How many rows the metric is measured on."""
        tested = self.tested or RowCounts(0, 0, 0)
        if metric in _ON_IN_SCOPE_ROWS:
            return tested.in_scope
        return tested.out_of_scope + (0 if metric == "oos_recall" else tested.in_scope)

    def rows_text(self, metric: str) -> str:
        """Such as `231 in-scope rows`."""
        return counted(self.rows(metric), kind_of_row(metric))

    def lines(self) -> list[str]:
        """A sentence on the size of the training data, and one on the tested rows."""
        lines = [f"Training data: {self.training}."] if self.training else []
        lines += [f"Described: {counted(self.described, 'intent')}."] * bool(self.described)
        if self.tested and not self.cross_validated:
            leaked = f", {len(self.leaked):,} of them also trained on" if self.leaked else ""
            lines.append(f"Test set: {self.tested}{leaked}.")
        elif self.tested and self.tested != self.training:
            lines.append(f"Tested by cross-validation: {self.tested}.")
        return lines

    def warnings(self, model: str) -> list[str]:
        """Warnings of leaked rows, and of predicted names that are no intent."""
        found = []
        if self.leaked:
            total = counted(self.rows("mcc"), "test row")
            found.append(
                f"{len(self.leaked):,} of {total} {'are' if self.leaked[1:] else 'is'} also "
                "trained on, so the scores may be higher than on new messages. The first is "
                f"{quoted(self.leaked[0].unperturbed.text)}; `intentbench audit` lists them all."
            )
        if self.unknown_predictions:
            names = listing(
                f"{quoted(name)} ({counted(count, 'row')})"
                for name, count in self.unknown_predictions.items()
            )
            found.append(
                f"{model} predicted names that match no intent of the data, so they count as "
                f"wrong: {names}. Check that the model and the data spell the intents alike."
            )
        return found


def _made_into_training_rows(answers: Sequence[Answer], split: Split) -> Sequence[Row]:
    """The rows that a perturbation has turned into another row of the training data."""
    rows = [each.row for each in answers if each.row.original is not None]
    altered = [row for row in rows if normalise(row.text) != normalise(row.unperturbed.text)]
    if not altered:
        return ()
    trained = {normalise(row.text) for row in split.train}
    return [row for row in altered if normalise(row.text) in trained]


def kind_of_row(metric: str) -> str:
    """What the metric is measured on, in the singular."""
    if metric in _ON_IN_SCOPE_ROWS:
        return "in-scope row"
    return "out-of-scope row" if metric == "oos_recall" else "row"
