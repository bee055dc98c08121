"""Replays what a system answered, as its benchmark's authors recorded it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle

from intentbench.core.errors import InputError
from intentbench.data.datasets import fetch
from intentbench.data.formats.predictions import read_answers
from intentbench.models.protocol import NO_CONTEXT, Context, Prediction
from intentbench.registry.loading import load_registry


@dataclass
class Recorded:
    """A model that looks up recorded answers instead of computing them.

    `files` maps `DATASET/TRAIN` to a file of predictions in the pinned `repository`.
    """

    repository: str
    files: dict[str, str]

    # A replay has no latency worth timing.
    latencies = ()
    local = True

    def fingerprint(self) -> dict[str, str]:
        """The repository's checksums, since two projects may give different ones the same name."""
        return load_registry().repositories[self.repository].sha256

    def fit(
        self,
        texts: Sequence[str],
        intents: Sequence[str],
        *,
        seed: int,
        context: Context = NO_CONTEXT,
    ) -> None:
        training = context.split.rpartition("/")[0]
        if training not in self.files:
            raise InputError(
                f"{context.split}: no answers were recorded for it. "
                f"They exist for: {', '.join(self.files)}."
            )
        path = fetch(load_registry().repositories[self.repository], self.files[training])
        self._answers: dict[str, list[Prediction]] = defaultdict(list)
        for answer in read_answers(path):
            self._answers[_spaced(answer.row.text)].append(
                Prediction(answer.predicted, answer.confidence)
            )

    def predict(self, texts: Sequence[str]) -> list[Prediction]:
        # A repeated query gets its recorded answers in turn, since a service's answers can vary.
        turns = {text: cycle(answers) for text, answers in self._answers.items()}
        for text in texts:
            if _spaced(text) not in turns:
                raise InputError(f'No answer was recorded for "{text}". Use the split\'s own test.')
        return [next(turns[_spaced(text)]) for text in texts]


def _spaced(text: str) -> str:
    return " ".join(text.split())
