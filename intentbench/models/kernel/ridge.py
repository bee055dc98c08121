"""The kernel over meaning and wording, and exact ridge regression on it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

from intentbench.encoders.encoder import Vectors, is_live
from intentbench.support.hardware import on_each_core

Labels = NDArray[np.int64]
Positions = NDArray[np.int64]

RBF_SHARPNESS = 2.0
RIDGE = 0.1
# An n-gram that more of the rows have is faster to multiply as a dense column.
DENSE_SHARE = 1 / 30
# The kernel is worked out for this many rows at a time, so that the cores can share it.
ROWS_PER_TILE = 512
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

    @cached_property
    def by_term(self) -> sparse.csr_array:
        """The wording's transpose, in which a query's few terms are quick to look up."""
        return self.wording.T.tocsr()

    def __add__(self, more: "Features") -> "Features":
        wording = sparse.csr_array(sparse.vstack([self.wording, more.wording], format="csr"))
        return Features(np.vstack([self.meaning, more.meaning]), wording)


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
        factor = ridge_factor(kernel(own, own, upper_only=True))
        present, columns = np.unique(labels[rows], return_inverse=True)
        targets = one_hot(columns, len(present))
        weights = linalg.cho_solve((factor, True), targets, check_finite=False)
        # Ridge regression's leave-one-out residual is a row's weight over this diagonal.
        left_out = np.searchsorted(rows, held_out)
        picks = one_hot(left_out, len(rows)).T
        solved = linalg.solve_triangular(factor, picks, lower=True, check_finite=False)
        inverse_diagonal = np.einsum("ij,ij->j", solved, solved)
        scores = targets[left_out] - weights[left_out] / inverse_diagonal[:, None]
        return cls(rows, present, np.ascontiguousarray(weights)), scores


class WholeRidge:
    """A ridge regression that scores every row as if it were left out, for any targets.

    Unlike an `Expert` it inverts its whole factor. It overwrites `gram`, the rows' kernel matrix.
    """

    def __init__(self, gram: Vectors) -> None:
        self._root = linalg.lapack.strtri(ridge_factor(gram), lower=True, overwrite_c=True)[0]
        self._inverse_diagonal = np.einsum("ij,ij->j", self._root, self._root)[:, None]

    def solve(self, targets: Vectors) -> tuple[Vectors, Vectors]:
        """The rows' weights, and their left-out scores."""
        weights = self._root.T @ (self._root @ targets)
        return weights, targets - weights / self._inverse_diagonal


def ridge_factor(gram: Vectors) -> Vectors:
    """The lower Cholesky factor of a kernel matrix with the ridge on its diagonal, in place."""
    gram[np.diag_indices(len(gram))] += RIDGE
    # The transpose has the half that is read, in the layout that LAPACK can overwrite.
    factor: Vectors = linalg.cholesky(gram.T, lower=True, overwrite_a=True, check_finite=False)
    return factor


def kernel(queries: Features, rows: Features, *, upper_only: bool = False) -> Vectors:
    """A radial basis function of meaning, plus the dot product of wording.

    With `upper_only`, for rows against themselves, what lies under the diagonal may be left at 0.
    """
    if len(queries) <= (FEW_LIVE_QUERIES if is_live() else FEW_QUERIES):
        gram = radial(queries.meaning @ rows.meaning.T)
        gram += (queries.wording @ rows.by_term).toarray()
        return gram
    right = rows.wording
    common = np.bincount(right.indices, minlength=right.shape[1]) > DENSE_SHARE * len(rows)

    def parted(wording: sparse.csr_array) -> tuple[Vectors, sparse.csr_array]:
        return wording[:, common].toarray(), wording[:, ~common]

    dense, rare = parted(right)
    dense_asked, rare_asked = (dense, rare) if queries is rows else parted(queries.wording)
    gram = np.zeros((len(queries), len(rows)), dtype=np.float32)

    def fill(start: int) -> None:
        some = slice(start, start + ROWS_PER_TILE)
        asked = slice(some.stop if upper_only else None)
        tile = radial(queries.meaning[asked] @ rows.meaning[some].T)
        tile += dense_asked[asked] @ dense[some].T
        tile += (rare_asked[asked] @ rare[some].T).toarray()
        gram[asked, some] = tile

    # The last tiles of a triangle are the largest, so they go first.
    list(on_each_core(fill, range(0, len(rows), ROWS_PER_TILE)[::-1]))
    return gram


def radial(cosines: Vectors) -> Vectors:
    cosines -= 1
    cosines *= RBF_SHARPNESS
    return np.exp(cosines, out=cosines)


def one_hot(columns: Positions, width: int) -> Vectors:
    matrix = np.zeros((len(columns), width), dtype=np.float32)
    matrix[np.arange(len(columns)), columns] = 1
    return matrix
