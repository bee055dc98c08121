"""Scores intents by kernel ridge regression and by prototypes, which need fewer examples."""

from contextlib import nullcontext
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy import sparse

from intentbench.encoders.vectors import Vectors
from intentbench.models.kernel.calibration import Calibration
from intentbench.models.kernel.experts import (
    Expert,
    Features,
    Positions,
    find_cells,
    kernel,
    neighbourhoods,
)
from intentbench.models.kernel.prototypes import Labels, Prototypes
from intentbench.support.hardware import one_blas_thread
from intentbench.support.progress import track

OUT_OF_SCOPE = -1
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
# This many queries are scored in a few milliseconds, and the encoder then needs the cores again.
QUERIES_FOR_ONE_THREAD = 256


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
    def fit(cls, features: Features, labels: Labels, utterances: int, **blending: bool) -> Self:
        """Trains a head. It is calibrated on the first `utterances` rows, the in-scope examples."""
        in_scope = labels != OUT_OF_SCOPE
        prototypes = Prototypes.fit(features.meaning[in_scope], labels[in_scope])
        blend = Blend.fit(prototypes, **blending)
        whitened = prototypes.whiten(features.meaning)
        cells = find_cells(whitened)
        closeness = whitened @ cells.T
        groups = neighbourhoods(closeness) if len(cells) > 1 else [np.arange(len(labels))]

        size = min(utterances, int(np.clip(utterances // 5, *CALIBRATION_ROWS)))
        sample = np.linspace(0, utterances - 1, size, dtype=np.int64)
        cell_of_sample = closeness[sample].argmax(axis=1)
        experts, held_out, scores = [], [], []
        for cell, rows in enumerate(track(groups, "Training", len(cells))):
            own = np.intersect1d(sample[cell_of_sample == cell], rows)
            expert, local = Expert.fit(features, labels, rows, own)
            regression = np.zeros((len(own), len(blend.regression)), dtype=np.float32)
            regression[:, expert.labels] = local
            cosines = prototypes.held_out_cosines(whitened[own], labels[own])
            experts.append(expert)
            held_out.append(labels[own])
            scores.append(blend.scores(regression, cosines))
        calibration = Calibration.fit(np.vstack(scores), np.concatenate(held_out))
        return cls(features, prototypes, cells, experts, blend, calibration)

    def scores(self, queries: Features) -> Vectors:
        with one_blas_thread() if len(queries) <= QUERIES_FOR_ONE_THREAD else nullcontext():
            return self._scores(queries)

    def _scores(self, queries: Features) -> Vectors:
        whitened = self.prototypes.whiten(queries.meaning)
        cell_of_query = (whitened @ self.cells.T).argmax(axis=1)
        regression = np.zeros((len(queries), len(self.blend.regression)), dtype=np.float32)
        for cell in set(cell_of_query.tolist()):
            expert = self.experts[cell]
            asked: Positions = np.flatnonzero(cell_of_query == cell)
            own = queries if len(asked) == len(queries) else queries[asked]
            gram = kernel(own, self._features_of(cell))
            regression[asked[:, None], expert.labels] = gram @ expert.weights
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
