"""A model that is ready for use: it has its threshold, and knows the rows that it learnt from."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from intentbench.core.errors import InputError, ModelError
from intentbench.core.rows import Row, canonical_order
from intentbench.core.threshold import answer_at, check_threshold
from intentbench.encoders.encoder import live_queries
from intentbench.models.handle import ModelHandle
from intentbench.models.lexical import LexicalFeatures
from intentbench.models.protocol import Prediction, Ranking
from intentbench.registry.models import ModelEntry
from intentbench.splits.split import Split

NEAREST_EXAMPLES = 3
# Each text is compared with every training row, so only this many are taken at once.
TEXTS_PER_COMPARISON = 32


class Neighbour(NamedTuple):
    """A training row, and how alike it is to a text: 1 for the same, near 0 for unrelated."""

    row: Row
    similarity: float


class TrainedModel(ModelHandle):
    """A model that is ready to answer, as `train` and `load_model` give it.

    An answer under `threshold` is out of scope. `examples` are its training rows, or `None` if it
    was saved without them. `checksum` identifies the saved files.
    """

    def __init__(self, name: str, entry: ModelEntry, threshold: float = 0.0) -> None:
        check_threshold(threshold)
        super().__init__(name, entry)
        self.threshold = threshold
        self.examples: list[Row] | None = None
        self.checksum = ""

    def fit(self, split: Split, seed: int) -> None:
        super().fit(split, seed)
        # The order in which the model was given them, which its `likeness` follows.
        self.examples = canonical_order(split.train)
        vars(self).pop("_likeness", None)

    def predict(
        self, texts: Sequence[str], candidates: Sequence[str] | None = None
    ) -> list[Prediction]:
        with live_queries():
            return list(map(self._at_threshold, super().predict(listed(texts), candidates)))

    def rankings(self, texts: Sequence[str], top: int | None = None) -> list[Ranking]:
        """Each text's answer and best intents. A guess under the threshold is still ranked."""
        with live_queries():
            if self.can_rank:
                rankings = super().rankings(listed(texts), top)
            else:
                rankings = [Ranking(guess, [guess]) for guess in super().predict(listed(texts))]
        return [Ranking(self._at_threshold(answer), intents) for answer, intents in rankings]

    def nearest(self, texts: Sequence[str], count: int = NEAREST_EXAMPLES) -> list[list[Neighbour]]:
        """Each text's nearest training rows, nearest first, if it has anything in common with any.

        A model with no measure of likeness of its own is explained by shared words and letters.
        """
        if (examples := self.examples) is None:
            raise InputError(
                f'Model "{self.name}" was saved by an earlier intentbench, which kept no training '
                "examples to explain an answer by. Train it again."
            )
        texts, neighbours = listed(texts), []
        for start in range(0, len(texts), TEXTS_PER_COMPARISON):
            some = texts[start : start + TEXTS_PER_COMPARISON]
            with live_queries():
                likeness = np.asarray(self._likeness(some))
            if likeness.shape != (len(some), len(examples)):
                raise ModelError(
                    f'Model "{self.name}" must give a line for each text, and a column for each '
                    f"of its {len(examples):,} training rows. Correct its `likeness`."
                )
            for line in likeness:
                best = np.argsort(-line, kind="stable")[:count]
                found = [Neighbour(examples[at], min(1.0, float(line[at]))) for at in best]
                neighbours.append([each for each in found if each.similarity > 0])
        return neighbours

    def read_as(self, texts: Sequence[str]) -> list[str]:
        """The texts as the model reads them, after any repair of typos."""
        corrects = callable(getattr(self.model, "read_as", None))
        return list(self.call("read_as", listed(texts))) if corrects else listed(texts)

    @cached_property
    def _likeness(self) -> Callable[[Sequence[str]], Any]:
        if callable(getattr(self.model, "likeness", None)):
            return lambda texts: self.call("likeness", texts)
        features = LexicalFeatures()
        examples = features.fit_transform([row.text for row in self.examples or ()]).T.tocsr()
        return lambda texts: (features.transform(texts) @ examples).toarray()

    def _at_threshold(self, prediction: Prediction) -> Prediction:
        return Prediction(answer_at(*prediction, self.threshold), prediction.confidence)


def listed(texts: str | Sequence[str]) -> list[str]:
    """One text or several as a list. An empty one is refused, since any answer would mislead."""
    texts = [texts] if isinstance(texts, str) else list(texts)
    for number, text in enumerate(texts, 1):
        if not isinstance(text, str) or not text.strip():
            fault = "is empty" if isinstance(text, str) else f"is a {type(text).__name__}"
            raise InputError(f'Text {number} {fault}. Give a message, such as "I lost my card".')
    return texts
