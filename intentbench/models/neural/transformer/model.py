"""What every model on a pretrained transformer shares: its settings, fine-tuning and scoring."""

import json
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from safetensors.torch import load_file
from tokenizers import Encoding, Tokenizer
from torch import Tensor
from torch.nn import functional

from intentbench.encoders.weights import read_tokenizer
from intentbench.models.neural.layers import Packing, passes
from intentbench.models.neural.model import NeuralModel
from intentbench.models.neural.training import (
    Algorithm,
    EarlyStopping,
    Optimisation,
    Run,
    train,
    write_tensors,
)
from intentbench.models.neural.transformer.network import Architecture, Bert
from intentbench.registry.base import Fraction
from intentbench.support.progress import progress

Input = str | tuple[str, str]
# From the logits of some inputs, and their positions, to a loss for each.
RowLosses = Callable[[Tensor, list[int]], Tensor]

INPUTS_PER_CHUNK = 8192


class Classifier:
    """A tokenizer and a network together: fine-tunes on texts or pairs, and scores them."""

    def __init__(
        self,
        network: Bert,
        tokenizer: Tokenizer,
        max_tokens: int,
        device: torch.device,
        dtype: torch.dtype,
    ) -> None:
        self.network, self.device, self._dtype = network.to(device).eval(), device, dtype
        self._tokenizer = tokenizer
        tokenizer.no_padding()
        # A pair loses the end of its longer side.
        shape = network.shape
        tokenizer.enable_truncation(min(max_tokens, shape.positions - shape.first_position))

    def fine_tune(
        self,
        inputs: Sequence[Input],
        row_losses: RowLosses,
        batches: Sequence[list[int]],
        plan: Optimisation,
        run: Run,
        *,
        weights: Tensor | None = None,
        stopping: EarlyStopping | None = None,
        segments: bool = True,
    ) -> None:
        """Train all the weights. A batch's loss is the mean over its rows, by any `weights`."""
        shares = torch.ones(len(inputs), device=self.device) if weights is None else weights

        def losses(batch: list[int]) -> Iterator[Tensor]:
            for part, pooled in self._passes([inputs[row] for row in batch], segments=segments):
                rows = [batch[position] for position in part]
                own = row_losses(self.network.logits(pooled), rows)
                yield own @ shares[rows] / shares[batch].sum()

        texts = {text for each in inputs for text in ([each] if isinstance(each, str) else each)}
        encodings = self._tokenizer.encode_batch_fast([inputs[0], *texts])
        with self.network.words.narrowed_to(chain.from_iterable(each.ids for each in encodings)):
            train(self.network, batches, losses, plan, run, stopping)

    def freeze(self) -> None:
        self.network.freeze(self._dtype)

    def embed(self, inputs: Sequence[Input]) -> Tensor:
        return self._map(inputs, lambda pooled: pooled)

    def logits(self, inputs: Sequence[Input]) -> Tensor:
        return self._map(inputs, self.network.logits)

    def save(self, folder: Path) -> None:
        shape = json.dumps(asdict(self.network.shape))
        (folder / "architecture.json").write_text(shape, encoding="utf-8")
        self._tokenizer.save(str(folder / "tokenizer.json"))
        write_tensors(self.network.state_dict(), folder / "network.safetensors")

    @torch.no_grad()
    def _map(self, inputs: Sequence[Input], head: Callable[[Tensor], Tensor]) -> Tensor:
        order, outputs = [], []
        with progress("Scoring", len(inputs)) as advance:
            for start in range(0, len(inputs), INPUTS_PER_CHUNK):
                for part, pooled in self._passes(inputs[start : start + INPUTS_PER_CHUNK]):
                    order += [start + position for position in part]
                    outputs.append(head(pooled))
                    advance(len(part))
        return torch.cat(outputs)[torch.tensor(order).argsort()]

    def _passes(
        self, inputs: Sequence[Input], *, segments: bool = True
    ) -> Iterator[tuple[list[int], Tensor]]:
        """Positions in `inputs` and their pooled states, a pass at a time."""
        encodings: list[Encoding] = self._tokenizer.encode_batch_fast(list(inputs))
        lengths = [len(each) for each in encodings]
        for part in passes(lengths, self.device):
            ids = [token for position in part for token in encodings[position].ids]
            sides = [side * segments for position in part for side in encodings[position].type_ids]
            tokens = torch.tensor([ids, sides], device=self.device)
            packing = Packing([lengths[position] for position in part], self.device)
            yield part, self.network.pooled(tokens[0], tokens[1], packing, self._dtype)


@dataclass(kw_only=True)
class TransformerModel(NeuralModel):
    """The base of every model that starts from a pretrained transformer.

    The learning rate rises over the first `warmup` share of all steps, or over `warmup_steps` if
    that is given.
    """

    weights: str
    learning_rate: PositiveFloat
    batch_size: PositiveInt
    max_tokens: Annotated[int, Field(ge=8)] = 128
    optimiser: Algorithm = "adamw"
    weight_decay: NonNegativeFloat = 0.0
    epsilon: PositiveFloat = 1e-8
    bias_correction: bool = True
    warmup: Fraction = 0.1
    warmup_steps: NonNegativeInt | None = None
    linear_decay: bool = True

    def _start(self, network: Bert, saved: Tokenizer | None = None) -> None:
        tokens = saved or read_tokenizer(self.weights)
        self._classifier = Classifier(network, tokens, self.max_tokens, self._device, self._dtype)

    def _plan(self, steps: int) -> Optimisation:
        by_share = math.ceil(self.warmup * steps)
        return Optimisation(
            self.learning_rate,
            self.optimiser,
            self.weight_decay,
            self.epsilon,
            self.bias_correction,
            warmup_steps=by_share if self.warmup_steps is None else self.warmup_steps,
            decays=self.linear_decay,
            dtype=self._dtype,
        )

    def _cross_entropy(self, classes: list[int]) -> RowLosses:
        targets = torch.tensor(classes, device=self._device)
        return lambda logits, rows: functional.cross_entropy(
            logits, targets[rows], reduction="none"
        )

    def _save(self, folder: Path) -> dict[str, Any]:
        self._classifier.save(folder)
        return {}

    def _load(self, folder: Path, state: dict[str, Any]) -> None:
        network = Bert(Architecture(**json.loads((folder / "architecture.json").read_bytes())))
        network.load_state_dict(load_file(folder / "network.safetensors"))
        self._start(network, Tokenizer.from_file(str(folder / "tokenizer.json")))
        self._classifier.freeze()
