"""Write rows as Rasa YAML, CSV or JSON Lines, such that they read back the same."""

import csv
import io
import json
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from intentbench.data.formats.names import OUT_OF_SCOPE, RASA_FALLBACK, spells_out_of_scope
from intentbench.data.formats.tables.formulas import spreadsheet_safe
from intentbench.data.formats.vendors import rasa
from intentbench.data.rows import Row
from intentbench.errors import InputError
from intentbench.support.files import write_text

__all__ = ["WRITABLE_FORMATS", "spreadsheet_safe", "write_rows"]

# What YAML forbids in a block, or takes for the end of a line.
_UNFIT_FOR_A_BLOCK = re.compile("[\0-\x08\n-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


def write_rows(rows: Iterable[Row], path: Path, format: str | None = None) -> None:
    """Write `rows` in `format`, or in the one that the suffix of `path` stands for."""
    name = format or _FORMAT_OF_SUFFIX.get(path.suffix.lower())
    if name not in _WRITERS:
        problem = f'cannot write the format "{format}"' if format else "its suffix names no format"
        raise InputError(
            f"{path}: {problem}. End the name in .yml, .csv or .jsonl, "
            f"or ask for one of: {', '.join(WRITABLE_FORMATS)}."
        )
    write_text(path, _WRITERS[name](list(rows)))


def _needs_scope_flag(row: Row) -> bool:
    """Whether a table's reader would take this ordinary intent for out of scope."""
    return row.intent is not None and spells_out_of_scope(row.intent)


def _csv(rows: Sequence[Row]) -> str:
    header = ["text", "intent"]
    # With a third column, a row that reads `text,intent` is no repeat of the header either.
    flagged = any(_needs_scope_flag(row) or [row.text, row.intent] == header for row in rows)
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow([*header, rasa.IN_SCOPE_KEY] if flagged else header)
    for row in rows:
        cells = [spreadsheet_safe(row.text), spreadsheet_safe(row.intent or OUT_OF_SCOPE)]
        writer.writerow([*cells, json.dumps(row.intent is not None)] if flagged else cells)
    return out.getvalue()


def _jsonl(rows: Sequence[Row]) -> str:
    records = (
        {"text": row.text, "intent": row.intent}
        | ({rasa.IN_SCOPE_KEY: True} if _needs_scope_flag(row) else {})
        for row in rows
    )
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def _rasa_yaml(rows: Sequence[Row]) -> str:
    groups: dict[str | None, list[str]] = defaultdict(list)
    for row in rows:
        groups[row.intent].append(row.text)
    out_of_scope = RASA_FALLBACK if OUT_OF_SCOPE in groups else OUT_OF_SCOPE
    lines = ['version: "3.1"', "", "nlu:"]
    for intent, texts in groups.items():
        lines.append(f"- intent: {_yaml_scalar(intent or out_of_scope)}")
        if intent in rasa.OUT_OF_SCOPE_INTENTS:
            lines.append(f"  metadata: {{{rasa.IN_SCOPE_KEY}: true}}")
        lines += _yaml_examples(texts)
    return "\n".join(lines) + "\n"


def _yaml_examples(texts: list[str]) -> Iterator[str]:
    if not any(_UNFIT_FOR_A_BLOCK.search(text) or rasa.looks_like_markup(text) for text in texts):
        yield "  examples: |"
        yield from (f"    - {text}" for text in texts)
        return
    yield "  examples:"
    for text in texts:
        yield f"  - text: {_yaml_scalar(text)}"
        if rasa.looks_like_markup(text):
            yield f"    metadata: {{{rasa.VERBATIM_KEY}: true}}"


def _yaml_scalar(text: str) -> str:
    """One line that any YAML loader reads as this text, even if it is `no` or `007`."""
    import yaml

    is_name = re.fullmatch(r"[^\W\d][\w./-]*", text) and yaml.safe_load(text) == text
    if is_name:
        return text
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=math.inf).rstrip("\n")


_WRITERS: dict[str, Callable[[Sequence[Row]], str]] = {
    "rasa-yaml": _rasa_yaml,
    "csv": _csv,
    "jsonl": _jsonl,
}
_FORMAT_OF_SUFFIX = {".yml": "rasa-yaml", ".yaml": "rasa-yaml", ".csv": "csv", ".jsonl": "jsonl"}
WRITABLE_FORMATS = tuple(_WRITERS)
