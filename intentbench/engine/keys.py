"""The keys of the cache: digests of everything that could change a result.

A model's digest goes into the key of each of its trainings, and that into the key of each result.
tests/engine/test_keys.py fails on any new field that is neither in a key nor declared irrelevant.
"""

import ast
import json
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from importlib.metadata import PackageNotFoundError
from pathlib import Path
from typing import NamedTuple

from intentbench.core.rows import Row, canonical_order
from intentbench.encoders.weights import files_digest
from intentbench.models.handle import ModelHandle, intents_of
from intentbench.registry.models import ModelEntry
from intentbench.splits.split import Split
from intentbench.support.digest import digest
from intentbench.support.documents import version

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
        _described(split),
        # A model that ignores the log shares its results with runs that have none.
        [split.unlabelled, sorted(split.private)] if handle.reads_logs else None,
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
        handle.entry.other_languages,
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
    more = filter(None, (_described(split), split.unlabelled))
    return digest(parts, split.novel, split.candidates, *more)


def package_versions(handle: ModelHandle) -> dict[str, str]:
    versions = {}
    for module in sorted(code_of(handle).packages & NUMERIC_PACKAGES.keys()):
        with suppress(PackageNotFoundError):
            versions[NUMERIC_PACKAGES[module]] = version(NUMERIC_PACKAGES[module])
    return versions


def _labelled(rows: Iterable[Row]) -> list[tuple[str, str | None]]:
    return [(row.text, row.intent) for row in rows]


def _described(split: Split) -> list[tuple[str, str, str]]:
    return [each.content for each in split.descriptions]


@dataclass(frozen=True)
class Code:
    """The source files of a model's module and of the modules near it that it imports.

    `packages` are the top-level names of everything that those files import.
    """

    sources: Mapping[str, bytes] = field(default_factory=dict)
    packages: frozenset[str] = frozenset()
    is_installed: bool = False
    files: frozenset[Path] = frozenset()

    @property
    def own(self) -> dict[str, bytes]:
        """The sources that are not intentbench's."""
        return {n: source for n, source in self.sources.items() if not n.startswith("intentbench/")}

    @cached_property
    def digest(self) -> str:
        return digest(checksums(self.sources))


def checksums(sources: Mapping[str, bytes]) -> dict[str, str]:
    return {name: sha256(source).hexdigest() for name, source in sources.items()}


# Cached by module. An object from the module is kept too, to notice when it is imported afresh.
_known: dict[str, tuple[object, Code]] = {}


def code_of(handle: ModelHandle) -> Code:
    """The code of the model's class, and of any function or object that its entry names."""
    origins = handle.origins
    for module, origin in origins.items():
        if module not in _known or _known[module][0] is not origin:
            _known[module] = origin, _read(module)
    parts = [_known[module][1] for module in origins]
    return Code(
        {name: source for part in parts for name, source in part.sources.items()},
        frozenset(package for part in parts for package in part.packages),
        all(part.is_installed for part in parts),
        frozenset(file for part in parts for file in part.files),
    )


def _read(module: str) -> Code:
    """Read a module's code. A notebook's class has no file, so its edits cannot be detected."""
    file = getattr(sys.modules.get(module), "__file__", None)
    if file is None or not file.endswith(".py"):
        return Code()
    root = Path(file).parents[module.count(".") + (Path(file).stem == "__init__")]
    installed = root.name in {"site-packages", "dist-packages"}
    sources: dict[str, bytes] = {}
    packages: set[str] = set()
    waiting = [Path(file)]
    while waiting:
        path = waiting.pop()
        name = path.relative_to(root)
        if name.as_posix() in sources:
            continue
        source = sources[name.as_posix()] = path.read_bytes()
        for parts in _imports(ast.parse(source), name.parent.parts):
            packages.add(parts[0])
            if not installed or parts[0] == module.partition(".")[0]:
                stem = root.joinpath(*parts)
                waiting += filter(Path.is_file, [stem.with_suffix(".py"), stem / "__init__.py"])
    return Code(sources, frozenset(packages), installed, frozenset(root / each for each in sources))


def _imports(tree: ast.AST, package: tuple[str, ...]) -> Iterator[list[str]]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parent = package[: len(package) - node.level + 1] if node.level else ()
            origin = [*parent, *(node.module.split(".") if node.module else ())]
            if origin:
                yield origin
            yield from ([*origin, alias.name] for alias in node.names)
