"""The episode protocol of Kumar et al.: train on the seen intents, and test with no tuning."""

import random
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, cycle, islice
from pathlib import Path
from typing import Annotated, Any, ClassVar, NamedTuple

import torch
from pydantic import Field, JsonValue, PositiveFloat, PositiveInt
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional

from intentbench.models.neural.episodic.matcher import Encoded, Matcher
from intentbench.models.neural.episodic.word_vectors import WordRules, load_word_vectors
from intentbench.models.neural.examples import Examples
from intentbench.models.neural.model import NeuralModel
from intentbench.models.neural.trainer.checkpoints import write_tensors
from intentbench.models.neural.trainer.optimiser import Optimisation
from intentbench.models.neural.trainer.packing import Packing
from intentbench.models.neural.trainer.training import Review, train
from intentbench.models.protocol import Context
from intentbench.support.progress import track

EPISODES_BETWEEN_REVIEWS = 100
# Pairs of a query and a support that are scored at once. This bounds the memory used.
PAIRS_PER_PASS = 2048


class Episode(NamedTuple):
    """One training step's support examples and queries, as a list of texts for each intent."""

    supports: list[list[str]]
    queries: list[list[str]]


@dataclass(kw_only=True)
class EpisodicModel(NeuralModel):
    """A model that learns to match a query with a few support examples of each intent.

    `vectors` is a GloVe or fastText text file, or a model whose embedding table stands in for one.
    Such a table is reduced to `stand_in_width` dimensions; a file never is. `shots` is the number
    of support examples where the split names none. An episode has `ways` intents, or twice as many
    when seen intents are among the candidates.
    """

    RULES: ClassVar[WordRules]

    vectors: str
    episodes: PositiveInt = 1000
    ways: Annotated[int, Field(ge=2)] = 2
    queries: PositiveInt = 20
    shots: PositiveInt = 5
    learning_rate: PositiveFloat = 1e-4
    stand_in_width: PositiveInt | None = None

    def details(self) -> dict[str, JsonValue]:
        source = "file" if Path(self.vectors).is_file() else "embedding table, a stand-in"
        return super().details() | {"word_vectors": source}

    @property
    def _dtype(self) -> torch.dtype:
        """These networks are too small to gain from bfloat16."""
        return torch.float32

    @abstractmethod
    def _new_matcher(self, vectors: Tensor, shots: int) -> Matcher: ...

    def _fit(self, examples: Examples, context: Context, seed: int) -> None:
        given = examples.supports(context, self.shots, seed)
        shots = max(map(len, given.values()))
        # Every class needs equally many supports, so a small one repeats its own.
        supports = {intent: _repeated(texts, shots) for intent, texts in given.items()}
        self._supports = list(supports.values())
        self._tokenizer, vectors = load_word_vectors(self.vectors, self.RULES, self.stand_in_width)
        matcher = self._matcher = self._new_matcher(vectors, shots).to(self._device)
        matcher.words.requires_grad_(self.RULES.trainable)

        rows = examples.seen(context).by_intent()
        seen_supports = {intent: supports[intent] for intent in rows}
        novel_only = bool(context.candidates) and set(context.candidates or ()).isdisjoint(rows)
        ways = min(len(rows), self.ways if novel_only else 2 * self.ways)
        generator = random.Random(seed)
        episodes = [
            draw_episode(rows, seen_supports, ways, self.queries, generator)
            for _ in range(self.episodes)
        ]
        read = self._ids([*chain(*rows.values(), *seen_supports.values())])
        with matcher.words.narrowed_to(chain.from_iterable(read)):
            train(
                matcher,
                episodes,
                self._losses,
                Optimisation(self.learning_rate),
                self._run(seed, rows, seen_supports, ways, keep=bool(context.novel)),
                Review(EPISODES_BETWEEN_REVIEWS, lambda: float(torch.div(*matcher.tally))),
            )

    def _losses(self, episode: Episode) -> Iterator[Tensor]:
        queries = self._encode([*chain(*episode.queries)])
        supports = self._encode_supports(episode.supports)
        logits, penalty = self._matcher.match_with_penalty(supports, queries)
        classes = torch.arange(len(logits), device=self._device) // self.queries
        self._matcher.tally[0] += (logits.argmax(dim=1) == classes).sum()
        self._matcher.tally[1] += len(classes)
        yield functional.cross_entropy(logits, classes) + penalty

    def _scores(self, texts: Sequence[str], columns: list[int]) -> Tensor:
        supports = self._encode_supports([self._supports[column] for column in columns])
        size = max(1, PAIRS_PER_PASS // (len(columns) * len(self._supports[0])))
        order = sorted(range(len(texts)), key=lambda row: len(texts[row]))
        parts = [order[start : start + size] for start in range(0, len(order), size)]
        logits = [
            self._matcher.match(supports, self._encode([texts[row] for row in part]))
            for part in track(parts, "Scoring", len(parts))
        ]
        return torch.cat(logits)[torch.tensor(order).argsort()]

    def _encode_supports(self, supports: list[list[str]]) -> Encoded:
        encoded = self._encode([*chain(*supports)])
        return tuple(torch.unflatten(each, 0, (len(supports), -1)) for each in encoded)

    def _encode(self, texts: list[str]) -> Encoded:
        ids = self._ids(texts)
        packing = Packing([len(each) for each in ids], self._device)
        words = self._matcher.words(torch.tensor([*chain(*ids)], device=self._device))
        return self._matcher.encode(packing.pad(words), packing.present)

    def _ids(self, texts: list[str]) -> list[list[int]]:
        encodings = self._tokenizer.encode_batch_fast(texts, add_special_tokens=False)
        # A text of nothing but spaces still needs a token.
        return [each.ids or [0] for each in encodings]

    def _save(self, folder: Path) -> dict[str, Any]:
        self._tokenizer.save(str(folder / "tokenizer.json"))
        write_tensors(self._matcher.state_dict(), folder / "matcher.safetensors")
        return {"supports": self._supports}

    def _load(self, folder: Path, state: dict[str, Any]) -> None:
        self._supports = state["supports"]
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        tensors = load_file(folder / "matcher.safetensors")
        self._matcher = self._new_matcher(tensors["words.weight"].clone(), len(self._supports[0]))
        self._matcher.load_state_dict(tensors)
        self._matcher.to(self._device).eval()


def draw_episode(
    rows: dict[str, list[str]],
    supports: dict[str, list[str]],
    ways: int,
    queries: int,
    generator: random.Random,
) -> Episode:
    """Draw an episode's intents and their queries. Each intent's supports stay the same."""
    intents = generator.sample(list(rows), ways)
    drawn = [generator.sample(rows[each], min(queries, len(rows[each]))) for each in intents]
    return Episode([supports[each] for each in intents], [_repeated(t, queries) for t in drawn])


def _repeated(texts: list[str], count: int) -> list[str]:
    return list(islice(cycle(texts), count))
