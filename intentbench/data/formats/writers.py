"""Write rows as Rasa YAML, CSV or JSON Lines, such that they read back the same."""

import csv
import io
import json
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from intentbench.core.errors import InputError, listing, quoted, warn
from intentbench.core.rows import Row
from intentbench.data.formats import rasa
from intentbench.data.formats.tables.grid import spreadsheet_safe
from intentbench.data.formats.tables.shapes import may_seem_packed
from intentbench.data.formats.utterances import (
    FASTTEXT_PREFIX,
    OUT_OF_SCOPE,
    RASA_FALLBACK,
    fold,
    is_among,
    spells_out_of_scope,
)
from intentbench.support.replacing import write_text

# What YAML forbids in a block, or takes for the end of a line, and what Rasa takes for an escape.
_UNFIT_FOR_A_BLOCK = re.compile(
    r"\\[uU]|" "[\0-\x08\n-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]"
)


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
    """Whether a table's reader would not take the row as written, unless it has that flag."""
    intent = row.intent or ""
    return (
        spells_out_of_scope(intent)
        or intent.startswith(("[", FASTTEXT_PREFIX))
        or {fold(row.text), fold(intent)} == {"text", "intent"}
    )


def _is_flagged(rows: Sequence[Row]) -> bool:
    pairs = [(row.text, row.intent or "") for row in rows]
    return any(map(_needs_scope_flag, rows)) or may_seem_packed(pairs)


def _csv(rows: Sequence[Row]) -> str:
    header = ["text", "intent"]
    flagged = _is_flagged(rows) or any("\n" in f"{row.text}{row.intent}" for row in rows)
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow([*header, rasa.IN_SCOPE_KEY] if flagged else header)
    for row in rows:
        cells = [spreadsheet_safe(row.text), spreadsheet_safe(row.intent or OUT_OF_SCOPE)]
        writer.writerow([*cells, json.dumps(row.intent is not None)] if flagged else cells)
    return out.getvalue()


def _jsonl(rows: Sequence[Row]) -> str:
    flagged = _is_flagged(rows)
    records = (
        {"text": row.text, "intent": row.intent}
        | ({rasa.IN_SCOPE_KEY: row.intent is not None} if flagged else {})
        for row in rows
    )
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def _rasa_yaml(rows: Sequence[Row]) -> str:
    groups: dict[str | None, list[str]] = defaultdict(list)
    for row in rows:
        groups[row.intent].append(row.text)
    out_of_scope = RASA_FALLBACK if OUT_OF_SCOPE in groups else OUT_OF_SCOPE
    lines = ['version: "3.1"', "", "nlu:"]
    taken, renamed = set(groups), []
    for intent, texts in groups.items():
        name, metadata = rasa.with_one_slash(intent or out_of_scope), []
        if intent and name != intent:
            while name in taken:
                name += "_"
            taken.add(name)
            renamed.append(f"{quoted(intent)} as {quoted(name)}")
            metadata.append(f"{rasa.NAME_KEY}: {_yaml_scalar(intent)}")
        if intent and is_among(intent, rasa.OUT_OF_SCOPE_INTENTS):
            metadata.append(f"{rasa.IN_SCOPE_KEY}: true")
        lines.append(f"- intent: {_yaml_scalar(name)}")
        if metadata:
            lines.append(f"  metadata: {{{', '.join(metadata)}}}")
        lines += _yaml_examples(texts)
    if renamed:
        warn(f"Wrote {listing(renamed)}, since Rasa allows one slash in an intent's name.")
    return "\n".join(lines) + "\n"


def _yaml_examples(texts: list[str]) -> Iterator[str]:
    if not any(_UNFIT_FOR_A_BLOCK.search(text) or rasa.looks_like_markup(text) for text in texts):
        yield "  examples: |"
        yield from (f"    - {text}" for text in texts)
        return
    yield "  examples:"
    for text in texts:
        if rasa.looks_like_markup(text):
            yield f"  - text: {_yaml_scalar(rasa.spaced(text))}"
            yield f"    metadata: {{{rasa.VERBATIM_KEY}: {rasa.SPACED}}}"
        else:
            yield f"  - text: {_yaml_scalar(text)}"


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
