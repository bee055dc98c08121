"""DIET (Bunk et al. 2020), trained as Rasa's default project trains it.

Texts and intents meet in a space of 20 dimensions. A text is read as Rasa's whitespace tokens,
each with sparse features: its words, its characters and some lexical flags.
"""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import PositiveFloat, PositiveInt
from safetensors.torch import load_file
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional

from intentbench.models.neural.layers import Dropout, Packing, dropout, passes
from intentbench.models.neural.model import Examples, NeuralModel
from intentbench.models.neural.training import Optimisation, train, write_tensors
from intentbench.models.protocol import Context

KERAS_EPSILON = 1e-7
# The confidence is a softmax over this many of the best intents.
RANKING_LENGTH = 10
# Batches grow with the epochs, and give each class its share.
FIRST_BATCH_SIZE, LAST_BATCH_SIZE = 64, 256

SPARSE_WIDTH, WIDTH, INNER_WIDTH, EMBEDDING_WIDTH = 512, 256, 1024, 20
LAYERS, HEADS = 2, 4
DROPOUT = 0.2
WEIGHT_SPARSITY = 0.8
L2 = 0.002
NEGATIVES = 20

MAX_TOKENS = 128
NUMBER = "__number__"
# Punctuation at a word's edge, or inside it unless a number, URL or address could hold it.
EDGE = re.compile(r"^[^\w#@&]+|[^\w#@&]+$")
INSIDE = re.compile(r"(?<=[^0-9])[^\w.~:/?#\[\]()@!$&*+,;=-]+(?=[^0-9])")
FLAGS = {"lower": str.islower, "title": str.istitle, "upper": str.isupper}


@dataclass(kw_only=True)
class Diet(NeuralModel):
    """Rasa's default intent classifier: a small transformer on word and character counts."""

    epochs: PositiveInt = 100
    learning_rate: PositiveFloat = 1e-3

    def _fit(self, examples: Examples, context: Context, seed: int) -> None:
        features = [text_features(text) for text in examples.texts]
        self._start(sorted({name for sentence, *_ in features for name in sentence}))
        matrices = [counts_matrix(rows, self._column_of) for rows in features]
        classes = examples.classes()
        targets = torch.tensor(classes, device=self._device)

        def losses(batch: list[int]) -> Iterator[Tensor]:
            texts = self._embed([matrices[row] for row in batch])
            yield similarity_loss(texts, self._network.labels(), targets[batch])

        batches = balanced_batches(classes, self.epochs, seed)
        plan = Optimisation(self.learning_rate, epsilon=KERAS_EPSILON, clip=math.inf)
        train(self._network, batches, losses, plan, self._run(seed, examples))

    def _scores(self, texts: Sequence[str], columns: list[int]) -> Tensor:
        matrices = [counts_matrix(text_features(text), self._column_of) for text in texts]
        labels = self._network.labels()[columns]
        scores = labels.new_empty(len(texts), len(columns))
        for part in passes([matrix.shape[0] for matrix in matrices], self._device):
            scores[part] = self._embed([matrices[row] for row in part]) @ labels.T
        best = scores.topk(min(RANKING_LENGTH, len(columns)))
        return torch.full_like(scores, -torch.inf).scatter(1, best.indices, best.values)

    def _start(self, features: list[str]) -> None:
        self._column_of = {name: column for column, name in enumerate(features)}
        labels = torch.from_numpy(label_features(self._intents))
        self._network = DietNetwork(len(features), labels).to(self._device).eval()

    def _embed(self, matrices: list[sparse.csr_array]) -> Tensor:
        packing = Packing([matrix.shape[0] for matrix in matrices], self._device)
        # Scoring is cheap, and bfloat16 would blur its large, unnormalised dot products.
        dtype = self._dtype if self._network.training else torch.float32
        return self._network.texts(sparse.vstack(matrices, format="csr"), packing, dtype)

    def _save(self, folder: Path) -> dict[str, Any]:
        write_tensors(self._network.state_dict(), folder / "diet.safetensors")
        return {"features": list(self._column_of)}

    def _load(self, folder: Path, state: dict[str, Any]) -> None:
        self._start(state["features"])
        self._network.load_state_dict(load_file(folder / "diet.safetensors"))


class KerasDense(nn.Module):
    """A linear layer, initialised as Keras's is. A random `sparsity` share of it stays zero."""

    mask: Tensor

    def __init__(self, inputs: int, outputs: int, sparsity: float = 0, bias: bool = True) -> None:
        super().__init__()
        self.kernel = nn.Parameter(nn.init.xavier_uniform_(torch.empty(inputs, outputs)))
        self.bias = nn.Parameter(torch.zeros(outputs), requires_grad=bias)
        self.register_buffer("mask", torch.rand(inputs, outputs) >= sparsity if sparsity else None)

    def forward(self, values: Tensor) -> Tensor:
        kernel = self.kernel if self.mask is None else self.kernel * self.mask
        return torch.addmm(self.bias.to(values.dtype), values, kernel.to(values.dtype))


class DietLayer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        dense = partial(KerasDense, sparsity=WEIGHT_SPARSITY)
        self.attention_norm, self.output_norm = (nn.LayerNorm(WIDTH, 1e-6) for _ in range(2))
        self.query, self.key, self.value = (dense(WIDTH, WIDTH, bias=False) for _ in range(3))
        self.merge = dense(WIDTH, WIDTH)
        self.widen, self.narrow = dense(WIDTH, INNER_WIDTH), dense(INNER_WIDTH, WIDTH)
        self.drop = Dropout(DROPOUT)

    def forward(
        self, states: Tensor, packing: Packing, dtype: torch.dtype, *, firsts_only: bool
    ) -> Tensor:
        tokens = self.attention_norm(states).to(dtype)
        states, asking = packing.askers(states, tokens, firsts_only=firsts_only)
        mixed = packing.attend(self.query(asking), self.key(tokens), self.value(tokens), HEADS)
        states = states + self.drop(self.merge(mixed))
        inner = self.drop(functional.gelu(self.widen(self.output_norm(states).to(dtype))))
        output: Tensor = states + self.drop(self.narrow(inner))
        return output


class DietNetwork(nn.Module):
    label_counts: Tensor

    def __init__(self, features: int, label_counts: Tensor) -> None:
        super().__init__()
        self.register_buffer("label_counts", label_counts)
        self.sparse = KerasDense(features, SPARSE_WIDTH)
        self.entry = KerasDense(SPARSE_WIDTH, WIDTH, WEIGHT_SPARSITY)
        self.layers = nn.ModuleList(DietLayer() for _ in range(LAYERS))
        self.norm = nn.LayerNorm(WIDTH, 1e-6)
        self.text_embedding = KerasDense(WIDTH, EMBEDDING_WIDTH)
        self.label_sparse = KerasDense(label_counts.shape[1], EMBEDDING_WIDTH)
        self.label_embedding = KerasDense(EMBEDDING_WIDTH, EMBEDDING_WIDTH)
        self.drop = Dropout(DROPOUT)
        for name in ("sparse", "entry", "text_embedding", "label_sparse", "label_embedding"):
            kernel = getattr(self, name).kernel
            kernel.register_hook(partial(with_l2, kernel))

    def labels(self) -> Tensor:
        labels: Tensor = self.label_embedding(self.label_sparse(self.label_counts))
        return labels

    def texts(self, counts: sparse.csr_array, packing: Packing, dtype: torch.dtype) -> Tensor:
        """Embed texts from `counts`, which has a row of features for each token.

        A text's sentence token is stored first, but has the position of the last, as in Rasa.
        """
        columns, starts, values = (
            torch.as_tensor(each, device=packing.firsts.device)
            for each in (counts.indices, counts.indptr[:-1], counts.data)
        )
        if self.training:
            values = dropout(values, DROPOUT) * (1 - DROPOUT)
        sums = functional.embedding_bag(
            columns, self.sparse.kernel, starts, mode="sum", per_sample_weights=values
        )
        states: Tensor = self.entry(self.drop((sums + self.sparse.bias).to(dtype)))
        lengths = packing.present.sum(dim=1)
        places = (packing.positions - 1) % lengths.repeat_interleave(lengths)
        states = self.drop(states * math.sqrt(WIDTH) + sinusoids(packing.present.shape[1], places))
        for number, layer in enumerate(self.layers, start=1):
            states = layer(states, packing, dtype, firsts_only=number == LAYERS)
        texts: Tensor = self.text_embedding(functional.gelu(self.norm(states)))
        return texts


def sinusoids(longest: int, places: Tensor) -> Tensor:
    """Sines in the even columns and cosines in the odd ones."""
    rates = 10_000 ** -(torch.arange(0, WIDTH, 2, device=places.device) / WIDTH)
    angles = torch.arange(longest, device=places.device)[:, None] * rates
    return torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1)[places]


def with_l2(kernel: Tensor, gradient: Tensor) -> Tensor:
    """Rasa adds the penalty's gradient only where the task's own is positive."""
    return gradient.addcmul(gradient.sign().relu_(), kernel.detach(), value=2 * L2)


def similarity_loss(texts: Tensor, labels: Tensor, classes: Tensor) -> Tensor:
    """A text x and its intent y should be closer than either is to any other, x⁻ or y⁻.

    This is the cross-entropy of x·y against x·y⁻, y·y⁻, x·x⁻ and y·x⁻, for drawn y⁻ and x⁻.
    """
    own = labels.index_select(0, classes)
    true = (texts * own).sum(dim=1)
    logits = [true[:, None]]
    every_class = torch.arange(len(labels), device=classes.device)
    for others, their_classes in ((labels, every_class), (texts, classes)):
        lots = torch.rand(len(texts), len(others), device=classes.device)
        drawn = lots.topk(min(NEGATIVES, len(others))).indices
        same = their_classes[drawn] == classes[:, None]
        logits += [
            (anchor @ others.T).gather(1, drawn).masked_fill(same, -torch.inf)
            for anchor in (texts, own)
        ]
    return (torch.cat(logits, dim=1).logsumexp(dim=1) - true).mean()


def tokens_of(text: str) -> list[str]:
    """Split a text as Rasa does. One that holds no word becomes a single token."""
    tokens = [token for chunk in text.split() for token in _split(chunk)]
    return tokens[:MAX_TOKENS] or [text.strip()]


def _split(chunk: str) -> Iterator[str]:
    # Python's \w leaves out combining marks, without which many scripts' words fall apart.
    masked = "".join("a" if _is_word_mark(chunk, at) else char for at, char in enumerate(chunk))
    masked = EDGE.sub(lambda match: " " * len(match[0]), masked)
    masked = " ".join(INSIDE.sub(lambda m: " " * len(m[0]), part) for part in masked.split(" "))
    return (chunk[match.start() : match.end()] for match in re.finditer(r"\S+", masked))


def _is_word_mark(chunk: str, at: int) -> bool:
    return unicodedata.category(chunk[at])[0] == "M" and at > 0 and chunk[at] != "\ufe0f"


def words_of(token: str) -> list[str]:
    return re.findall(r"\w\w+", _processed(token))


def features_of(tokens: Sequence[str], position: int) -> Counter[str]:
    token = tokens[position]
    features = Counter(f"word {word}" for word in words_of(token))
    edged = f" {_processed(token)} "
    for size in range(1, 5):
        features.update(f"chars {edged[at : at + size]}" for at in range(len(edged) - size + 1))
    for offset in (-1, 0, 1):
        if 0 <= position + offset < len(tokens):
            near = tokens[position + offset]
            features.update(f"flag {offset} {name} {test(near)}" for name, test in FLAGS.items())
    own = {"first": position == 0, "last": position == len(tokens) - 1, "digit": token.isdigit()}
    features.update(f"flag 0 {name} {value}" for name, value in own.items())
    return features


def text_features(text: str) -> list[Counter[str]]:
    """The sentence token, which is the sum of the others, and then each token."""
    tokens = tokens_of(text)
    each = [features_of(tokens, position) for position in range(len(tokens))]
    whole: Counter[str] = Counter()
    for features in each:
        whole.update(features)
    return [whole, *each]


def counts_matrix(rows: Sequence[Counter[str]], column_of: dict[str, int]) -> sparse.csr_array:
    """The feature counts as a sparse matrix. Features that have no column are ignored."""
    known = [[name for name in row if name in column_of] for row in rows]
    counts = [row[name] for row, names in zip(rows, known, strict=True) for name in names]
    columns = [column_of[name] for names in known for name in names]
    starts = np.cumsum([0, *map(len, known)])
    shape = len(rows), len(column_of)
    return sparse.csr_array((counts, columns, starts), shape=shape, dtype=np.float32)


def label_features(intents: Sequence[str]) -> np.ndarray:
    """The words of each name; one column per intent where words would not tell them apart."""
    rows = [Counter(words_of(intent)) for intent in intents]
    words = sorted({word for row in rows for word in row})
    counts = np.array([[row[word] for word in words] for row in rows], dtype=np.float32)
    is_telling = all(rows) and len(np.unique(counts, axis=0)) == len(intents)
    return counts if is_telling else np.eye(len(intents), dtype=np.float32)


def _processed(token: str) -> str:
    return re.sub(r"\b[0-9]+\b", NUMBER, token.lower())


def batch_size(epoch: int, epochs: int) -> int:
    return FIRST_BATCH_SIZE + epoch * (LAST_BATCH_SIZE - FIRST_BATCH_SIZE) // max(1, epochs - 1)


def balanced_batches(classes: list[int], epochs: int, seed: int) -> list[list[int]]:
    generator = np.random.default_rng(seed)
    members = [np.flatnonzero(np.equal(classes, each)) for each in sorted(set(classes))]
    batches = []
    for epoch in range(epochs):
        size = batch_size(epoch, epochs)
        order = balanced_order([generator.permutation(rows) for rows in members], size, generator)
        batches += [order[start : start + size] for start in range(0, len(order), size)]
    return batches


def balanced_order(
    members: list[np.ndarray], size: int, generator: np.random.Generator
) -> list[int]:
    """One epoch's order of rows, in which the classes take turns until each is used up.

    A class that is used up starts again, but joins only every other round.
    """
    total = sum(map(len, members))
    cursors = [0] * len(members)
    unfinished, rested = set(range(len(members))), set[int]()
    order: list[int] = []
    while unfinished:
        for turn in generator.permutation(len(members)).tolist():
            if turn not in unfinished and turn not in rested:
                rested.add(turn)
                continue
            rested.discard(turn)
            rows, start = members[turn], cursors[turn]
            cursors[turn] += len(rows) * size // total + 1
            order += rows[start : cursors[turn]].tolist()
            if cursors[turn] >= len(rows):
                cursors[turn] = 0
                unfinished.discard(turn)
            if not unfinished:
                break
    return order
