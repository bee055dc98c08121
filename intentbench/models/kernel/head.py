"""Scores intents by kernel ridge regression and by prototypes, which need fewer examples.

The regression is solved exactly, in neighbourhoods, so that its cost stays linear. A calibration
turns the scores into probabilities that can be taken at their word.
"""

import warnings
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

from intentbench.encoders.encoder import Vectors, unit
from intentbench.models.kernel.ridge import (
    Expert,
    Features,
    Labels,
    Positions,
    WholeRidge,
    kernel,
    radial,
)
from intentbench.support.hardware import on_each_core, one_blas_thread
from intentbench.support.progress import track

Floats = NDArray[np.float64]

OUT_OF_SCOPE = -1

# How far the within-intent covariance is shrunk towards a sphere, in mean variances.
SHRINKAGE = 2.0
LEAST_COHESION = 0.05

# Up to this many rows, one expert holds them all.
ROWS_FOR_ONE_EXPERT = 4000
# Beyond it, each expert answers for a cell of rows, and also learns from the rows around it.
ROWS_PER_CELL = 1200
ROWS_PER_EXPERT = 3000
# The weights of wording against meaning that the training rows choose among.
WORDING_WEIGHTS = (0.5, 1.0, 2.0, 4.0)
ROWS_TO_WEIGH, EXAMPLES_TO_WEIGH = 1500, 40

SHARPNESS = 16.0
# "None of these" competes with the intents, at this share of a typical winning score.
DOUBT_SHARE = 0.5
# The typical winning score of a bot that has only descriptions, and so no row to measure it on.
SCORE_FROM_DESCRIPTIONS = 0.3
# The slope and intercept that most data wants, and how firmly they hold against few rows.
USUAL_LINE = np.array([0.8, 1.0])
FIRMNESS = np.diag([50.0, 6.0])

# A fifth of the rows calibrate it, within these bounds.
CALIBRATION_ROWS = (500, 2000)
# Prototypes count in full until intents have about this many examples, and then fade.
PROTOTYPE_EXAMPLES = 20
# Regression underrates a small intent this many times more than a prototype does.
REGRESSION_SCARCITY = 8
# An intent with somewhat fewer examples is usually asked for less, and is left as it is. One with
# far fewer is probably new. Its boost rises from none to full as the upper quartile of intents
# goes from 4 to 12 times its size.
DWARFED_RATIOS = (4, 12)
# This many queries are scored in a few milliseconds, which is too little to share among cores.
QUERIES_FOR_ONE_THREAD = 256


def intent_means(vectors: Vectors, labels: Labels) -> Vectors:
    shares = (1 / np.bincount(labels)[labels]).astype(np.float32)
    means: Vectors = sparse.csr_array((shares, (labels, np.arange(len(labels))))) @ vectors
    return means


@dataclass(frozen=True)
class Prototypes:
    """Each intent as the mean of its examples, in a space that discounts how examples vary."""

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


@one_blas_thread()
def best_wording_weight(features: Features, labels: Labels) -> float:
    """The weight under which rows that are left out most clearly get their own intent.

    It is high where the encoder knows the language poorly. `features` have a weight of 1.
    """
    # Whole intents are taken, so that each keeps its number of examples, up to a bound.
    groups = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    rows = np.concatenate([each[:: 1 + len(each) // EXAMPLES_TO_WEIGH] for each in groups])
    rows = np.sort(rows[:ROWS_TO_WEIGH])
    own = features[rows]
    by_meaning = radial(own.meaning @ own.meaning.T)
    by_wording = kernel(own, own, upper_only=True) - by_meaning
    is_own = labels[rows, None] == np.unique(labels[rows])

    def clearness(weight: float) -> float:
        _, scores = WholeRidge(by_meaning + weight * by_wording).solve(is_own.astype(np.float32))
        margins = scores[is_own] - np.where(is_own, -np.inf, scores).max(axis=1)
        # A soft count of right answers, which varies less than a hard one.
        return float(np.tanh(SHARPNESS * margins / max(scores.max(axis=1).mean(), 1e-6)).mean())

    return WORDING_WEIGHTS[np.argmax(list(on_each_core(clearness, WORDING_WEIGHTS)))]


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


def calibration_rows(utterances: int) -> Positions:
    size = min(utterances, int(np.clip(utterances // 5, *CALIBRATION_ROWS)))
    return np.linspace(0, utterances - 1, size, dtype=np.int64)


@dataclass(frozen=True)
class Calibration:
    """Platt scaling of the best intent's softmax odds. The last score is for out of scope."""

    doubt: float
    slope: float
    intercept: float

    @classmethod
    def fit(cls, scores: Vectors, labels: Labels) -> Self:
        """Fits it to in-scope training rows, each scored as if it had been left out."""
        from scipy.optimize import minimize

        if not len(labels):
            return cls(DOUBT_SHARE * SCORE_FROM_DESCRIPTIONS, *USUAL_LINE.tolist())
        doubt = DOUBT_SHARE * float(np.median(scores[:, :-1].max(axis=1)))
        odds = _log_odds(scores, doubt)
        signs = np.where(scores[:, :-1].argmax(axis=1) == labels, 1, -1)

        def loss(line: Floats) -> float:
            misfit = np.logaddexp(0, -signs * (line[0] * odds + line[1])).sum()
            return float(misfit + (line - USUAL_LINE) @ FIRMNESS @ (line - USUAL_LINE) / 2)

        # A slope above zero keeps the ranking, even on data that cannot be learnt.
        slope, intercept = minimize(loss, USUAL_LINE, bounds=[(0.1, None), (None, None)]).x
        return cls(doubt, float(slope), float(intercept))

    def confidence(self, scores: Vectors) -> Floats:
        """The probability that each row's best intent is right."""
        odds = self.slope * _log_odds(scores, self.doubt) + self.intercept
        return np.asarray(np.exp(-np.logaddexp(0, -odds)))


def _log_odds(scores: Vectors, doubt: float) -> Floats:
    rows, best = np.arange(len(scores)), scores[:, :-1].argmax(axis=1)
    gaps = (scores - scores[rows, best][:, None]).astype(np.float64)
    gaps[rows, best] = -np.inf
    gaps[:, -1] += doubt
    return np.asarray(-np.logaddexp.reduce(SHARPNESS * gaps, axis=1))


@dataclass(frozen=True)
class Blend:
    """Each intent's weights for its regression score and its prototype score.

    Intents with far fewer examples than the rest get larger weights, so that they can still win.
    """

    regression: Vectors
    prototype: Vectors

    @classmethod
    def fit(cls, prototypes: Prototypes, *, use_prototypes: bool, offset_scarcity: bool) -> Self:
        ratios = np.quantile(prototypes.sizes, 0.75) / prototypes.sizes
        dwarfed = np.interp(ratios, DWARFED_RATIOS, (0, 1)).astype(np.float32)
        scarcity = prototypes.scarcity() * dwarfed * offset_scarcity
        share = min(1.0, PROTOTYPE_EXAMPLES * float(np.mean(1 / prototypes.sizes))) * use_prototypes
        boost = 1 + REGRESSION_SCARCITY * scarcity
        boost /= np.exp(np.log(boost).mean())
        regression = np.append(boost, np.float32(1)) / (1 + share)
        prototype = share * np.sqrt(1 + scarcity) / (1 + share)
        return cls(regression.astype(np.float32), prototype.astype(np.float32))

    def scores(self, regression: Vectors, cosines: Vectors) -> Vectors:
        scores = regression * self.regression
        scores[:, :-1] += cosines * self.prototype
        return scores


@dataclass(frozen=True)
class Head:
    """The trained part of the model, which turns features into scores.

    The scores have a column for each intent, and a last one for out of scope.
    """

    features: Features
    prototypes: Prototypes
    cells: Vectors
    experts: list[Expert]
    blend: Blend
    calibration: Calibration

    @classmethod
    @one_blas_thread()
    def fit(cls, features: Features, labels: Labels, utterances: int, **blending: bool) -> Self:
        """Trains a head. It is calibrated on the first `utterances` rows, the in-scope examples."""
        in_scope = labels != OUT_OF_SCOPE
        prototypes = Prototypes.fit(features.meaning[in_scope], labels[in_scope])
        blend = Blend.fit(prototypes, **blending)
        whitened = prototypes.whiten(features.meaning)
        cells = find_cells(whitened)
        closeness = whitened @ cells.T
        groups = list(neighbourhoods(closeness)) if len(cells) > 1 else [np.arange(len(labels))]

        sample = calibration_rows(utterances)
        cell_of_sample = closeness[sample].argmax(axis=1)

        def fit_cell(cell: int) -> tuple[Expert, Positions, Vectors]:
            own = np.intersect1d(sample[cell_of_sample == cell], groups[cell])
            expert, local = Expert.fit(features, labels, groups[cell], own)
            regression = np.zeros((len(own), len(blend.regression)), dtype=np.float32)
            regression[:, expert.labels] = local
            cosines = prototypes.held_out_cosines(whitened[own], labels[own])
            return expert, own, blend.scores(regression, cosines)

        fitted = track(on_each_core(fit_cell, range(len(cells))), "Training", len(cells))
        experts, held_out, scores = map(list, zip(*fitted, strict=True))
        calibration = Calibration.fit(np.vstack(scores), labels[np.concatenate(held_out)])
        return cls(features, prototypes, cells, experts, blend, calibration)

    @one_blas_thread()
    def scores(self, queries: Features) -> Vectors:
        whitened = self.prototypes.whiten(queries.meaning)
        cell_of_query = (whitened @ self.cells.T).argmax(axis=1)
        regression = np.zeros((len(queries), len(self.blend.regression)), dtype=np.float32)

        def fill(cell: int) -> None:
            expert = self.experts[cell]
            asked: Positions = np.flatnonzero(cell_of_query == cell)
            own = queries if len(asked) == len(queries) else queries[asked]
            gram = kernel(own, self._features_of(cell))
            regression[asked[:, None], expert.labels] = gram @ expert.weights

        cells = list(set(cell_of_query.tolist()))
        list((on_each_core if len(queries) > QUERIES_FOR_ONE_THREAD else map)(fill, cells))
        return self.blend.scores(regression, self.prototypes.cosines(whitened))

    def save(self, folder: Path) -> None:
        sparse.save_npz(folder / "wording.npz", self.features.wording)
        np.savez(folder / "rows.npz", meaning=self.features.meaning, cells=self.cells)
        parts: dict[str, Any] = {
            "prototypes": self.prototypes,
            "blend": self.blend,
            "calibration": self.calibration,
        }
        experts = {f"expert-{cell}": expert for cell, expert in enumerate(self.experts)}
        for name, part in (parts | experts).items():
            np.savez(folder / f"{name}.npz", **asdict(part))

    @classmethod
    def load(cls, folder: Path) -> Self:
        def read(name: str) -> dict[str, Any]:
            with np.load(folder / f"{name}.npz") as arrays:
                return dict(arrays)

        rows = read("rows")
        return cls(
            Features(rows["meaning"], sparse.load_npz(folder / "wording.npz")),
            Prototypes(**read("prototypes")),
            rows["cells"],
            [Expert(**read(f"expert-{cell}")) for cell in range(len(rows["cells"]))],
            Blend(**read("blend")),
            Calibration(**{name: value.item() for name, value in read("calibration").items()}),
        )

    def _features_of(self, cell: int) -> Features:
        if cell not in self._gathered:
            self._gathered[cell] = self.features[self.experts[cell].rows]
        return self._gathered[cell]

    @cached_property
    def _gathered(self) -> dict[int, Features]:
        return {}
