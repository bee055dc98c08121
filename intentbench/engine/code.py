"""The source code behind a model."""

import ast
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from intentbench.models.handle import ModelHandle
from intentbench.support.digest import digest


@dataclass(frozen=True)
class Code:
    """The source files of a model's module and of the modules near it that it imports.

    `packages` are the top-level names of everything that those files import.
    """

    sources: Mapping[str, bytes] = field(default_factory=dict)
    packages: frozenset[str] = frozenset()
    is_installed: bool = False
    files: frozenset[Path] = frozenset()

    @cached_property
    def digest(self) -> str:
        return digest({name: sha256(source).hexdigest() for name, source in self.sources.items()})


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
