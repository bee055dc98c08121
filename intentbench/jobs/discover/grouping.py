"""Groups texts by their vectors, without being told how many groups there are.

Near copies count as one. Each vector is then averaged with its nearest neighbours' a few times,
which draws a topic's texts together and leaves gaps between topics. Last, groups are merged,
closest first, up to a given distance. The settings were chosen on training and validation rows,
once for all data.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from intentbench.encoders.vectors import Vectors, unit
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
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    if len(vectors) < 2:
        return np.zeros(1, dtype=np.intp)
    distances = np.maximum(1 - squareform(vectors @ vectors.T, checks=False), 0)
    tree = linkage(distances, "average")
    return np.asarray(fcluster(tree, distance, "distance") - 1, dtype=np.intp)
