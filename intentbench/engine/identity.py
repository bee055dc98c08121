"""Digests of everything that could change a result."""

import json
from collections.abc import Iterable
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version

from intentbench.core.rows import Row, canonical_order
from intentbench.engine.code import code_of
from intentbench.models.handle import ModelHandle
from intentbench.registry.models import ModelEntry
from intentbench.splits.split import Split
from intentbench.support.digest import digest, file_stamps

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


def settings_digest(entry: ModelEntry) -> str:
    # In Python, an estimator's setting may be any object.
    return digest(entry.import_path, json.loads(json.dumps(entry.settings, default=repr)))


def model_digest(handle: ModelHandle) -> str:
    """The model's settings, the files that they name, its code and its libraries."""
    return digest(
        PROTOCOL_VERSION,
        settings_digest(handle.entry),
        [file_stamps(str(path)) for path in handle.entry.named_paths()],
        code_of(handle).digest,
        package_versions(handle),
        handle.call("fingerprint"),
    )


def training_key(model: str, split: Split, seed: int, *, per_test: bool) -> str:
    candidates = split.candidates if per_test else None
    return digest(model, _rows(split.train), _rows(split.supports), split.novel, candidates, seed)


def result_key(training: str, split: Split) -> str:
    return digest(training, split.candidates, [row.text for row in split.test])


def rows_digest(split: Split) -> str:
    parts = split.train, split.supports, split.test
    return digest([_rows(part) for part in parts], split.novel, split.candidates)


def package_versions(handle: ModelHandle) -> dict[str, str]:
    versions = {}
    for module in sorted(code_of(handle).packages & NUMERIC_PACKAGES.keys()):
        with suppress(PackageNotFoundError):
            versions[NUMERIC_PACKAGES[module]] = version(NUMERIC_PACKAGES[module])
    return versions


def _rows(rows: Iterable[Row]) -> list[tuple[str, str | None]]:
    return [(row.text, row.intent) for row in canonical_order(rows)]
