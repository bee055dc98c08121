"""Each intent as the mean of its examples, in a space that discounts how examples vary."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

from intentbench.encoders.vectors import Vectors, unit

Labels = NDArray[np.int64]

# How far the within-intent covariance is shrunk towards a sphere, in mean variances.
SHRINKAGE = 2.0
LEAST_COHESION = 0.05


def intent_means(vectors: Vectors, labels: Labels) -> Vectors:
    shares = (1 / np.bincount(labels)[labels]).astype(np.float32)
    means: Vectors = sparse.csr_array((shares, (labels, np.arange(len(labels))))) @ vectors
    return means


@dataclass(frozen=True)
class Prototypes:
    whitening: Vectors
    means: Vectors
    sizes: Vectors

    @classmethod
    def fit(cls, vectors: Vectors, labels: Labels) -> Self:
        residuals = vectors - intent_means(vectors, labels)[labels]
        covariance = residuals.T @ residuals
        identity = np.eye(len(covariance), dtype=np.float32)
        scale = max(np.trace(covariance) / len(covariance), np.float32(1e-6))
        factor = linalg.cholesky(covariance / scale + SHRINKAGE * identity)
        whitening = np.ascontiguousarray(linalg.solve_triangular(factor, identity))
        means = intent_means(unit(vectors @ whitening), labels)
        return cls(whitening, means, np.bincount(labels).astype(np.float32))

    def whiten(self, vectors: Vectors) -> Vectors:
        return unit(vectors @ self.whitening)

    def cosines(self, whitened: Vectors) -> Vectors:
        return whitened @ self._directions

    def held_out_cosines(self, whitened: Vectors, labels: Labels) -> Vectors:
        """For training rows, each left out of its own intent's mean."""
        cosines = self.cosines(whitened)
        others = unit(self.means[labels] * self.sizes[labels, None] - whitened)
        cosines[np.arange(len(labels)), labels] = (others * whitened).sum(axis=1)
        return cosines

    def scarcity(self) -> Vectors:
        """For each intent, the share of its mean that is noise, relative to the signal.

        If two examples of an intent have the cosine ρ, then a mean of n has the noise (1 − ρ) / n
        beside the signal ρ. It is high for a broad intent with few examples.
        """
        several = self.sizes > 1
        sizes, lengths = self.sizes[several], (self.means[several] ** 2).sum(axis=1)
        cohesion = np.mean((sizes * lengths - 1) / (sizes - 1)) if several.any() else 1.0
        cohesion = float(np.clip(cohesion, LEAST_COHESION, 1))
        return (1 - cohesion) / cohesion / self.sizes

    @cached_property
    def _directions(self) -> Vectors:
        return unit(self.means).T
