"""Turns groups of texts into proposals for new intents."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from intentbench.encoders.vectors import Vectors, unit
from intentbench.jobs.discover.grouping import SMALLEST_GROUP, Grouping, Ints, choose_anchors, sums
from intentbench.jobs.discover.naming import Namer

TYPICAL_SHOWN = 5
# The cosine distances up to which groups merge. With a bot, grouping starts finer, to separate the
# intents that it lacks from those that it has. Only the ones that it lacks are then joined.
DRAFTING_DISTANCE = 0.25
PARTING_DISTANCE = 0.16
JOINING_DISTANCE = 0.4
# The bot has an intent for a group that holds this share of one intent's examples, or on which
# its mean confidence is this high.
KNOWN_BY_EXAMPLES = 0.35
KNOWN_BY_CONFIDENCE = 0.9
# A text is left out of a proposal if the bot is this sure of it, or if less than this share of its
# neighbours are in the group.
SURE = 0.95
LEAST_AGREEMENT = 0.5
# The least mean cosine between a proposal's texts. Unrelated messages make looser groups.
LEAST_COHESION = 0.25
# A proposal for a bot needs one in SMALLEST_SHARE of the log's messages, or LARGE_ENOUGH of them.
SMALLEST_SHARE, LARGE_ENOUGH = 100, 8


@dataclass(frozen=True)
class Proposal:
    """A group of similar messages that could become an intent.

    - `name`: a name made from the group's own words.
    - `texts`, `size`: every message of the group, with repeats, most typical first; and their
      count.
    - `typical`: the few most typical distinct messages.
    - `nearest`: the bot's most similar intent, or `None` if there is no bot.
    """

    name: str
    size: int
    typical: list[str]
    nearest: str | None
    texts: list[str] = field(repr=False)


@dataclass(frozen=True)
class Bot:
    """What is known of the bot: its examples, and its confidence in an intent for each text."""

    examples: Vectors
    intents: Sequence[str]
    confidence: NDArray[np.float64]


def propose(
    texts: Sequence[str], counts: Ints, vectors: Vectors, bot: Bot | None = None
) -> list[Proposal]:
    """Proposals from a log's distinct texts, the largest and tightest first."""
    groups = list(_groups(counts, vectors, bot))
    if bot:
        groups = _joined(groups, vectors)
    groups += _repeated_alone(counts, groups, bot)
    groups.sort(key=lambda members: -counts[members].sum() * _cohesion(vectors[members]))
    namer = Namer(texts, bot.intents if bot else ())
    if bot:
        intents, numbers = np.unique(bot.intents, return_inverse=True)
        intent_centres = unit(sums(bot.examples, numbers))
    proposals = []
    for members in groups:
        centre = vectors[members].sum(axis=0)
        ranked = members[np.argsort(-vectors[members] @ centre, kind="stable")]
        distinct = [texts[member] for member in ranked]
        messages = [texts[member] for member in np.repeat(ranked, counts[ranked]).tolist()]
        closest = str(intents[(intent_centres @ centre).argmax()]) if bot else None
        name = namer.name(distinct)
        proposals.append(Proposal(name, len(messages), distinct[:TYPICAL_SHOWN], closest, messages))
    return proposals


def _groups(counts: Ints, vectors: Vectors, bot: Bot | None) -> Iterator[Ints]:
    """The groups that could be proposed, as indices of texts.

    The whole log is grouped, so that messages of known intents form groups of their own.
    """
    distance = PARTING_DISTANCE if bot else DRAFTING_DISTANCE
    grouping = Grouping.fit(vectors[choose_anchors(counts)], distance)
    groups, agreement = grouping.place(vectors)
    members_of = {group: np.flatnonzero(groups == group) for group in np.unique(groups)}
    if bot is None:
        yield from (each for each in members_of.values() if counts[each].sum() >= SMALLEST_GROUP)
        return
    _, intents = np.unique(bot.intents, return_inverse=True)
    homes, _ = grouping.place(bot.examples)
    # Every example is placed in some group, however distant, so only near ones count as inside it.
    reach = {group: _reach(vectors[members]) for group, members in members_of.items()}
    for group, members in members_of.items():
        centre, radius = reach[group]
        inside = (homes == group) & (bot.examples @ centre >= radius)
        if (1 / np.bincount(intents))[intents[inside]].sum() >= KNOWN_BY_EXAMPLES:
            continue
        if bot.confidence[members].mean() >= KNOWN_BY_CONFIDENCE:
            continue
        core = members[(agreement[members] >= LEAST_AGREEMENT) & (bot.confidence[members] < SURE)]
        if counts[core].sum() >= _least_size(counts) and _cohesion(vectors[core]) >= LEAST_COHESION:
            yield core


def _joined(groups: list[Ints], vectors: Vectors) -> list[Ints]:
    """Join groups that lie close together, since they are likely wordings of one intent."""
    from scipy.cluster.hierarchy import fclusterdata

    if len(groups) < 2:
        return groups
    centres = unit(np.stack([vectors[members].sum(axis=0) for members in groups]))
    joined = fclusterdata(centres, JOINING_DISTANCE, "distance", "cosine", method="average")
    return [
        np.concatenate([groups[index] for index in np.flatnonzero(joined == label)])
        for label in np.unique(joined)
    ]


def _reach(vectors: Vectors) -> tuple[Vectors, float]:
    """A group's centre, and the lowest cosine similarity to it at which a text still belongs."""
    centre = unit(vectors.sum(axis=0))
    return centre, float(np.median(vectors @ centre)) / 2


def _repeated_alone(counts: Ints, groups: Sequence[Ints], bot: Bot | None) -> list[Ints]:
    """A text that many users send word for word is a proposal, even with nothing like it."""
    frequent = counts >= max(_least_size(counts), counts.sum() / SMALLEST_SHARE)
    if bot:
        frequent &= bot.confidence < 0.5
    for members in groups:
        frequent[members] = False
    return list(np.flatnonzero(frequent)[:, None])


def _least_size(counts: Ints) -> float:
    return float(np.clip(counts.sum() / SMALLEST_SHARE, SMALLEST_GROUP + 1, LARGE_ENOUGH))


def _cohesion(vectors: Vectors) -> float:
    """The mean cosine between two different texts of a group, or 1 for a lone text."""
    size, total = len(vectors), vectors.sum(axis=0)
    return float((total @ total - size) / (size * (size - 1))) if size > 1 else 1.0
