"""A training part and a test set."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from intentbench.core.rows import Description, Row, canonical_order, normalise

if TYPE_CHECKING:
    from datasets import DatasetDict


@dataclass(frozen=True)
class Split:
    """Training data and a test set. With no `test` rows, `train` is cross-validated.

    `descriptions` say in words what some intents are for. Those intents need no rows. `unlabelled`
    are users' messages, none of them tested, that a model may also learn from. `private` are the
    texts of `train` that users wrote, which a saved model must not hold.

    In a seen/novel split, `train` holds the seen intents' rows and the novel intents' supports,
    `supports` holds the K supports of each seen intent, and a test row's answer is one of
    `candidates`. Elsewhere those are empty.
    """

    name: str
    train: Sequence[Row]
    test: Sequence[Row] = ()
    validation: Sequence[Row] = ()
    threshold: float = 0.0
    novel: tuple[str, ...] = ()
    supports: Sequence[Row] = ()
    candidates: tuple[str, ...] | None = None
    descriptions: Sequence[Description] = ()
    unlabelled: Sequence[str] = ()
    private: frozenset[str] = frozenset()

    @property
    def all_examples(self) -> list[Row]:
        """The training rows, and each description as one more."""
        return [*self.train, *(each.row for each in self.descriptions)]

    @property
    def intents(self) -> list[str]:
        """The intents of the training data, sorted."""
        return sorted({each.intent for each in self.all_examples if each.intent is not None})

    @property
    def leaked(self) -> list[Row]:
        """The test rows whose text is also trained on, under any intent, perturbed or not."""
        if not self.test:
            return []
        trained = {normalise(row.text) for row in (*self.train, *self.supports)}
        return [
            row
            for row in self.test
            if normalise(row.text) in trained or normalise(row.unperturbed.text) in trained
        ]

    def part(self, train: Sequence[Row], test: Iterable[Row]) -> "Split":
        """Some of the training rows, tested on others. It keeps the descriptions and the log."""
        plain = replace(self, validation=(), threshold=0.0, novel=(), supports=(), candidates=None)
        return replace(plain, train=train, test=canonical_order(test))

    def to_dataset_dict(self) -> "DatasetDict":
        """The parts that have rows, with the columns `text` and `intent`."""
        from datasets import Dataset, DatasetDict, Features, Value

        features = Features({"text": Value("string"), "intent": Value("string")})
        parts = DatasetDict()
        for name in ("train", "validation", "test", "supports"):
            if rows := getattr(self, name):
                records = [{"text": row.text, "intent": row.intent} for row in rows]
                parts[name] = Dataset.from_list(records, features=features)
        return parts
