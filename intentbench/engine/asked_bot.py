"""A bot that is asked about a log: its training data, its model, and what it answers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydantic import JsonValue

from intentbench.core.rows import Row, canonical_order
from intentbench.encoders.vectors import Vectors
from intentbench.engine.inputs import inputs_of
from intentbench.engine.loop import asking, predictions_of, run_tasks
from intentbench.engine.resolving import DataSource, Model, open_data, open_model
from intentbench.models.handle import ModelHandle
from intentbench.models.protocol import Prediction
from intentbench.models.similarity import text_vectors
from intentbench.registry.base import ReadOptions
from intentbench.registry.catalogue import Registry
from intentbench.splits.split import Split


@dataclass(frozen=True)
class AskedBot:
    """A model and its training data, ready to answer a log.

    `inputs` are the files that it was read from. `out_of_scope` are the labels that the user
    declared to mean out of scope.
    """

    split: Split
    model: ModelHandle
    inputs: Sequence[Path] = ()
    out_of_scope: Sequence[str] = ()

    @classmethod
    def open(
        cls,
        data: DataSource,
        model: Model,
        settings: dict[str, JsonValue] | None,
        options: ReadOptions,
        registry: Registry,
    ) -> Self:
        """Read the bot. The options `text_column` and `encoding` apply only to the log."""
        own = options.model_copy(update={"text_column": None, "encoding": None})
        source = open_data(data, None, own, registry, "bot")
        handle = open_model(registry, model, settings)
        return cls(source.split(), handle, list(inputs_of(source, [handle])), own.out_of_scope)

    @property
    def examples(self) -> list[Row]:
        """A training row for each distinct text that has an intent."""
        rows = canonical_order(self.split.train)
        return list({row.text: row for row in rows if row.intent is not None}.values())

    def answers(self, texts: Iterable[str]) -> dict[str, Prediction]:
        task = asking(self.model.name, self.model.entry, self.split, texts)
        return predictions_of(run_tasks([task], "Answering the log")[0])

    def vectors(self, texts: Sequence[str]) -> tuple[Vectors, Vectors]:
        """The vectors of `texts` and of `examples`, in one space."""
        both = text_vectors([*texts, *(row.text for row in self.examples)], self.model.model)
        return both[: len(texts)], both[len(texts) :]
