"""Finds harm in the bot's confidence, before enough answers change for a test to see it.

An utterance's *support* is the confidence in its right answer, or 0 if the answer is wrong. A small
intent that is harmed loses too few answers to rule out chance, but nearly all of its utterances
lose support.
"""

import math
from collections.abc import Iterator, Sequence
from statistics import fmean

from intentbench.jobs.gate.alarms import Alarm, fell
from intentbench.jobs.gate.comparison import Pair, Tally, by_old_intent
from intentbench.metrics.intents import shown
from intentbench.registry.gates import Sensitivity

# Harmless edits cost an intent of n utterances up to about this much support, times √(n + 4).
USUAL_WOBBLE = 0.58
SMALL_SAMPLE_ROWS = 4
# A model whose answers vary between trainings is allowed this many standard deviations.
DEVIATIONS = 3
# The whole bot may lose this much support per utterance, or fewer answers than this.
MAY_LOSE_OVERALL, FEWEST_LOST_OVERALL = 0.02, 3


def lost_support(pairs: Sequence[Pair], sensitivity: Sensitivity) -> Iterator[Alarm]:
    """Alarms for a large loss of support, overall or in one intent.

    `pairs` come from one model, trained on the old rows and on the new.
    """
    if not pairs:
        return
    chance = DEVIATIONS * _deviation(pairs)
    enough = max(MAY_LOSE_OVERALL * len(pairs), wobble(len(pairs), chance))
    lost_answers = Tally.of(pairs).lost_at_least(sensitivity.min_drop, FEWEST_LOST_OVERALL)
    if lost_answers and _loss(pairs) >= enough:
        yield Alarm("drop", f"The bot {_weakened(pairs)}.")
    for intent, group in sorted(by_old_intent(pairs).items(), key=lambda each: -_loss(each[1])):
        enough = max(
            sensitivity.min_intent_drop * len(group), wobble(len(group), max(USUAL_WOBBLE, chance))
        )
        # Refusals have no confidence, so the paired test says all that can be said of them.
        if intent is not None and Tally.of(group).net_loss > 0 and _loss(group) >= enough:
            yield Alarm("collapse", f"{shown(intent)} {_weakened(group)}.", intent)


def wobble(utterances: int, scale: float) -> float:
    """The support that this many utterances may lose by chance."""
    return scale * math.sqrt(utterances + SMALL_SAMPLE_ROWS)


def _loss(pairs: Sequence[Pair]) -> float:
    return sum(pair.old_support - pair.support for pair in pairs)


def _deviation(pairs: Sequence[Pair]) -> float:
    """The standard deviation of one utterance's support between trainings.

    It is estimated from gains alone, so that more harm never raises it.
    """
    return math.sqrt(2 * fmean(max(0, pair.support - pair.old_support) ** 2 for pair in pairs))


def _weakened(pairs: Sequence[Pair]) -> str:
    before, after = fmean(p.old_support for p in pairs), fmean(p.support for p in pairs)
    return (
        f"{fell(Tally.of(pairs))}, and its mean confidence in the right answer fell from "
        f"{before:.2f} to {after:.2f}"
    )
