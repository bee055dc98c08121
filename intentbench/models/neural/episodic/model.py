"""What HATT, MLMAN and SMAN share: word vectors, a matching network, and episodes.

The episodes are those of Kumar et al.: train on the seen intents, and test with no tuning.
"""

import math
import random
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, cycle, islice
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

import numpy as np
import torch
from pydantic import Field, JsonValue, PositiveFloat, PositiveInt
from safetensors.torch import load_file
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from intentbench.core.errors import InputError
from intentbench.encoders.weights import read_tokenizer
from intentbench.models.neural.layers import Packing, Vocabulary
from intentbench.models.neural.model import Examples, NeuralModel
from intentbench.models.neural.training import EarlyStopping, Optimisation, train, write_tensors
from intentbench.models.neural.transformer.network import Pretrained
from intentbench.models.protocol import Context
from intentbench.support.progress import track

VOCABULARY_SIZE = 50_000
FILE_SUFFIXES = (".txt", ".vec")
# It holds a space, so no word of a text can be it.
UNKNOWN = "unknown word"
# Tensors that have a first axis of sentences, or first axes of classes and of their supports.
Encoded = tuple[Tensor, ...]
EPISODES_BETWEEN_SCORES = 100
# Pairs of a query and a support that are scored at once. This bounds the memory used.
PAIRS_PER_PASS = 2048


@dataclass(frozen=True)
class WordRules:
    """How an architecture turns words into vectors.

    `unknown` is the vector of a word that has none: zeros, a random one, or that of "null".
    """

    lower_case: bool
    unit_length: bool
    unknown: Literal["zero", "random", "null"]
    trainable: bool
    max_words: int


def load_word_vectors(
    source: str, rules: WordRules, stand_in_width: int | None = None
) -> tuple[Tokenizer, Tensor]:
    """The tokenizer and vectors of a text file, or a hub model's word pieces and their table."""
    if source.endswith(FILE_SUFFIXES) or Path(source).is_file():
        tokenizer, table = _from_file(Path(source), rules)
    else:
        tensors, tokenizer = Pretrained(source).tensors(), read_tokenizer(source)
        if "words.weight" not in tensors:
            raise InputError(f"{source}: has no BERT-style embedding table. Name another model.")
        table = tensors["words.weight"].float().clone()
        table = _standardised(table, stand_in_width) if stand_in_width else _scaled(table, rules)
    tokenizer.enable_truncation(rules.max_words)
    return tokenizer, table


def _from_file(path: Path, rules: WordRules) -> tuple[Tokenizer, Tensor]:
    vectors = _read(path)
    table = _scaled(torch.from_numpy(np.stack(list(vectors.values()))), rules)
    ids = {word: index for index, word in enumerate([*vectors, UNKNOWN])}
    unknown = torch.zeros_like(table[0])
    if rules.unknown == "random":
        unknown.normal_(std=len(unknown) ** -0.5)
    elif rules.unknown == "null" and "null" in ids:
        unknown = table[ids["null"]]
    tokenizer = Tokenizer(models.WordLevel(ids, UNKNOWN))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    if rules.lower_case:
        tokenizer.normalizer = normalizers.Lowercase()
    return tokenizer, torch.cat([table, unknown[None]])


def _read(path: Path) -> dict[str, np.ndarray]:
    advice = "Give a GloVe or fastText text file, with a word and its numbers on each line."
    try:
        with path.open("rb") as file:
            lines = [line.split() for line in islice(file, VOCABULARY_SIZE + 1)]
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). {advice}") from error
    # fastText opens with its counts of words and dimensions.
    skipped = int(bool(lines) and len(lines[0]) == 2 and all(map(bytes.isdigit, lines[0])))
    numbered = [each for each in enumerate(lines, start=1) if each[1]][skipped:][:VOCABULARY_SIZE]
    if not numbered:
        raise InputError(f"{path}: holds no vectors. {advice}")
    width = max(1, len(numbered[0][1]) - 1)
    vectors: dict[str, np.ndarray] = {}
    for number, fields in numbered:
        try:
            vector = np.array(fields[1:], dtype=np.float32).reshape(width)
            vectors.setdefault(fields[0].decode(), np.asarray_chkfinite(vector))
        except ValueError as error:
            problem = f"is not a word and {width} numbers"
            raise InputError(f"{path}:{number}: {problem}. {advice}") from error
    return vectors


def _standardised(table: Tensor, width: int) -> Tensor:
    """The table's principal components, with each word's values at a mean square of 1.

    A transformer reads its table at that scale, through a norm. At unit length MLMAN's attention
    stays flat, so it learns the seen intents by heart and never learns to match.
    """
    centred = table - table.mean(dim=0)
    axes = torch.linalg.eigh(centred.T @ centred).eigenvectors[:, -width:]
    return functional.normalize(centred @ axes, dim=1) * math.sqrt(axes.shape[1])


def _scaled(table: Tensor, rules: WordRules) -> Tensor:
    return functional.normalize(table, dim=1) if rules.unit_length else table


class Matcher(nn.Module, ABC):
    """A network that scores how well each query matches each class's support examples."""

    # How many training queries were answered rightly, and how many were asked, so far.
    tally: Tensor

    def __init__(self, vectors: Tensor) -> None:
        super().__init__()
        self.words = Vocabulary(vectors)
        self.register_buffer("tally", torch.zeros(2, dtype=torch.int64))

    @abstractmethod
    def encode(self, words: Tensor, present: Tensor) -> Encoded:
        """Encode `words`, of shape (sentences, tokens, width) and zero where not `present`."""

    @abstractmethod
    def match(self, supports: Encoded, queries: Encoded) -> Tensor:
        """The logits, of shape (queries, classes)."""

    def match_with_penalty(self, supports: Encoded, queries: Encoded) -> tuple[Tensor, Tensor]:
        """The logits, and what the architecture adds to their cross-entropy."""
        logits = self.match(supports, queries)
        return logits, logits.new_zeros(())


class Aggregation(nn.Sequential):
    """One scorer weighs the supports into a prototype, and then scores that prototype."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__(nn.Linear(2 * width, hidden), nn.ReLU(), nn.Linear(hidden, 1))

    def aggregate(self, query: Tensor, supports: Tensor) -> tuple[Tensor, Tensor]:
        """Logits and prototypes, from (..., width) and (..., supports, width)."""
        beside = query.unsqueeze(-2).expand_as(supports)
        weights = self(torch.cat([beside, supports], dim=-1)).softmax(dim=-2)
        prototypes = (weights * supports).sum(dim=-2)
        return self(torch.cat([query, prototypes], dim=-1)).squeeze(-1), prototypes


def masked_softmax(scores: Tensor, present: Tensor, dim: int) -> Tensor:
    return scores.masked_fill(~present, -torch.inf).softmax(dim)


def read_both_ways(lstm: nn.LSTM, sequences: Tensor, present: Tensor) -> Tensor:
    """The states of a BiLSTM that never reads padding, and zeros in the padding's place."""
    lengths = present.sum(dim=1).cpu()
    packed = pack_padded_sequence(sequences, lengths, batch_first=True, enforce_sorted=False)
    return pad_packed_sequence(lstm(packed)[0], batch_first=True, total_length=present.shape[1])[0]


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
                EarlyStopping(EPISODES_BETWEEN_SCORES, lambda: float(torch.div(*matcher.tally))),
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
