"""ProtoBERT: fine-tune on the seen intents, then answer with the nearest mean of supports."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor

from intentbench.models.neural.model import Examples
from intentbench.models.neural.training import write_tensors
from intentbench.models.neural.transformer.fine_tuned import FineTuned
from intentbench.models.neural.transformer.network import Pretrained
from intentbench.models.protocol import Context

PROTOTYPES_FILE = "prototypes.safetensors"


@dataclass(kw_only=True)
class ProtoBert(FineTuned):
    """An encoder that answers with the intent whose prototype lies nearest.

    A prototype is the mean vector of an intent's support examples, or of all its rows where the
    split names none.
    """

    fine_tune: bool = True

    def _fit(self, examples: Examples, context: Context, seed: int) -> None:
        if self.fine_tune:
            self._train(examples.seen(context), seed, keep=bool(context.novel))
        else:
            self._start(Pretrained(self.weights).network(len(self._intents)))
            self._classifier.freeze()
        supports = examples.supports(context, None, seed).values()
        vectors = self._classifier.embed([text for texts in supports for text in texts])
        groups = torch.split(vectors, [len(texts) for texts in supports])
        self._prototypes = torch.stack([group.mean(0) for group in groups])

    def _scores(self, texts: Sequence[str], columns: list[int]) -> Tensor:
        return -torch.cdist(self._classifier.embed(texts), self._prototypes[columns])

    def _save(self, folder: Path) -> dict[str, Any]:
        write_tensors({"prototypes": self._prototypes}, folder / PROTOTYPES_FILE)
        return super()._save(folder)

    def _load(self, folder: Path, state: dict[str, Any]) -> None:
        super()._load(folder, state)
        self._prototypes = (
            load_file(folder / PROTOTYPES_FILE)["prototypes"].to(self._device).clone()
        )
