"""The source code behind a model."""

import ast
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

from intentbench.support.digest import digest


@dataclass(frozen=True)
class Code:
    """A module and the neighbours that it imports, by path, and all packages that they import."""

    sources: Mapping[str, bytes] = field(default_factory=dict)
    packages: frozenset[str] = frozenset()
    is_installed: bool = False

    @cached_property
    def digest(self) -> str:
        return digest({name: source.hex() for name, source in self.sources.items()})


@cache
def code_of(module: str) -> Code:
    """A class typed into a notebook has no file, so only its settings tell its versions apart."""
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
    return Code(sources, frozenset(packages), installed)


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
