"""A training part and a test set."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from intentbench.core.rows import Row, normalise

if TYPE_CHECKING:
    from datasets import DatasetDict


@dataclass(frozen=True)
class Split:
    """Training data and a test set. With no `test` rows, `train` is cross-validated.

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

    @property
    def intents(self) -> list[str]:
        """The intents of the training data, sorted."""
        return sorted({row.intent for row in self.train if row.intent is not None})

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
