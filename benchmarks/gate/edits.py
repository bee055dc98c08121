"""Seeded edits of a bot's training rows: four kinds that do no harm, and three that do."""

import math
import random
from dataclasses import replace

from intentbench.core.rows import by_intent, canonical_order

SHARE_SPARE = 0.1
# A harmful edit needs an intent of which a quarter, a half and 80% are all whole examples.
MIN_VICTIM_ROWS = 4


def set_aside(rows):
    """The bot's rows, and a tenth of each intent that is kept back to be added later."""
    draw = random.Random(0)
    spare = [
        row
        for group in by_intent(canonical_order(rows)).values()
        for row in draw.sample(group, round(SHARE_SPARE * len(group)))
    ]
    kept_back = set(map(id, spare))
    return [row for row in rows if id(row) not in kept_back], spare


def reorder(rows, spare, draw):
    return draw.sample(rows, len(rows))


def reword(rows, spare, draw):
    """2-10% of the rows get a polite word, lose a word, or have two letters swapped."""
    chosen = _some(range(len(rows)), draw.uniform(0.02, 0.1), draw)
    return [
        replace(row, text=_reworded(row.text, draw)) if position in chosen else row
        for position, row in enumerate(rows)
    ]


def add(rows, spare, draw):
    """Real utterances of the bot, with their own labels: 1-10% more rows."""
    return rows + draw.sample(spare, math.ceil(draw.uniform(0.1, 1) * len(spare)))


def drop(rows, spare, draw):
    return _without(rows, _some(range(len(rows)), draw.uniform(0.01, 0.02), draw))


def move(rows, spare, draw):
    intent, positions = _victim(rows, draw)
    other = draw.choice([each for each in by_intent(rows) if each != intent])
    chosen = _some(positions, draw.uniform(0.25, 0.5), draw)
    return [
        replace(row, intent=other) if position in chosen else row
        for position, row in enumerate(rows)
    ]


def remove(rows, spare, draw):
    return _without(rows, _some(_victim(rows, draw)[1], 0.8, draw))


def copy(rows, spare, draw):
    intent, positions = _victim(rows, draw)
    chosen = sorted(_some(positions, 0.5, draw))
    return rows + [replace(rows[position], intent=f"{intent}_new") for position in chosen]


HARMLESS = (reorder, reword, add, drop)
HARMFUL = (move, remove, copy)


def _victim(rows, draw):
    groups = by_intent(rows)
    intent = draw.choice([name for name, group in groups.items() if len(group) >= MIN_VICTIM_ROWS])
    return intent, [position for position, row in enumerate(rows) if row.intent == intent]


def _some(positions, share, draw):
    return set(draw.sample(positions, max(1, round(share * len(positions)))))


def _without(rows, positions):
    return [row for position, row in enumerate(rows) if position not in positions]


def _reworded(text, draw):
    words = text.split()
    at = draw.randrange(len(words))
    match draw.choice(["before", "after", "typo", "shorter"]):
        case "typo" if len(word := words[at]) > 3:
            cut = draw.randrange(1, len(word) - 2)
            words[at] = word[:cut] + word[cut + 1] + word[cut] + word[cut + 2 :]
        case "shorter" if len(words) > 5:
            del words[min(range(len(words)), key=lambda each: len(words[each]))]
        case "before":
            words.insert(0, draw.choice(["please", "hi,", "so", "um", "quick question:"]))
        case _:
            words.append(draw.choice(["please", "thanks", "now", "for me"]))
    return " ".join(words)
