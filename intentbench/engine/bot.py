"""A bot that is asked about a log: its training data, its model, and what it answers."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from pydantic import JsonValue

from intentbench.core.errors import warn
from intentbench.core.rows import Row, canonical_order
from intentbench.encoders.encoder import Vectors
from intentbench.engine.experiment import Experiment, choose_threshold, usual_threshold
from intentbench.engine.resolving import (
    DataSource,
    Model,
    bots_options,
    inputs_of,
    open_data,
    open_model,
)
from intentbench.models.handle import ModelHandle
from intentbench.models.kernel.model import KernelModel
from intentbench.models.protocol import Prediction
from intentbench.models.similarity import text_vectors
from intentbench.registry.base import ReadOptions
from intentbench.registry.catalogue import Registry
from intentbench.splits.split import Split

MOST_FOREIGN_LETTERS = 0.3


@dataclass(frozen=True)
class Bot:
    """A model and its training data, ready to answer a log.

    `inputs` are the files that it was read from. `out_of_scope` are the labels that the user
    declared to mean out of scope. `chooses_threshold` says whether it does so as `train` would.
    """

    split: Split
    model: ModelHandle
    inputs: Sequence[Path] = ()
    out_of_scope: Sequence[str] = ()
    chooses_threshold: bool = False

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
        own = bots_options(options)
        source = open_data(data, None, own, registry, "bot")
        handle = open_model(registry, model, settings)
        handle.suit(source.split())
        inputs, chooses = list(inputs_of(source, [handle])), bool(usual_threshold(source, handle))
        return cls(source.split(), handle, inputs, own.out_of_scope, chooses)

    @cached_property
    def threshold(self) -> float:
        if self.chooses_threshold:
            return choose_threshold(self.split, self.model).value
        return self.split.threshold

    @property
    def examples(self) -> list[Row]:
        """A training row for each distinct text that has an intent."""
        rows = canonical_order(self.split.all_examples)
        return list({row.text: row for row in rows if row.intent is not None}.values())

    def answers(self, texts: Iterable[str]) -> dict[str, Prediction]:
        experiment = Experiment.asking(self.split, self.model.name, self.model.entry, texts)
        return experiment.run().predictions

    def vectors(self, texts: Sequence[str]) -> tuple[Vectors, Vectors]:
        """The vectors of `texts` and of `examples`, in one space."""
        both = text_vectors([*texts, *(row.text for row in self.examples)], self.model.model)
        return both[: len(texts)], both[len(texts) :]


def warn_if_in_another_script(log: str, texts: Iterable[str], bot: Bot) -> None:
    """Warn if much of the log is in a script that no example uses.

    Kernel models warn themselves.
    """
    if isinstance(bot.model.model, KernelModel):
        return
    known = _letters_by_script(row.text for row in bot.split.all_examples)
    letters = _letters_by_script(texts)
    foreign = sum(count for script, count in letters.items() if script not in known)
    if foreign > MOST_FOREIGN_LETTERS * letters.total():
        warn(
            f"{log}: {foreign / letters.total():.0%} of its letters are in a script that no "
            f"training example uses, so {bot.model.name} may be unable to read it. Add examples "
            "in that language, or use the model fast-multilingual."
        )


def _letters_by_script(texts: Iterable[str]) -> Counter[str]:
    """A letter's name begins with its script, as in CYRILLIC SMALL LETTER A."""
    scripts: Counter[str] = Counter()
    for char, count in Counter(unicodedata.normalize("NFKC", "".join(texts))).items():
        if char.isalpha():
            scripts[unicodedata.name(char, "").partition(" ")[0]] += count
    return scripts
