"""Kernel ridge regression, solved exactly in neighbourhoods so that its cost stays linear."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

from intentbench.encoders.encoder import is_live
from intentbench.encoders.vectors import Vectors, unit
from intentbench.models.kernel.prototypes import Labels

Positions = NDArray[np.int64]

RBF_SHARPNESS = 2.0
RIDGE = 0.1
# Up to this many rows, one expert holds them all.
ROWS_FOR_ONE_EXPERT = 4000
# Beyond it, each expert answers for a cell of rows, and also learns from the rows around it.
ROWS_PER_CELL = 1200
ROWS_PER_EXPERT = 3000
# An n-gram that more of the rows have is faster to multiply as a dense column.
DENSE_SHARE = 1 / 40
FEW_QUERIES = 8
# Live traffic comes in many small batches, none of which repays making the columns dense.
FEW_LIVE_QUERIES = 64


@dataclass(frozen=True)
class Features:
    """The model's view of some texts: what they mean, as unit vectors, and their wording."""

    meaning: Vectors
    wording: sparse.csr_array

    def __len__(self) -> int:
        return len(self.meaning)

    def __getitem__(self, rows: Positions) -> "Features":
        return Features(self.meaning[rows], self.wording[rows])


@dataclass(frozen=True)
class Expert:
    """A kernel ridge regression on some of the training rows.

    `weights` has a line for each of `rows`, and a column for each of `labels`.
    """

    rows: Positions
    labels: Labels
    weights: Vectors

    @classmethod
    def fit(
        cls, features: Features, labels: Labels, rows: Positions, held_out: Positions
    ) -> tuple[Self, Vectors]:
        """The expert, and its scores for `held_out` as if each had been left out of `rows`.

        `rows` is sorted, and includes `held_out`.
        """
        own = features[rows]
        gram = kernel(own, own)
        gram[np.diag_indices(len(rows))] += RIDGE
        # The transpose is the same matrix, in the layout that LAPACK can overwrite.
        factor = linalg.cholesky(gram.T, lower=True, overwrite_a=True, check_finite=False)
        present, columns = np.unique(labels[rows], return_inverse=True)
        targets = _one_hot(columns, len(present))
        weights = linalg.cho_solve((factor, True), targets, check_finite=False)
        # Ridge regression's leave-one-out residual is a row's weight over this diagonal.
        left_out = np.searchsorted(rows, held_out)
        picks = _one_hot(left_out, len(rows)).T
        solved = linalg.solve_triangular(factor, picks, lower=True, check_finite=False)
        inverse_diagonal = (solved**2).sum(axis=0)
        scores = targets[left_out] - weights[left_out] / inverse_diagonal[:, None]
        return cls(rows, present, np.ascontiguousarray(weights)), scores


def kernel(queries: Features, rows: Features) -> Vectors:
    """A radial basis function of meaning, plus the dot product of wording."""
    gram = queries.meaning @ rows.meaning.T
    gram -= 1
    gram *= RBF_SHARPNESS
    np.exp(gram, out=gram)
    left, right = queries.wording, rows.wording
    if len(queries) <= (FEW_LIVE_QUERIES if is_live() else FEW_QUERIES):
        gram += (right @ left.toarray().T).T
        return gram
    common = np.bincount(right.indices, minlength=right.shape[1]) > DENSE_SHARE * len(rows)
    dense = right[:, common].toarray()
    # Given one array twice, numpy computes only half of the symmetric product.
    gram += (dense if left is right else left[:, common].toarray()) @ dense.T
    gram += (left[:, ~common] @ right[:, ~common].T).toarray()
    return gram


def find_cells(whitened: Vectors) -> Vectors:
    """The centre of each expert's cell. A text goes to the expert with the nearest."""
    if len(whitened) <= ROWS_FOR_ONE_EXPERT:
        return whitened[:1]
    from scipy.cluster.vq import kmeans2

    count = -(-len(whitened) // ROWS_PER_CELL)
    starts = whitened[np.linspace(0, len(whitened) - 1, count, dtype=int)]
    with warnings.catch_warnings():
        # Repeated rows can leave a cell empty, which does no harm.
        warnings.simplefilter("ignore", UserWarning)
        return unit(kmeans2(whitened, starts, minit="matrix", check_finite=False)[0])


def neighbourhoods(closeness: Vectors) -> Iterator[Positions]:
    """For each cell, its own rows and those that most nearly fell into it."""
    nearest = closeness.max(axis=1)
    for column in closeness.T:
        shortfall = nearest - column
        size = np.clip(np.count_nonzero(shortfall == 0), ROWS_PER_EXPERT, 2 * ROWS_PER_EXPERT)
        yield np.sort(np.argsort(shortfall, kind="stable")[:size])


def _one_hot(columns: Positions, width: int) -> Vectors:
    matrix = np.zeros((len(columns), width), dtype=np.float32)
    matrix[np.arange(len(columns)), columns] = 1
    return matrix
