"""docs/api.md: the public functions and classes, from their source.

Signatures are read from the source, since each version of Python prints annotations its own way.
"""

import ast
import inspect
import sys
from collections.abc import Iterator
from functools import cache
from types import ModuleType
from typing import Any

import intentbench

from .markdown import page, table

INTRODUCTION = """\
# Python functions and classes

Each name is imported from `intentbench`. [Your own data and models](extending.md) shows them in
use, and says what may be passed as data or as a model. Bad input raises `IntentbenchError`."""
WIDTH = 100


def api_page() -> str:
    return page("the docstrings of the public names", _blocks())


def _blocks() -> Iterator[str]:
    public = {name: inspect.unwrap(getattr(intentbench, name)) for name in intentbench.__all__}
    functions = {name: each for name, each in public.items() if not inspect.isclass(each)}
    classes = {name: each for name, each in public.items() if inspect.isclass(each)}
    results = {
        result.__name__: result
        for function in functions.values()
        for result in _returned_classes(function)
        if result not in classes.values()
    }
    yield INTRODUCTION
    yield table(
        ["Function", "Does"],
        (
            [f"[`{name}`](#{name})", _docstring(each).partition("\n\n")[0]]
            for name, each in functions.items()
        ),
    )
    sections = {"Functions": functions, "Classes": classes, "What the functions return": results}
    for title, members in sections.items():
        yield f"## {title}"
        for name, member in members.items():
            yield f"### `{name}`"
            yield _docstring(member)
            lines = _outline(member) if inspect.isclass(member) else _signature(_node(member))
            yield "```py\n" + "\n".join(lines) + "\n```"


class _Constants(ast.NodeTransformer):
    """Shows a default such as `DEFAULT_MODEL` by its value."""

    def __init__(self, module: ModuleType) -> None:
        self.module = module

    def visit_Name(self, node: ast.Name) -> ast.expr:
        value = getattr(self.module, node.id, None)
        is_plain = node.id.isupper() and type(value) in (str, int, float)
        return ast.Constant(value) if is_plain else node


@cache
def _definitions(module: str) -> dict[str, Any]:
    tree = _Constants(sys.modules[module]).visit(ast.parse(inspect.getsource(sys.modules[module])))
    return {node.name: node for node in tree.body if hasattr(node, "name")}


def _node(member: Any) -> Any:
    return _definitions(member.__module__)[member.__name__]


def _docstring(member: Any) -> str:
    return ast.get_docstring(_node(member)) or ""


def _returned_classes(function: Any) -> Iterator[type]:
    for node in ast.walk(_node(function).returns):
        found = function.__globals__.get(getattr(node, "id", None))
        if inspect.isclass(found) and _is_ours(found):
            yield found
            # A list of our own, such as that of `run`, is no use without the class of its items.
            for base in vars(found).get("__orig_bases__", ()):
                yield from filter(_is_ours, getattr(base, "__args__", ()))


def _is_ours(kind: Any) -> bool:
    return kind.__module__.startswith("intentbench.")


def _outline(kind: type) -> Iterator[str]:
    """A class's public fields, properties and methods, with those of its bases in intentbench."""
    yield f"class {kind.__name__}:"
    members: dict[str, list[str]] = {}
    for base in filter(_is_ours, reversed(kind.__mro__)):
        for node in _node(base).body:
            if isinstance(node, ast.AnnAssign):
                members[node.target.id] = [f"{node.target.id}: {ast.unparse(node.annotation)}"]
            elif isinstance(node, ast.FunctionDef):
                members[node.name] = _method(node)
    public = [
        line
        for name, lines in members.items()
        if name == "__init__" or not name.startswith(("_", "model_post"))
        for line in lines
    ]
    yield from (f"    {line}" for line in public or ["..."])


def _method(node: ast.FunctionDef) -> list[str]:
    summary = (ast.get_docstring(node) or "").partition("\n\n")[0].splitlines()
    is_property = any("property" in ast.unparse(each) for each in node.decorator_list)
    code = [f"{node.name}: {ast.unparse(node.returns)}"] if is_property else _signature(node)
    return [*(f"# {line}" for line in summary), *code]


def _signature(node: ast.FunctionDef) -> list[str]:
    given = node.args
    positional = [*given.posonlyargs, *given.args]
    defaults = [None] * (len(positional) - len(given.defaults)) + given.defaults
    parameters = list(map(_parameter, positional, defaults))
    if given.vararg or given.kwonlyargs:
        parameters.append("*" + (ast.unparse(given.vararg) if given.vararg else ""))
    parameters += map(_parameter, given.kwonlyargs, given.kw_defaults)
    if given.kwarg:
        parameters.append(f"**{ast.unparse(given.kwarg)}")
    start, end = f"def {node.name}(", f") -> {ast.unparse(node.returns)}"
    whole = start + ", ".join(parameters) + end
    return [whole] if len(whole) <= WIDTH else [start, *(f"    {p}," for p in parameters), end]


def _parameter(name: ast.arg, default: ast.expr | None) -> str:
    return ast.unparse(name) + (f" = {ast.unparse(default)}" if default else "")
