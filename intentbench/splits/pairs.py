"""Utterance and label pairs, for training intent detection as entailment."""

import random
from collections.abc import Collection, Sequence
from typing import NamedTuple


class EntailmentPair(NamedTuple):
    """An utterance, by its position in the training data, a label, and whether it is its own."""

    row: int
    label: str
    entailed: bool


def entailment_pairs(
    intents: Sequence[str],
    novel: Collection[str] = (),
    *,
    ratio: float = 2,
    novel_ratio: float | None = None,
    seed: int = 0,
) -> list[EntailmentPair]:
    """One positive pair for each row of `intents`, and `ratio` times as many negatives.

    A row of a seen intent is paired only with seen labels, and a novel one only with novel labels.
    Novel rows use `novel_ratio` if it is given; infinity keeps all their negatives.
    """
    novel = set(novel)
    generator = random.Random(seed)
    seen_rows = [row for row, intent in enumerate(intents) if intent not in novel]
    novel_rows = [row for row, intent in enumerate(intents) if intent in novel]
    return [
        *_block(intents, seen_rows, ratio, generator),
        *_block(intents, novel_rows, ratio if novel_ratio is None else novel_ratio, generator),
    ]


def _block(
    intents: Sequence[str], rows: list[int], ratio: float, generator: random.Random
) -> list[EntailmentPair]:
    if not rows:
        return []
    labels = sorted({intents[row] for row in rows})
    position = {label: index for index, label in enumerate(labels)}
    wrong_labels = len(labels) - 1
    pairs = [EntailmentPair(row, intents[row], True) for row in rows]
    # Negatives are numbered, and only the drawn numbers become pairs.
    numbers = range(len(rows) * wrong_labels)
    for number in generator.sample(numbers, int(min(ratio * len(rows), len(numbers)))):
        offset, label = divmod(number, wrong_labels)
        row = rows[offset]
        pairs.append(EntailmentPair(row, labels[label + (label >= position[intents[row]])], False))
    return pairs
