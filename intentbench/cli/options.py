"""Arguments and flags that several commands share."""

import functools
import inspect
import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from intentbench.core.errors import InputError
from intentbench.core.threshold import AUTO

_A_MODEL = (
    "A name from `intentbench list models`, your own code as module:name, or OWNER/NAME on the "
    "Hugging Face Hub"
)

DataArgument = Annotated[
    str,
    typer.Argument(
        metavar="DATA", help="A file, folder or zip of labelled data, or a split's name."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON instead of text.")]
Everything = Annotated[bool, typer.Option("--all", help="Show every list in full.")]
EveryMetric = Annotated[bool, typer.Option("--all", help="Show every metric and mistake.")]
Test = Annotated[
    Path | None, typer.Option(help="Labelled rows to score on, in any supported format.")
]
Model = Annotated[str, typer.Option(help=f"{_A_MODEL}.")]
Models = Annotated[
    list[str] | None,
    typer.Option("--model", help=f"{_A_MODEL}. Repeat it to compare models."),
]
Seeds = Annotated[int, typer.Option(help="Repeat with this many random seeds, and give the mean.")]
Folds = Annotated[
    int | None,
    typer.Option(help="Cross-validate in this many folds. Data with no test set gets 5."),
]
Threshold = Annotated[
    float | None,
    typer.Option(
        help="The lowest confidence, from 0 to 1, at which a guess stands. Under it, the "
        "answer is out of scope."
    ),
]
ThresholdOrAuto = Annotated[
    str | None,
    typer.Option(
        metavar="NUMBER|auto",
        help="The lowest confidence, from 0 to 1, at which a guess stands. Under it, the answer is "
        "out of scope. auto chooses one from the training data, and is the default for your own.",
    ),
]
Cluster = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS", help='Train on the Dask cluster at this address, or on "local" workers.'
    ),
]
NoCache = Annotated[bool, typer.Option("--no-cache", help="Use no cached result, and cache none.")]
DryRun = Annotated[
    bool, typer.Option("--dry-run", help="List what would be trained, and train nothing.")
]
Format = Annotated[
    str | None,
    typer.Option(
        help="The format to write: rasa-yaml, csv or jsonl. Default: by the file's suffix."
    ),
]
Overwrite = Annotated[
    bool,
    typer.Option("--overwrite", help="Replace a file that is in the way, unless it is an input."),
]
Labels = Annotated[
    list[Path] | None,
    typer.Option(
        metavar="SHEET",
        help="A sheet from `traffic --sample`, once labelled, as CSV or xlsx; may be repeated.",
    ),
]
LogToLearn = Annotated[
    Path | None,
    typer.Option(
        metavar="LOG", help="Users' messages with no labels, for the model to learn from."
    ),
]
_USER_ROWS = (
    "Which rows of a log the users wrote: COLUMN=VALUE, COLUMN!=VALUE or all; may be repeated."
)
UserRows = Annotated[list[str] | None, typer.Option(help=_USER_ROWS)]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="NAME=VALUE", help="Change a setting of the model; may be repeated."
    ),
]

_READING_FLAGS: dict[str, tuple[Any, str]] = {
    "format": (str | None, "The files' format, if it is not recognised."),
    "text_column": (str | None, "The column of utterances, by name or number."),
    "intent_column": (str | None, "The column of intents, by name or number."),
    "table_shape": (str | None, "How a table is laid out: rows, groups, columns or across."),
    "split_cells": (
        str | None,
        'What separates several utterances in one cell: none, lines, list, or a mark such as ";".',
    ),
    "language": (str | None, "The language to read, if an export has several."),
    "out_of_scope": (list[str] | None, "A label that means out of scope; may be repeated."),
    "encoding": (str | None, "The files' encoding, if it is not UTF-8."),
    "descriptions": (str | None, "A table or mapping of intents and what each is for."),
    "user_rows": (list[str] | None, _USER_ROWS),
}


def reads_files(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the flags for reading files, which reach it as its `options`."""
    signature = inspect.signature(command)
    reads_a_log = not {"log", "traffic"}.isdisjoint(signature.parameters)
    reads_a_bot = not {"data", "bot", "path"}.isdisjoint(signature.parameters)
    is_used = {"user_rows": reads_a_log, "descriptions": reads_a_bot}
    names = [name for name in _READING_FLAGS if is_used.get(name, True)]

    @functools.wraps(command)
    def with_flags(**arguments: Any) -> None:
        from intentbench.registry.base import ReadOptions

        flags = {name: arguments.pop(name) for name in names}
        command(options=ReadOptions(**{k: v for k, v in flags.items() if v}), **arguments)

    own = [each for each in signature.parameters.values() if each.name != "options"]
    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[kind, typer.Option(help=text, rich_help_panel="Reading files")],
        )
        for name, (kind, text) in _READING_FLAGS.items()
        if name in names
    ]
    with_flags.__signature__ = signature.replace(parameters=own + added)  # type: ignore[attr-defined]
    with_flags.__annotations__ = {each.name: each.annotation for each in own + added}
    return with_flags


def parse_threshold(spelling: str | None) -> Any:
    """A number, "auto", or `None` if the flag was not given."""
    try:
        return spelling if spelling in {None, AUTO} else float(str(spelling))
    except ValueError:
        raise InputError(
            f'The threshold is "{spelling}". Give a confidence from 0 to 1, or auto.'
        ) from None


def parse_settings(assignments: list[str] | None) -> dict[str, Any]:
    """Parse `NAME=VALUE` assignments.

    A value is read as TOML, but stays text if it is not valid TOML or the setting takes text.
    """
    settings = {}
    for assignment in assignments or ():
        name, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f'--set {assignment}: has no value. Write it as "{name}=VALUE".')
        settings[name.strip()] = _read(value)
    return settings


def _read(spelling: str) -> Any:
    from intentbench.models.building import Unquoted

    try:
        value = Unquoted(spelling).as_toml
        # Settings are kept as JSON, which has no dates, so a date stays text.
        json.dumps(value)
    except (ValueError, TypeError):
        return spelling
    return value if isinstance(value, str) else Unquoted(spelling)
