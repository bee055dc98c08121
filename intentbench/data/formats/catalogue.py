"""Every format by name, and how a file's content reveals which one it is in."""

import re
from collections.abc import Callable, Iterable
from functools import partial

from intentbench.data.formats.archive import is_zip
from intentbench.data.formats.json_tree import parse_json
from intentbench.data.formats.problems import MalformedError, UnrecognisedError, listing, quoted
from intentbench.data.formats.source import Source
from intentbench.data.formats.tables import delimited, parquet, records, workbook
from intentbench.data.formats.tables.grid import Grid
from intentbench.data.formats.tree import Node
from intentbench.data.formats.utterance import Utterance
from intentbench.data.formats.vendors import (
    amazon,
    azure,
    dialogflow,
    intents_json,
    lu,
    rasa,
    watson,
)
from intentbench.errors import InputError, suggest

VENDOR_READERS: dict[str, Callable[[Source], Iterable[Utterance]]] = {
    "rasa-yaml": rasa.read_yaml,
    "rasa-md": rasa.read_markdown,
    "rasa-json": rasa.read_json,
    "watson-json": watson.read_json,
    "dialogflow-es": dialogflow.read_es,
    "dialogflow-cx": dialogflow.read_cx,
    "luis-json": azure.read_luis,
    "luis-lu": lu.read_lu,
    "clu-json": azure.read_clu,
    "lex-v1": amazon.read_lex_v1,
    "lex-v2": amazon.read_lex_v2,
    "alexa-json": amazon.read_alexa,
    "intents-json": intents_json.read_json,
}
TABLE_READERS: dict[str, Callable[[Source], list[Grid]]] = {
    "csv": delimited.read_delimited,
    "tsv": partial(delimited.read_delimited, separator="\t"),
    "watson-csv": partial(delimited.read_delimited, separator=","),
    "jsonl": records.read_jsonl,
    "json": records.read_json,
    "parquet": parquet.read_parquet,
    "xlsx": workbook.read_workbook,
}
FORMATS = (*VENDOR_READERS, *TABLE_READERS)

# The loosest shapes come last.
_JSON_SHAPES: dict[str, Callable[[Node], bool]] = {
    "rasa-json": rasa.is_json,
    "rasa-yaml": lambda root: root.has("nlu") and root["nlu"].lists("intent"),
    "clu-json": azure.is_clu,
    "alexa-json": amazon.is_alexa,
    "lex-v1": amazon.is_lex_v1,
    "lex-v2": amazon.is_lex_v2,
    "dialogflow-es": dialogflow.is_es,
    "dialogflow-cx": dialogflow.is_cx,
    "luis-json": azure.is_luis,
    "watson-json": watson.is_json,
    "intents-json": intents_json.is_json,
    "json": records.is_json,
}
_OTHER_BINARIES = {
    b"\xd0\xcf\x11\xe0": "is an xls or password-protected workbook. Save it as plain xlsx or CSV.",
    b"\x1f\x8b": "is compressed with gzip. Unpack it first.",
    b"%PDF": "is a PDF. Export the data as CSV.",
}
_MARKUP_SUFFIXES = (".yml", ".yaml", ".md", ".lu")
_OPENS_AS_JSON = re.compile(r'\s*+(?:\{\s*+["}]|\[\s*+["\[\]{])')
_FIRST_TWO_LINES = re.compile(r"\s*+(.*+)\s*+(.?)")
_NLU_SECTION = re.compile(r"^nlu:\s*+[-#]", re.MULTILINE)
_MENTIONS_INTENT = re.compile(r"intent\s*+:", re.IGNORECASE)


def check_format(name: str | None) -> None:
    if name is not None and name not in FORMATS:
        raise InputError(
            f"--format {quoted(name)} is not known.{suggest(name, FORMATS)} "
            f"The formats are: {', '.join(FORMATS)}."
        )


def identify(source: Source) -> str:
    """The name of a file's format. Its suffix counts only where the content is silent."""
    if source.data.startswith(parquet.SIGNATURE):
        return "parquet"
    if is_zip(source):
        return "xlsx"
    for signature, problem in _OTHER_BINARIES.items():
        if source.data.startswith(signature):
            raise UnrecognisedError(f"{source.name}: {problem}")
    if not source.text or source.text.isspace():
        raise UnrecognisedError(f"{source.name}: is empty. Export or save it again.")
    if source.text.startswith("```"):
        raise UnrecognisedError(f"{source.name}:1: starts with a code fence (```). Remove it.")
    return _json_format(source) or _text_format(source)


def _json_format(source: Source) -> str | None:
    named_json = source.suffix in (".json", ".jsonl", ".ndjson")
    if not _OPENS_AS_JSON.match(source.text):
        return None
    if _is_json_lines(source):
        return "jsonl"
    try:
        root = source.json
    except MalformedError:
        if named_json or not source.suffix or source.suffix == ".txt":
            raise
        return None  # a table or YAML may start with a bracket too
    if root.has("format") and str(root["format"].value).startswith("intentbench "):
        raise UnrecognisedError(
            f"{source.name}: was written by intentbench, and is not training data. "
            "Name the file that it was made from."
        )
    for name, has_shape in _JSON_SHAPES.items():
        if has_shape(root):
            return name
    if source.suffix in (".jsonl", ".ndjson"):
        return "jsonl"
    # Settings and results have these shapes too, so in a folder they prove nothing.
    if not source.listing and records.wrapped_list(root):
        return "json"
    if not source.listing and intents_json.is_mapping(root):
        return "intents-json"
    keys = (
        f" (its keys are {listing(map(quoted, root.value))})"
        if isinstance(root.value, dict)
        else ""
    )
    raise UnrecognisedError(
        f"{source.name}: this JSON holds no utterances in a known layout{keys}. "
        "Name the whole export, or its format with --format."
    )


def _is_json_lines(source: Source) -> bool:
    """Whether the first line is a whole value, and another line follows it."""
    lines = _FIRST_TWO_LINES.match(source.text)
    if not (lines and lines[2]):
        return False
    if source.suffix in (".jsonl", ".ndjson") and len(lines[1].strip()) > 1:
        return True
    source.check_value_count(",[{")
    try:
        parse_json(lines[1], source.name)
    except MalformedError:
        return False
    return True


def _text_format(source: Source) -> str:
    if source.suffix not in _MARKUP_SUFFIXES and delimited.opens_with_header(source):
        return "csv"  # whatever its cells may look like
    if source.suffix in (".yml", ".yaml") or (
        source.suffix != ".md" and _NLU_SECTION.search(source.text)
    ):
        if any(map(rasa.is_yaml, source.yaml)):
            return "rasa-yaml"
        raise UnrecognisedError(
            f'{source.name}: has no "nlu" list, in which Rasa keeps its examples. '
            "Name the file or folder that has one."
        )
    if _MENTIONS_INTENT.search(source.text) and rasa.is_markdown(source):
        return "rasa-md"
    if source.suffix == ".md":
        raise UnrecognisedError(
            f'{source.name}: has no "## intent:" section. If it is not Rasa\'s Markdown, '
            "name its format with --format."
        )
    if source.suffix == ".lu" or (source.suffix not in (".csv", ".tsv") and lu.is_lu(source)):
        return "luis-lu"
    if source.suffix in (".jsonl", ".ndjson"):
        return "jsonl"
    return "json" if source.suffix == ".json" else "csv"
