"""Lists the formats, and detects which one a file is in."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial

from intentbench.core.errors import (
    InputError,
    MalformedError,
    UnrecognisedError,
    listing,
    quoted,
    suggest,
)
from intentbench.core.rows import Description
from intentbench.data.formats import agents, described, lines, lu, rasa
from intentbench.data.formats.declared import read_declared, recognises
from intentbench.data.formats.folders import is_ours
from intentbench.data.formats.source import (
    JSON_LINES_SUFFIXES,
    JSON_SUFFIXES,
    OPENS_AS_JSON,
    Source,
    is_zip,
)
from intentbench.data.formats.tables import files, headers
from intentbench.data.formats.tables.grid import Grid
from intentbench.data.formats.tables.headers import DataTable
from intentbench.data.formats.tree import Node
from intentbench.data.formats.utterances import Utterance
from intentbench.registry.formats import Format
from intentbench.registry.loading import bundled_formats

Formats = Mapping[str, Format]

TABLE_READERS: dict[str, Callable[[Source], list[Grid]]] = {
    "csv": files.read_delimited,
    "tsv": partial(files.read_delimited, separator="\t"),
    "watson-csv": partial(files.read_delimited, separator=","),
    "jsonl": files.read_jsonl,
    "json": files.read_json,
    "parquet": files.read_parquet,
    "xlsx": files.read_workbook,
}
CODED_READERS: dict[str, Callable[[Source], Iterable[Utterance]]] = {
    "rasa-yaml": rasa.read_yaml,
    "rasa-md": rasa.read_markdown,
    "rasa-stories": rasa.read_stories,
    "watson-json": agents.read_watson,
    "dialogflow-es": agents.read_es,
    "dialogflow-cx": agents.read_cx,
    "luis-lu": lu.read_lu,
    "alexa-txt": lines.read_alexa,
    "botium-txt": lines.read_botium,
    "botpress-txt": lines.read_botpress,
    "fasttext": lines.read_fasttext,
    "seq-in": lines.read_seq_in,
}
# A table or a mapping of intents and their descriptions.
DESCRIPTIONS = "descriptions"
FORMATS = (*CODED_READERS, *bundled_formats(), *TABLE_READERS, DESCRIPTIONS)

_CODED_SHAPES: dict[str, Callable[[Node], bool]] = {
    "dialogflow-es": agents.is_es,
    "dialogflow-cx": agents.is_cx,
    "watson-json": agents.is_watson,
}
_OTHER_FILES = {
    b"\xd0\xcf\x11\xe0": "is an xls or password-protected workbook. Save it as plain xlsx or CSV.",
    b"\x1f\x8b": "is compressed with gzip. Unpack it first.",
    b"%PDF": "is a PDF. Export the data as CSV.",
}
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_YAML_SUFFIXES = (".yml", ".yaml")
_MARKUP_SUFFIXES = (*_YAML_SUFFIXES, ".md", ".lu")
_OPENS_AS_YAML = re.compile(r"(?:\s*+#.*+)*+\s*+(?:---|(?:- )?[\w.]++:\s)")
_NLU_SECTION = re.compile(r"^nlu:\s*+[-#]", re.MULTILINE)
_MENTIONS_INTENT = re.compile(r"intent\s*+:", re.IGNORECASE)
_DECLARE = "Name the whole export, give --format, or declare its format in intentbench.toml."


def own_formats(formats: Formats | None) -> Formats:
    """Those of a registry's formats that a project added."""
    own = {name: entry for name, entry in (formats or {}).items() if name not in bundled_formats()}
    for name in own.keys() & set(FORMATS):
        raise InputError(f'{own[name].file}: the format "{name}" is built in. Rename yours.')
    return own


def check_format(name: str | None, own: Formats | None = None) -> None:
    known = (*FORMATS, *(own or ()))
    if name is not None and name not in known:
        raise InputError(
            f"--format {quoted(name)} is not known.{suggest(name, known)} "
            f"The formats are: {', '.join(known)}."
        )


def read_entry(entry: Format, source: Source) -> Iterable[Utterance | Description]:
    """What a declared format finds in a file of JSON, JSON Lines, YAML or Markdown, or a table."""
    if entry.front_matter:
        roots = [described.front_matter(source)]
    elif entry.header and files.has_columns(source, entry.header):
        roots = [_as_tree(grid, entry.header) for grid in files.read_delimited(source)]
    else:
        roots = documents(source)
    return read_declared(entry, source, roots)


def documents(source: Source) -> list[Node]:
    is_json = OPENS_AS_JSON.match(source.text) and source.suffix not in _YAML_SUFFIXES
    return [source.json_document] if is_json else source.yaml


def read_descriptions(source: Source) -> Iterable[Description]:
    """The descriptions in a table or a mapping."""
    kind = "parquet" if source.data.startswith(files.PARQUET_SIGNATURE) else "xlsx"
    if kind == "xlsx" and not is_zip(source):
        kind = "csv"
        if OPENS_AS_JSON.match(source.text) or source.suffix in (*_YAML_SUFFIXES, *JSON_SUFFIXES):
            root = next(iter(documents(source)), Node(None, source.name, 1))
            inner = next(iter(root.value.values()), root) if isinstance(root.value, dict) else root
            if not isinstance(inner.value, list):
                return described.read_mapping(root)
            return described.read_tables(
                described.tables_of([files.json_grid(source.name, inner.items)])
            )
    if not (tables := described.tables_of(TABLE_READERS[kind](source))):
        raise UnrecognisedError(
            f'{source.name}: has no header with the columns "intent" and "description". Add one.'
        )
    return described.read_tables(tables)


def _as_tree(grid: Grid, columns: Sequence[str]) -> Node:
    """A table as a list of records, starting below the header row that has `columns`."""
    for index, row in enumerate(grid.rows):
        if headers.includes(row.cells, columns):
            table = DataTable(grid, index)
            table.check_widths()
            return Node(table.nodes(), grid.file, row.line)
    return Node(None, grid.file, 1)


def identify(source: Source, own: Formats | None = None) -> str:
    """Detect a file's format from its content, using its suffix only if that is not enough."""
    for declared, entry in {**(own or {}), **bundled_formats()}.items():
        if source.path.name.lower() == (entry.front_matter or "").lower():
            check_fetched(source)
            return declared
    name = _by_content(source, own or {})
    if name == "csv":
        for declared, entry in {**(own or {}), **bundled_formats()}.items():
            if entry.header and files.has_columns(source, entry.header):
                return declared
    return name


def _by_content(source: Source, own: Formats) -> str:
    if source.data.startswith(files.PARQUET_SIGNATURE):
        return "parquet"
    if is_zip(source):
        return "xlsx"
    check_fetched(source)
    for signature, problem in _OTHER_FILES.items():
        if source.data.startswith(signature):
            raise UnrecognisedError(f"{source.name}: {problem}")
    if not source.text or source.text.isspace():
        raise UnrecognisedError(f"{source.name}: is empty. Export or save it again.")
    if lines.is_seq_in(source):
        return "seq-in"
    if lines.is_botium(source):
        return "botpress-txt" if lines.is_botpress(source) else "botium-txt"
    if source.text.startswith("```"):
        raise UnrecognisedError(f"{source.name}:1: starts with a code fence (```). Remove it.")
    return _json_format(source, own) or _text_format(source, own)


def check_fetched(source: Source) -> None:
    if source.data.startswith(_LFS_POINTER):
        raise InputError(
            f"{source.name}: is a Git LFS pointer, not the file itself. Run `git lfs pull`, or "
            "check the repository out with LFS."
        )


def _declared(formats: Formats, roots: list[Node]) -> str | None:
    for name, entry in formats.items():
        if any(recognises(entry, root) for root in roots):
            return name
    return None


def _json_format(source: Source, own: Formats) -> str | None:
    if not OPENS_AS_JSON.match(source.text):
        return None
    if source.is_json_lines:
        return (own and _declared(own, [source.json_document])) or "jsonl"
    try:
        root = source.json
    except MalformedError:
        if source.suffix in (*JSON_SUFFIXES, "", ".txt"):
            raise
        return None  # a table or YAML may start with a bracket too
    if is_ours(root):
        raise UnrecognisedError(
            f"{source.name}: was written by intentbench, and is not training data. "
            "Name the file that it was made from."
        )
    if root.has("nlu") and root["nlu"].lists("intent"):
        return "rasa-yaml"
    coded = (name for name, has_shape in _CODED_SHAPES.items() if has_shape(root))
    if name := _declared(own, [root]) or next(coded, None) or _declared(bundled_formats(), [root]):
        return name
    if files.is_json(root):
        return "json"
    if source.suffix in JSON_LINES_SUFFIXES:
        return "jsonl"
    # Settings and results have these shapes too, so in a folder they are not taken for data.
    if not source.listing and files.holds_table(root):
        return "json"
    if not source.listing and files.is_mapping_of_intents(root):
        return "intents-json"
    if not source.listing and described.is_mapping(root):
        return DESCRIPTIONS
    raise UnrecognisedError(
        f"{source.name}: this JSON holds no utterances in a known layout{_keys(root)}. {_DECLARE}"
    )


def _keys(root: Node) -> str:
    keys = root.value if isinstance(root.value, dict) else ()
    return f" (its keys are {listing(map(quoted, keys))})" if keys else ""


def _yaml_format(source: Source, own: Formats) -> str:
    roots = source.yaml
    if name := _declared(own, roots):
        return name
    if any(map(rasa.is_yaml, roots)):
        return "rasa-yaml"
    if any(map(rasa.is_stories, roots)):
        return "rasa-stories"
    if name := _declared(bundled_formats(), roots):
        return name
    if not source.listing and len(roots) == 1 and files.is_mapping_of_intents(roots[0]):
        return "intents-json"
    if not source.listing and any(map(described.is_mapping, roots)):
        return DESCRIPTIONS
    raise UnrecognisedError(
        f'{source.name}: has no "nlu" list, in which Rasa keeps its examples, and no other '
        f"known layout{_keys(roots[0]) if roots else ''}. {_DECLARE}"
    )


def _text_format(source: Source, own: Formats) -> str:
    if source.suffix not in _MARKUP_SUFFIXES and files.opens_with_header(source):
        return "csv"  # whatever its cells may look like
    if source.suffix in _YAML_SUFFIXES or (
        source.suffix != ".md" and _NLU_SECTION.search(source.text)
    ):
        return _yaml_format(source, own)
    if _MENTIONS_INTENT.search(source.text) and rasa.is_markdown(source):
        return "rasa-md"
    if source.suffix == ".md" and rasa.is_markdown_stories(source):
        return "rasa-stories"
    if source.suffix == ".md":
        raise UnrecognisedError(
            f'{source.name}: has no "## intent:" section. If it is not Rasa\'s Markdown, '
            "name its format with --format."
        )
    if source.suffix == ".lu" or (source.suffix not in (".csv", ".tsv") and lu.is_lu(source)):
        return "luis-lu"
    if source.suffix in JSON_LINES_SUFFIXES:
        return "jsonl"
    if source.suffix == ".json":
        return "json"
    if lines.is_fasttext(source):
        return "fasttext"
    if lines.is_alexa(source):
        return "alexa-txt"
    if source.suffix not in (".csv", ".tsv") and _OPENS_AS_YAML.match(source.text):
        with suppress(UnrecognisedError):
            return _yaml_format(source, own)
    return "csv"
