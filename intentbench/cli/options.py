"""Arguments and flags that several commands share."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from intentbench.cli.settings import parse_settings as parse_settings

DataArgument = Annotated[
    str, typer.Argument(metavar="DATA", help="A split's name, or a file, folder or zip.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Everything = Annotated[bool, typer.Option("--all", help="Cut no list short.")]
EveryMetric = Annotated[bool, typer.Option("--all", help="Show every metric, and lists in full.")]
Test = Annotated[Path | None, typer.Option(help="A test set, in any supported format.")]
Model = Annotated[
    str,
    typer.Option(help="A listed model, module:name, or OWNER/NAME on the hub."),
]
Models = Annotated[
    list[str] | None,
    typer.Option(
        "--model",
        help="A listed model, module:name, or OWNER/NAME on the hub; may be repeated.",
    ),
]
Seeds = Annotated[int, typer.Option(help="Repeat with this many seeds, and give the mean.")]
Folds = Annotated[
    int | None, typer.Option(help="Cross-validate in this many folds (5 if there is no test set).")
]
Threshold = Annotated[
    float | None, typer.Option(help="An answer with less confidence is out of scope.")
]
Cluster = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help='Train on a Dask scheduler\'s workers, or "local" ones.'),
]
NoCache = Annotated[
    bool, typer.Option("--no-cache", help="Train and ask afresh, and keep no result.")
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Override a model's setting."),
]

_READING_FLAGS: dict[str, tuple[Any, str]] = {
    "format": (str | None, "The format, if the content does not settle it."),
    "text_column": (str | None, "The column of utterances, by name or number."),
    "intent_column": (str | None, "The column of intents, by name or number."),
    "table_shape": (str | None, "How a table is laid out: rows, groups, columns or across."),
    "split_cells": (
        str | None,
        'What divides a cell\'s utterances: none, lines, list, or e.g. ";".',
    ),
    "language": (str | None, "The one language to read from an export."),
    "out_of_scope": (list[str] | None, "A label that means out of scope; may be repeated."),
    "encoding": (str | None, "The files' encoding, if it is not UTF-8."),
}


def reads_files(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the flags for reading files, which reach it as its `options`."""

    @functools.wraps(command)
    def with_flags(**arguments: Any) -> None:
        from intentbench.registry.base import ReadOptions

        flags = {name: arguments.pop(name) for name in _READING_FLAGS}
        command(options=ReadOptions(**{k: v for k, v in flags.items() if v}), **arguments)

    signature = inspect.signature(command)
    own = [each for each in signature.parameters.values() if each.name != "options"]
    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[kind, typer.Option(help=text, rich_help_panel="Reading files")],
        )
        for name, (kind, text) in _READING_FLAGS.items()
    ]
    with_flags.__signature__ = signature.replace(parameters=own + added)  # type: ignore[attr-defined]
    with_flags.__annotations__ = {each.name: each.annotation for each in own + added}
    return with_flags
