"""Turns texts into vectors and finds near ones, for the commands that compare messages."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from intentbench.encoders.encoder import Vectors, unit
from intentbench.models.kernel.model import KernelModel
from intentbench.models.kernel.reading import warn_unless_english, with_unknown_tokens
from intentbench.models.lexical import LexicalFeatures, plain
from intentbench.support.progress import track

WORDING_DIMENSIONS = 200
TEXTS_TO_LEARN_WORDING_FROM = 6000
SIMILARITIES_AT_ONCE = 16_000_000


def text_vectors(texts: Sequence[str], model: object) -> Vectors:
    """A unit vector for each text, centred on their mean.

    They come from the untrained `model`'s sentence encoder if it is a kernel model, and otherwise
    from the wording alone, which needs no download and suits any language.
    """
    if not isinstance(model, KernelModel):
        return _centred(_by_wording(texts))
    if model.english_only:
        warn_unless_english(texts)
    encoder, texts = model.loaded_encoders()[0], list(map(plain, texts))
    return with_unknown_tokens(_centred(encoder.embed(texts)), texts, encoder.tokenizer)


def nearest(points: Vectors, others: Vectors, count: int = 1) -> tuple[NDArray[np.intp], Vectors]:
    """For each point, which `count` of `others` are nearest, nearest first, and their cosines."""
    count = min(count, len(others))
    step = max(1, SIMILARITIES_AT_ONCE // len(others))
    starts = range(0, len(points), step)
    found, cosines = [], []
    for start in track(starts, "Comparing", len(starts)):
        similarity = points[start : start + step] @ others.T
        top = np.argpartition(similarity, -count, axis=1)[:, -count:]
        order = np.argsort(-np.take_along_axis(similarity, top, axis=1), axis=1, kind="stable")
        found.append(np.take_along_axis(top, order, axis=1))
        cosines.append(np.take_along_axis(similarity, found[-1], axis=1))
    return np.concatenate(found), np.concatenate(cosines)


def _centred(vectors: Vectors) -> Vectors:
    vectors -= vectors.mean(axis=0)
    return unit(vectors)


def _by_wording(texts: Sequence[str]) -> Vectors:
    """TF-IDF, reduced to its main directions (latent semantic analysis)."""
    from sklearn.utils.extmath import randomized_svd

    lexical, chunk = LexicalFeatures(), TEXTS_TO_LEARN_WORDING_FROM
    sample = lexical.fit_transform(texts[:: -(-len(texts) // chunk)])
    dimensions = min(WORDING_DIMENSIONS, *sample.shape)
    directions = randomized_svd(sample, dimensions, n_iter=2, random_state=0)[2]
    basis = np.ascontiguousarray(directions.T, dtype=np.float32)
    starts = range(0, len(texts), chunk)
    parts = [
        lexical.transform(texts[start : start + chunk]) @ basis
        for start in track(starts, "Reading the wording", len(starts))
    ]
    return unit(np.concatenate(parts))
