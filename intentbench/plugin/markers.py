"""Reads pytest's `-m` expression, for which pytest has no public parser.

This only decides whether to look for cases. pytest then applies `-m` to each one that is found.
"""

import ast
import re
from collections.abc import Collection

# An operator, or a marker's name with its optional `(key=value)` arguments.
_NAME = r"[\w:+\-.\[\]\\/]"
_WORD = re.compile(
    rf"""(?:and|or|not)(?!{_NAME})|({_NAME}+)(?:\s*\((?:"[^"]*"|'[^']*'|[^"')])*\))?"""
)


def asks_for(expression: str, marker: str, companions: Collection[str] = ()) -> bool:
    """Whether `expression` names `marker` and would select some test that has it.

    `companions` are the markers that every such test also has.
    """

    def as_python(word: re.Match[str]) -> str:
        if word[1] is None:
            return f" {word[0]} "
        return " marker " if word[1] == marker else f" {word[1] in companions} "

    try:
        tree = ast.parse(f"({_WORD.sub(as_python, expression)})", mode="eval").body
    except SyntaxError:
        return False  # pytest reports it.
    is_named = any(isinstance(node, ast.Name) for node in ast.walk(tree))
    # `marker and slow` is false of a plain test, but a conftest.py may add `slow` to it.
    return is_named and (_holds(tree) or _favours(tree))


def _holds(node: ast.expr) -> bool:
    """Whether it is true of a test that has just the marker and its companions."""
    match node:
        case ast.BoolOp(operator, parts):
            return (all if isinstance(operator, ast.And) else any)(map(_holds, parts))
        case ast.UnaryOp(_, operand):
            return not _holds(operand)
        case ast.Constant(value):
            return bool(value)
    return isinstance(node, ast.Name)


def _favours(node: ast.expr, *, negated: bool = False) -> bool:
    """Whether the marker appears somewhere without being negated."""
    match node:
        case ast.BoolOp(_, parts):
            return any(_favours(part, negated=negated) for part in parts)
        case ast.UnaryOp(_, operand):
            return _favours(operand, negated=not negated)
    return isinstance(node, ast.Name) and not negated
