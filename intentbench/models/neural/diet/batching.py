"""Rasa's batches, which grow with the epochs and give each class its share."""

import numpy as np

FIRST_SIZE, LAST_SIZE = 64, 256


def batch_size(epoch: int, epochs: int) -> int:
    return FIRST_SIZE + epoch * (LAST_SIZE - FIRST_SIZE) // max(1, epochs - 1)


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
