"""Bots cut from public datasets, each with labelled rows that its gate never sees."""

import random
from dataclasses import dataclass

from intentbench.core.rows import Row, by_intent, canonical_order, normalise
from intentbench.splits.loading import Data

# For each intent of a drawn bot.
HELD_OUT_ROWS, MESSAGES, SPARE_ROWS = 20, 20, 20
UNBUILT_INTENTS = 3


@dataclass(frozen=True)
class Material:
    """A bot's training rows, and what edits of it are made from and judged by.

    `spare` are right examples of its intents, and of out of scope, that it does not have yet.
    `unbuilt` are examples of intents that it lacks, which its `traffic` also asks for. The
    gate gets no label of `traffic`, but an edit may add those rows, as a team does from its log.
    """

    name: str
    rows: list[Row]
    spare: list[Row]
    unbuilt: list[Row]
    held_out: list[Row]
    traffic: list[Row]


@dataclass(frozen=True)
class Drawn:
    """Some intents of a large dataset, with `fewest` to `most` examples each.

    All of it comes from the dataset's training rows. A `terse` bot gets the shortest of them, so
    that its users' messages are unlike its examples, as they are in production.
    """

    dataset: str
    intents: int
    fewest: int
    most: int
    seed: int
    terse: bool = False

    def material(self, registry):
        draw = random.Random(self.seed)
        pool = _distinct(Data(registry, self.dataset).split().train)
        needed = self.fewest + HELD_OUT_ROWS + MESSAGES
        groups = [group for group in by_intent(pool).values() if len(group) >= needed]
        groups = draw.sample(groups, min(len(groups), self.intents + UNBUILT_INTENTS))
        rows, spare, unbuilt, held_out, traffic = [], [], [], [], []
        for position, group in enumerate(groups):
            draw.shuffle(group)
            size = draw.randint(self.fewest, self.most)
            asked = _take(group, MESSAGES)
            traffic += asked if position < self.intents else [Row(r.text, None) for r in asked]
            if position < self.intents:
                held_out += _take(group, HELD_OUT_ROWS)
                if self.terse:
                    group.sort(key=lambda row: len(row.text))
                rows += _take(group, size)
                spare += _take(group, SPARE_ROWS)
            else:
                unbuilt += _take(group, size)
        out_of_scope = [row for row in pool if row.intent is None]
        draw.shuffle(out_of_scope)
        rows += _take(out_of_scope, self.most)
        spare += _take(out_of_scope, SPARE_ROWS)
        name = f"{self.dataset}, {len(rows):,} rows"
        return Material(name, rows, spare, unbuilt, held_out, traffic + out_of_scope)


@dataclass(frozen=True)
class Real:
    """A bot as its makers wrote it, less one intent and a seventh of each other.

    Its users' real messages are its dataset's test rows: half are traffic, and half held out.
    """

    dataset: str
    seed: int

    def material(self, registry):
        draw = random.Random(self.seed)
        split = Data(registry, self.dataset).split()
        groups = by_intent(canonical_order(split.train))
        absent = draw.choice([name for name, group in groups.items() if 8 <= len(group) <= 20])
        unbuilt = groups.pop(absent)
        rows, spare = [], []
        for group in groups.values():
            draw.shuffle(group)
            spare += _take(group, len(group) // 7)
            rows += group
        messages = _distinct(split.test)
        draw.shuffle(messages)
        traffic = [
            row if row.intent in groups else Row(row.text, None)
            for row in _take(messages, len(messages) // 2)
        ]
        held_out = [row for row in messages if row.intent in groups]
        name = f"{self.dataset}, {len(rows):,} rows"
        return Material(name, rows, spare, unbuilt, held_out, traffic)


def _distinct(rows):
    return list({normalise(row.text): row for row in canonical_order(rows)}.values())


def _take(rows, count):
    taken = rows[:count]
    del rows[:count]
    return taken
