"""What a format's entry cannot say of descriptions: tables of them, front matter, and tools."""

import json
import re
from collections.abc import Iterator, Sequence

from intentbench.core.errors import InputError, MalformedError, quoted, warn
from intentbench.core.rows import Description
from intentbench.data.formats.source import Source
from intentbench.data.formats.tables import headers
from intentbench.data.formats.tables.grid import Grid
from intentbench.data.formats.tables.headers import DataTable, Role
from intentbench.data.formats.tree import Node, parse_yaml

NAME = Role(
    "name",
    *headers.INTENT.words[:3],
    "name tool tool_name skill skill_name flow flow_id route function topic",
    "id tag category class",
)
DESCRIPTION = Role(
    "description",
    "description desc intent_description tool_description model_description beschreibung "
    "descripción descrição descrizione описание 描述 説明",
    "definition meaning",
)
_FRONT_MATTER = re.compile(r"\s*+---[ \t]*+\n.*?(?=^---[ \t]*$)", re.DOTALL | re.MULTILINE)
# The types of tool that are called by name. The others are built into a provider's API.
_CALLED_BY_NAME = ("", "function", "custom")


def front_matter(source: Source) -> Node:
    """A Markdown file's front matter, as a list of one entry."""
    found = _FRONT_MATTER.match(source.text)
    documents = parse_yaml(found[0], source.name) if found else []
    if not (documents and isinstance(documents[0].value, dict)):
        raise MalformedError(
            f'{source.name}:1: has no front matter. Start it with "name:" and "description:" '
            'between two lines of "---".'
        )
    return Node(documents[:1], source.name, 1)


def tool_definition(entry: Node) -> str | None:
    """Any API's tool as the JSON of OpenAI's function, or `None` if it is a built-in one."""
    if (kind := entry["type"].text) not in _CALLED_BY_NAME:
        warn(f"{entry.place}: left out the built-in tool {quoted(kind)}, which has no description.")
        return None
    parameters = entry["parameters" if entry.has("parameters") else "input_schema"]
    if not isinstance(parameters.value, dict | None):
        raise parameters.unexpected("a JSON Schema, in braces")
    parts = {key: entry[key] for key in ("name", "description")}
    parts |= {"parameters": parameters, "strict": entry["strict"]}
    return json.dumps({key: part.as_json for key, part in parts.items() if part.value is not None})


def is_mapping(root: Node) -> bool:
    """Whether it is like `{"refund": "Gives money back."}`, and not texts with their intents."""
    values = [each.value for each in _entries(root).values()]
    phrases = {value for value in values if isinstance(value, str) and " " in value.strip()}
    return len(values) > 1 and len(phrases) > len(values) / 2


def read_mapping(root: Node) -> Iterator[Description]:
    for name, text in _entries(root).items():
        yield Description(name, text.text, "", text.file, text.line)


def _entries(root: Node) -> dict[str, Node]:
    """Each name's description. The mapping may be under a key, and each description too."""
    if not isinstance(root.value, dict):
        return {}
    inner = next(iter(root.value.values())) if len(root.value) == 1 else root
    fields = (inner if isinstance(inner.value, dict) else root).fields
    return {name: it["description"] if it.has("description") else it for name, it in fields.items()}


def tables_of(grids: Sequence[Grid]) -> list[DataTable]:
    """The tables whose header names a column of intents and one of descriptions."""
    tables = []
    for grid in grids:
        rows = (
            [grid.names] if grid.names else (r.texts() for r in grid.rows[: headers.ROWS_SEARCHED])
        )
        found = (at for at, names in enumerate(rows) if _is_header(names))
        tables += [DataTable(grid, at) for at in found][:1]
    return tables


def _is_header(names: Sequence[str]) -> bool:
    return bool(NAME.columns(names) and DESCRIPTION.columns(names))


def is_only_descriptions(tables: Sequence[DataTable]) -> bool:
    """Whether they hold no examples. Tickets are called descriptions too, but share intents."""
    if not tables or any(headers.TEXT.columns(table.names) for table in tables):
        return False
    names = [row.text(NAME.columns(table.names)[0]) for table in tables for row in table.body]
    return len(set(names)) >= 0.9 * len(names)


def read_tables(tables: Sequence[DataTable]) -> Iterator[Description]:
    for table in tables:
        table.check_widths()
        columns = [role.columns(table.names) for role in (NAME, DESCRIPTION)]
        if any(each[1:] for each in columns):
            raise InputError(
                f"{table.grid.place}: has several columns of names or of descriptions. Keep one "
                "of each."
            )
        # A table of examples may repeat each intent's description, or give it once.
        found: dict[str, Description] = {}
        for row in table.body:
            name, text = (row.text(column) for [column] in columns)
            new = Description(name, text, "", table.grid.file, row.line)
            if (old := found.get(name)) and old.text and text not in {"", old.text}:
                raise InputError(
                    f"{new.place}: {quoted(name)} is already described at {old.place}. Keep one."
                )
            if (name or text) and not (old and old.text):
                found[name] = new
        yield from found.values()
