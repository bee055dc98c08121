"""A tokenizer and its table of vectors, from a GloVe or fastText file or from a hub model."""

import math
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers
from torch import Tensor
from torch.nn import functional

from intentbench.core.errors import InputError
from intentbench.models.neural.transformer.pretrained import Pretrained

VOCABULARY_SIZE = 50_000
FILE_SUFFIXES = (".txt", ".vec")
# It holds a space, so no word of a text can be it.
UNKNOWN = "unknown word"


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
        pretrained = Pretrained(source)
        tokenizer, tensors = pretrained.tokenizer(), pretrained.tensors()
        if "words.weight" not in tensors:
            raise InputError(f"{source}: has no BERT-style embedding table. Name another model.")
        table = tensors["words.weight"].float().clone()
        table = _standardised(table, stand_in_width) if stand_in_width else _scaled(table, rules)
    tokenizer.no_padding()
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
