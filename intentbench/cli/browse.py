"""`intentbench show` and `list`."""

from enum import StrEnum
from pathlib import PurePath
from typing import Annotated, Any

import typer

from intentbench.cli import options as flags
from intentbench.cli.output import print_json, say, warn_if_given


class Kind(StrEnum):
    DATASETS = "datasets"
    SPLITS = "splits"
    MODELS = "models"
    TABLES = "tables"


@flags.reads_files
def show(
    options: Any,
    data: flags.DataArgument,
    test: flags.Test = None,
    rows: Annotated[bool, typer.Option("--rows", help="Print every row.")] = False,
    seed: Annotated[int, typer.Option(help="The seed that picks an N-shot split's examples.")] = 0,
    as_json: flags.Json = False,
) -> None:
    """Show how data is read: its intents and their sizes, or every row.

    Example: intentbench show data/nlu.yml --rows
    """
    from intentbench.core.rows import by_intent
    from intentbench.engine.resolving import open_data
    from intentbench.metrics.coverage import Coverage
    from intentbench.metrics.intents import OUT_OF_SCOPE_NAME
    from intentbench.render.tables import render
    from intentbench.render.text import wrapped

    source = open_data(data, test, options)
    split = source.split(seed)
    if seed and not source.is_redrawn(seed):
        warn_if_given(f"on {data}: only an N-shot split depends on the seed", seed=seed)
    coverage = Coverage.of_split(split)
    groups = by_intent(split.train)
    utterances = sum(map(len, groups.values()))
    out_of_scope = len(split.train) - utterances
    parts = {"train": split.train, "test": split.test}
    if as_json:
        document: dict[str, object] = {
            "intents": len(groups),
            "utterances": utterances,
            "out_of_scope": out_of_scope,
            "n_test": len(split.test),
            "n_leaked": len(coverage.leaked),
        }
        if split.novel:
            document |= {"novel": split.novel, "candidates": split.candidates}
            parts["supports"] = split.supports
        for name, part in parts.items() if rows else ():
            document[name] = [{"text": row.text, "intent": row.intent} for row in part]
        print_json(document)
        return
    say("\n".join(map(wrapped, [data, *coverage.lines()])) + "\n")
    if rows:
        # The file's full path is a heading, which leaves more width for the rows' text.
        files: dict[str, list[list[str]]] = {}
        for name, part in parts.items():
            for row in part:
                cells = [row.intent or OUT_OF_SCOPE_NAME, row.text, PurePath(row.place).name]
                files.setdefault(f"{name}: {row.file}", []).append(cells)
        tables = (
            f"{wrapped(title)}\n{render(['intent', 'text', 'place'], listed)}"
            for title, listed in files.items()
        )
        say("\n\n".join(tables))
    else:
        sizes = [[intent, str(len(group))] for intent, group in groups.items()]
        say(render(["intent", "rows"], sizes))


def list_entries(
    kind: Annotated[Kind, typer.Argument(help="What to list.")], as_json: flags.Json = False
) -> None:
    """List the known datasets, splits, models or tables, including your project's.

    Example: intentbench list models
    """
    import shutil
    import textwrap

    from intentbench.jobs import browse as api

    entries = api.list_entries(kind)
    if as_json:
        print_json(entries)
        return
    indent = max(len(entry["name"]) for entry in entries) + 2
    width = max(shutil.get_terminal_size().columns, indent + 20)
    for entry in entries:
        line = entry["name"].ljust(indent) + entry.get("description", "")
        say(textwrap.fill(line, width, subsequent_indent=" " * indent))
