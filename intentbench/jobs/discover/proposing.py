"""Turns a log's texts into named proposals for new intents.

Texts are grouped by their vectors, without being told how many groups there are. Near copies count
as one. Each vector is then averaged with its nearest neighbours' a few times, which draws a topic's
texts together and leaves gaps between topics. Last, groups are merged, closest first, up to a given
distance. The settings were chosen on training and validation rows, once for all data.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from intentbench.data.formats.utterances import fold, spells_out_of_scope
from intentbench.encoders.encoder import Vectors, unit
from intentbench.models.lexical import words_of
from intentbench.models.similarity import nearest

Ints = NDArray[np.intp]

# Merging needs memory quadratic in the number of texts, so a larger log is grouped from a sample.
MOST_ANCHORS = 6000
NEIGHBOURS = 10
# How many of a text's neighbours decide which group it is placed in.
PULLING = 5
# The cosine similarities above which two texts are related, and are near copies.
RELATED, NEAR_COPY = 0.25, 0.87
# A larger log has larger groups, which take more rounds to draw together.
TEXTS_PER_ROUND, FEWEST_ROUNDS = 600, 3
SMALLEST_GROUP = 3
REFINING_ROUNDS = 3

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

# The most words in a proposal's name.
MOST_WORDS = 3
# A word joins the name only if it scores this share of the best word's score.
LEAST_SHARE_OF_BEST = 0.4
FILLER_WEIGHT = 0.3
# Words that begin with the same letters, such as `charge` and `charged`, count as one.
STEM_LETTERS = 4
# In a script without spaces, a "word" may be a whole sentence.
LONGEST_WORD = 20


@dataclass(frozen=True)
class Grouping:
    """Groups learnt from a sample of texts, the *anchors*. Any other text can be placed in one."""

    anchors: Vectors
    smoothed: Vectors
    groups: Ints
    centres: Vectors

    @classmethod
    def fit(cls, vectors: Vectors, distance: float) -> Self:
        """Group the vectors, merging groups up to a mean cosine distance of `distance`."""
        variant_of = _variants(vectors)
        anchors = unit(sums(vectors, variant_of))
        smoothed = _smoothed(anchors)
        groups = _merged(smoothed, distance)
        for _ in range(REFINING_ROUNDS):
            sizes = np.bincount(groups[variant_of])
            centres = unit(sums(smoothed, groups)[sizes >= min(SMALLEST_GROUP, sizes.max())])
            groups = nearest(smoothed, centres)[0][:, 0]
        return cls(anchors, smoothed, groups, centres)

    def place(self, points: Vectors) -> tuple[Ints, NDArray[np.float64]]:
        """Each point's group, and the share of its related anchors that are in that group too."""
        neighbours, cosines = nearest(points, self.anchors, _firm_neighbours(len(self.anchors)) + 1)
        pulled = _links(neighbours[:, :PULLING], cosines[:, :PULLING], len(self.anchors))
        groups = nearest(unit(pulled @ self.smoothed), self.centres)[0][:, 0]
        # The nearest anchor may be the point itself, whose vote says nothing.
        related = cosines[:, 1:] >= RELATED
        against = related & (self.groups[neighbours[:, 1:]] != groups[:, None])
        return groups, 1 - against.sum(axis=1) / np.maximum(related.sum(axis=1), 1)


def choose_anchors(counts: Ints) -> Ints:
    """A sample of the texts in which a frequent one is likelier. It is the same on every run."""
    lots = np.random.default_rng(0).random(len(counts))
    return np.sort(np.argsort(lots / counts)[:MOST_ANCHORS])


def sums(vectors: Vectors, groups: Ints) -> Vectors:
    """The sum of each group's vectors."""
    ones = np.ones(len(groups), dtype=np.float32)
    return np.asarray(sparse.csr_array((ones, (groups, np.arange(len(groups))))) @ vectors)


def _variants(vectors: Vectors) -> Ints:
    """An id for each vector.

    Near copies share one, or they would be each other's only neighbours.
    """
    numbers = np.full(len(vectors), -1, dtype=np.intp)
    alike = vectors @ vectors.T >= NEAR_COPY
    np.fill_diagonal(alike, True)
    for index in range(len(vectors)):
        if numbers[index] < 0:
            numbers[alike[index] & (numbers < 0)] = numbers.max() + 1
    return numbers


def _firm_neighbours(anchors: int) -> int:
    """How many neighbours count in full. A small log's groups would blur with more."""
    return int(np.clip(round(anchors**0.5 / 3), 1, NEIGHBOURS))


def _links(neighbours: Ints, cosines: Vectors, anchors: int) -> sparse.csr_array:
    """A row for each point, with weights on its neighbours that fall with rank and distance."""
    points, count = neighbours.shape
    weights = np.clip(cosines / RELATED, 0, 1) ** 2 / np.sqrt(np.arange(1, count + 1))
    loose = slice(_firm_neighbours(anchors), None)
    weights[:, loose] *= (cosines[:, loose] / np.maximum(cosines[:, :1], RELATED)) ** 2
    cells = weights.ravel().astype(np.float32), neighbours.ravel(), np.arange(points + 1) * count
    return sparse.csr_array(cells, shape=(points, anchors))


def _smoothed(vectors: Vectors) -> Vectors:
    neighbours, cosines = nearest(vectors, vectors, NEIGHBOURS + 1)
    links = _links(neighbours[:, 1:], cosines[:, 1:], len(vectors))
    # A link that both ends chose counts double. A link to itself keeps a pair from swapping.
    links = links + links.T + 2 * links.minimum(links.T) + 2 * sparse.eye_array(len(vectors))
    for _ in range(max(FEWEST_ROUNDS, round(len(vectors) / TEXTS_PER_ROUND))):
        vectors = unit((links @ vectors).astype(np.float32))
    return vectors


def _merged(vectors: Vectors, distance: float) -> Ints:
    """A group for each unit vector, merged closest first up to a mean cosine `distance`."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    if len(vectors) < 2:
        return np.zeros(1, dtype=np.intp)
    distances = np.maximum(1 - squareform(vectors @ vectors.T, checks=False), 0)
    tree = linkage(distances, "average")
    return np.asarray(fcluster(tree, distance, "distance") - 1, dtype=np.intp)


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
class KnownIntents:
    """What the bot knows: its examples, and its confidence in an intent for each text."""

    examples: Vectors
    intents: Sequence[str]
    confidence: NDArray[np.float64]


def propose(
    texts: Sequence[str], counts: Ints, vectors: Vectors, bot: KnownIntents | None = None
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


def _groups(counts: Ints, vectors: Vectors, bot: KnownIntents | None) -> Iterator[Ints]:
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
    if len(groups) < 2:
        return groups
    centres = unit(np.stack([vectors[members].sum(axis=0) for members in groups]))
    joined = _merged(centres, JOINING_DISTANCE)
    return [
        np.concatenate([groups[index] for index in np.flatnonzero(joined == label)])
        for label in np.unique(joined)
    ]


def _reach(vectors: Vectors) -> tuple[Vectors, float]:
    """A group's centre, and the lowest cosine similarity to it at which a text still belongs."""
    centre = unit(vectors.sum(axis=0))
    return centre, float(np.median(vectors @ centre)) / 2


def _repeated_alone(counts: Ints, groups: Sequence[Ints], bot: KnownIntents | None) -> list[Ints]:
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


class Namer:
    """Picks words that are common in a group and rare in the log. No name is given twice."""

    def __init__(self, log: Sequence[str], taken: Iterable[str] = ()) -> None:
        self._texts = len(log)
        self._in_log = Counter(word for text in log for word in _words(text))
        self._taken = set(map(fold, taken))

    def name(self, texts: Sequence[str]) -> str:
        """A name such as `cancel_order`. Among equal words, those of earlier `texts` win."""
        places = defaultdict(list)
        for text in texts:
            words = _words(text)
            for place, word in enumerate(words):
                places[word].append(place / len(words))
        scores = {word: len(found) * self._rarity(word) for word, found in places.items()}
        forms: dict[str, str] = {}
        for word in sorted(scores, key=lambda word: -scores[word]):
            forms.setdefault(word[:STEM_LETTERS], word)
        best = list(forms.values())[:MOST_WORDS]
        kept = [word for word in best if scores[word] >= LEAST_SHARE_OF_BEST * scores[best[0]]]
        stem = "_".join(sorted(kept, key=lambda word: fmean(places[word]))) or "symbols"
        name, number = stem, 1
        while fold(name) in self._taken or spells_out_of_scope(name):
            number += 1
            name = f"{stem}_{number}"
        self._taken.add(fold(name))
        return name

    def _rarity(self, word: str) -> float:
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        is_filler = word in ENGLISH_STOP_WORDS or word.isdecimal()
        return math.log(1 + self._texts / self._in_log[word]) * (FILLER_WEIGHT if is_filler else 1)


def _words(text: str) -> list[str]:
    """Each word once, in order, without symbols."""
    return list(dict.fromkeys(word[:LONGEST_WORD] for word in words_of(text) if fold(word)))
