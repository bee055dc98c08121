"""The keys of the cache: digests of everything that could change a result.

A model's digest goes into the key of each of its trainings, and that into the key of each result.
tests/engine/test_keys.py fails on any new field that is neither in a key nor declared irrelevant.
"""

import json
from collections.abc import Iterable
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from typing import NamedTuple

from intentbench.core.rows import Row, canonical_order
from intentbench.encoders.weights import files_digest
from intentbench.engine.code import code_of
from intentbench.models.handle import ModelHandle, intents_of
from intentbench.registry.models import ModelEntry
from intentbench.splits.split import Split
from intentbench.support.digest import digest

# Raise this when intentbench changes what a model is given, or what is done with its answers.
PROTOCOL_VERSION = 2

# The libraries whose releases can move a score, by the name that they are imported under.
NUMERIC_PACKAGES = {
    "numpy": "numpy",
    "onnxruntime": "onnxruntime",
    "scipy": "scipy",
    "sentence_transformers": "sentence-transformers",
    "setfit": "setfit",
    "sklearn": "scikit-learn",
    "tokenizers": "tokenizers",
    "torch": "torch",
    "transformers": "transformers",
}


class Keys(NamedTuple):
    """The digests of a model, and of one of its trainings."""

    model: str
    training: str

    def result(self, split: Split) -> str:
        """The key of that training's answers to the split's test rows, in their order."""
        return digest(self.training, split.candidates, [row.text for row in split.test])


def keys_of(handle: ModelHandle, split: Split, seed: int) -> Keys:
    model = _model_digest(handle)
    training = digest(
        model,
        _labelled(split.train if handle.keeps_order else canonical_order(split.train)),
        _labelled(canonical_order(split.supports)),
        # With no training rows, a model is told the intents of the test set.
        intents_of(split),
        split.novel,
        split.candidates if handle.trains_per_test else None,
        seed,
    )
    return Keys(model, training)


def _model_digest(handle: ModelHandle) -> str:
    """The model's settings, the files that they name, its code and its libraries."""
    return digest(
        PROTOCOL_VERSION,
        settings_digest(handle.entry),
        handle.entry.trains_per_test,
        [files_digest(str(path)) for path in handle.entry.named_paths()],
        code_of(handle).digest,
        package_versions(handle),
        handle.call("fingerprint"),
    )


def settings_digest(entry: ModelEntry) -> str:
    # In Python, an estimator's setting may be any object.
    return digest(entry.import_path, json.loads(json.dumps(entry.settings, default=repr)))


def rows_digest(split: Split) -> str:
    """All of a split's rows with their labels, in any order. Recorded runs hold this digest."""
    parts = [_labelled(canonical_order(part)) for part in (split.train, split.supports, split.test)]
    return digest(parts, split.novel, split.candidates)


def package_versions(handle: ModelHandle) -> dict[str, str]:
    versions = {}
    for module in sorted(code_of(handle).packages & NUMERIC_PACKAGES.keys()):
        with suppress(PackageNotFoundError):
            versions[NUMERIC_PACKAGES[module]] = version(NUMERIC_PACKAGES[module])
    return versions


def _labelled(rows: Iterable[Row]) -> list[tuple[str, str | None]]:
    return [(row.text, row.intent) for row in rows]
