"""Reads published corpora exactly as published.

Users' files go through `formats`, which tidies them. Here a stray space or an empty text is
kept, since the papers' row counts and draws depend on it.
"""

import csv
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

from intentbench.core.errors import InputError
from intentbench.core.rows import Row
from intentbench.registry.datasets import Layout

Locate = Callable[[str], Path]


def read_corpus(name: str, layout: Layout, locate: Locate) -> list[Row]:
    """The rows of `name`. `locate` gives the local path of a file."""
    reader = {
        "delimited": _delimited,
        "json-pairs": _json_pairs,
        "parallel": _parallel,
        "rasa-json": _rasa_json,
    }
    try:
        return list(reader[layout.kind](name, layout, locate))
    except (OSError, ValueError, LookupError, TypeError, csv.Error) as error:
        raise InputError(
            f'{name}: does not have the layout "{layout.kind}" that its entry gives '
            f"({type(error).__name__}: {error}). Correct the layout, or remove it."
        ) from error


def _delimited(name: str, layout: Layout, locate: Locate) -> Iterator[Row]:
    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if layout.quoted else csv.QUOTE_NONE
    intent_columns = layout.intent if isinstance(layout.intent, tuple) else (layout.intent,)
    with locate(name).open(encoding="utf-8-sig", newline="") as file:
        reader = csv.reader(file, delimiter=layout.delimiter, quoting=quoting)
        header = next(reader, []) if isinstance(layout.text, str) else []
        text, *intent = (
            header.index(column) if isinstance(column, str) else column
            for column in (layout.text, *intent_columns)
        )
        line = reader.line_num + 1
        for cells in reader:
            if cells:
                yield Row(cells[text], "_".join(cells[part] for part in intent), name, line)
            line = reader.line_num + 1


def _json_pairs(name: str, layout: Layout, locate: Locate) -> Iterator[Row]:
    file, _, key = name.partition("#")
    pairs = json.loads(locate(file).read_bytes())[key]
    for number, (text, intent) in enumerate(pairs, start=1):
        yield Row(text, intent, name, number)


def _parallel(name: str, layout: Layout, locate: Locate) -> Iterator[Row]:
    texts, intents = (
        locate(f"{name}/{file}").read_text(encoding="utf-8").removesuffix("\n").split("\n")
        for file in (layout.text, layout.intent)
    )
    for line, (text, intent) in enumerate(zip(texts, intents, strict=True), start=1):
        yield Row(text, intent, f"{name}/{layout.text}", line)


def _rasa_json(name: str, layout: Layout, locate: Locate) -> Iterator[Row]:
    examples = json.loads(locate(name).read_bytes())["rasa_nlu_data"]["common_examples"]
    for number, example in enumerate(examples, start=1):
        yield Row(example[layout.text], example[layout.intent], name, number)
