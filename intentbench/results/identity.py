"""Digests of everything that could change a result."""

import ast
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from intentbench.data.rows import Row, canonical_order
from intentbench.models.handle import ModelHandle
from intentbench.registry.models import ModelEntry
from intentbench.splits.split import Split
from intentbench.support.digest import digest, file_stamps

# Raise this when the harness changes what a model is given, or what is done with its answers.
PROTOCOL_VERSION = 1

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
    return digest(entry.import_path, entry.settings)


def model_digest(handle: ModelHandle) -> str:
    """The model's settings, the files that they name, its code and its libraries."""
    sources, _ = _code_of(type(handle.model).__module__)
    stamps = [file_stamps(each) for each in handle.entry.settings.values() if isinstance(each, str)]
    return digest(
        PROTOCOL_VERSION,
        settings_digest(handle.entry),
        stamps,
        sources,
        package_versions(handle),
        handle.call("fingerprint"),
    )


def training_key(model: str, split: Split, seed: int, *, per_test: bool) -> str:
    candidates = split.candidates if per_test else None
    return digest(model, _rows(split.train), _rows(split.supports), split.novel, candidates, seed)


def result_key(training: str, split: Split) -> str:
    return digest(training, split.candidates, [row.text for row in split.test])


def package_versions(handle: ModelHandle) -> dict[str, str]:
    _, imported = _code_of(type(handle.model).__module__)
    versions = {}
    for module in sorted(imported & NUMERIC_PACKAGES.keys()):
        with suppress(PackageNotFoundError):
            versions[NUMERIC_PACKAGES[module]] = version(NUMERIC_PACKAGES[module])
    return versions


def _rows(rows: Iterable[Row]) -> list[tuple[str, str | None]]:
    return [(row.text, row.intent) for row in canonical_order(rows)]


@cache
def _code_of(module: str) -> tuple[str, frozenset[str]]:
    """A digest of a module and of the neighbours that it imports, and all packages they import.

    A class typed into a notebook has no file, so only its settings tell its versions apart.
    """
    file = getattr(sys.modules.get(module), "__file__", None)
    if file is None or not file.endswith(".py"):
        return "", frozenset()
    root = Path(file).parents[module.count(".") + (Path(file).stem == "__init__")]
    installed = root.name in {"site-packages", "dist-packages"}
    sources: dict[str, str] = {}
    packages: set[str] = set()
    waiting = [Path(file)]
    while waiting:
        path = waiting.pop()
        name = path.relative_to(root)
        if name.as_posix() in sources:
            continue
        source = path.read_bytes()
        sources[name.as_posix()] = source.hex()
        for parts in _imports(ast.parse(source), name.parent.parts):
            packages.add(parts[0])
            if not installed or parts[0] == module.partition(".")[0]:
                stem = root.joinpath(*parts)
                waiting += filter(Path.is_file, [stem.with_suffix(".py"), stem / "__init__.py"])
    return digest(sources), frozenset(packages)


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
