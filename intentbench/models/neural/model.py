"""What the torch models share: their examples, device, seeding, answers and files."""

import json
import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

import torch
from pydantic import JsonValue
from torch import Tensor

from intentbench.core.errors import InputError
from intentbench.encoders.devices import (
    Precision,
    as_memory_error,
    choose_device,
    choose_dtype,
    repeatably,
)
from intentbench.encoders.weights import files_digest
from intentbench.models.neural.training import Checkpoint, Run, seed_torch
from intentbench.models.protocol import (
    NO_CONTEXT,
    Context,
    Prediction,
    Ranking,
    most_probable,
    ranked,
)
from intentbench.support.cache import may_reuse
from intentbench.support.digest import digest

STATE_FILE = "state.json"


class Examples(NamedTuple):
    """Training texts, each with its intent."""

    texts: list[str]
    intents: list[str]

    def by_intent(self) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {intent: [] for intent in sorted(set(self.intents))}
        for text, intent in zip(self.texts, self.intents, strict=True):
            groups[intent].append(text)
        return groups

    def classes(self) -> list[int]:
        """Each row's position among the sorted intents."""
        position = {intent: index for index, intent in enumerate(sorted(set(self.intents)))}
        return [position[intent] for intent in self.intents]

    def of(self, intents: Collection[str]) -> "Examples":
        """The rows of these intents, or all rows if that would leave fewer than two intents."""
        rows = [row for row, intent in enumerate(self.intents) if intent in intents]
        part = Examples([self.texts[row] for row in rows], [self.intents[row] for row in rows])
        return part if len(set(part.intents)) > 1 else self

    def seen(self, context: Context) -> "Examples":
        return self.of(set(self.intents) - set(context.novel))

    def supports(self, context: Context, shots: int | None, seed: int) -> dict[str, list[str]]:
        """The support examples of each intent: the split's own, or else `shots` of its rows."""
        return {
            intent: list(context.supports.get(intent) or in_drawn_order(texts, seed)[:shots])
            for intent, texts in self.by_intent().items()
        }


def in_drawn_order(texts: Collection[str], seed: int) -> list[str]:
    return sorted(texts, key=lambda text: digest(seed, text))


@dataclass(kw_only=True)
class NeuralModel(ABC):
    """The base of every torch model. A subclass trains, scores, saves and loads its network."""

    device: str = "auto"
    precision: Precision = "auto"

    def fit(
        self,
        texts: Sequence[str],
        intents: Sequence[str],
        *,
        seed: int,
        context: Context = NO_CONTEXT,
    ) -> None:
        self._intents = sorted(set(intents))
        # One for each step that this process trained.
        self.losses: list[float] = []
        self.fit_seconds, started = 0.0, time.perf_counter()
        # The caller's generators are left as they were.
        gpus = [self._device] if self._device.type == "cuda" else []
        with (
            as_memory_error(),
            torch.random.fork_rng(gpus, device_type="cuda"),
            repeatably(self._device),
        ):
            seed_torch(self._device, seed)
            self._fit(Examples(list(texts), list(intents)), context, seed)
        self._count_seconds(time.perf_counter() - started)

    def predict(
        self, texts: Sequence[str], candidates: Sequence[str] | None = None
    ) -> list[Prediction]:
        allowed = set(self._intents if candidates is None else candidates)
        columns = [column for column, intent in enumerate(self._intents) if intent in allowed]
        if not columns:
            raise InputError("No candidate is an intent of the training data. Check their names.")
        if not texts:
            return []
        with as_memory_error(), torch.inference_mode():
            scores = self._scores(texts, columns).cpu()
        return self._choose(scores, [self._intents[column] for column in columns])

    def rank_intents(self, texts: Sequence[str], top: int | None) -> list[Ranking]:
        with as_memory_error(), torch.inference_mode():
            scores = self._scores(texts, list(range(len(self._intents)))).cpu()
        answers = self._choose(scores, self._intents)
        return ranked(answers, scores.double().numpy(), self._intents, top)

    def fingerprint(self) -> dict[str, JsonValue]:
        return {"device": self._device.type, "precision": str(self._dtype).removeprefix("torch.")}

    def details(self) -> dict[str, JsonValue]:
        return self.fingerprint()

    def save(self, folder: Path) -> None:
        state = {"intents": self._intents, **self._save(folder)}
        (folder / STATE_FILE).write_text(json.dumps(state), encoding="utf-8")

    def load(self, folder: Path) -> None:
        state = json.loads((folder / STATE_FILE).read_bytes())
        self._intents = state["intents"]
        with as_memory_error(), torch.random.fork_rng(devices=[]):
            self._load(folder, state)

    @abstractmethod
    def _fit(self, examples: Examples, context: Context, seed: int) -> None: ...

    @abstractmethod
    def _scores(self, texts: Sequence[str], columns: list[int]) -> Tensor:
        """A row for each text, with a score for each of these positions in the sorted intents."""

    @abstractmethod
    def _save(self, folder: Path) -> dict[str, Any]:
        """Write the tensors, and return whatever else `_load` needs."""

    @abstractmethod
    def _load(self, folder: Path, state: dict[str, Any]) -> None: ...

    def _choose(self, scores: Tensor, intents: list[str]) -> list[Prediction]:
        return most_probable(scores.double().numpy(), intents)

    def _run(self, seed: int, *data: object, keep: bool = False) -> Run:
        """Describe one training, whose `data` is all that it reads.

        Trainings with the same settings, code, seed and data share a checkpoint.
        """
        name, settings = type(self).__name__, asdict(self)
        files = [files_digest(each) for each in settings.values() if isinstance(each, str)]
        key = digest(name, settings, files, self.fingerprint(), _code_digest(), seed, data)
        checkpoint = Checkpoint(key, keep=keep and may_reuse())
        return Run(f"Training {name}", seed, checkpoint, self._count_seconds, self.losses.append)

    def _count_seconds(self, seconds: float) -> None:
        self.fit_seconds += seconds

    @cached_property
    def _device(self) -> torch.device:
        return choose_device(self.device)

    @cached_property
    def _dtype(self) -> torch.dtype:
        return choose_dtype(self._device, self.precision)


@cache
def _code_digest() -> str:
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return digest(torch.__version__, [source.read_text(encoding="utf-8") for source in sources])
