"""A table's labelled utterances."""

from collections.abc import Iterator

from intentbench.data.formats.names import OUT_OF_SCOPE, fold, spells_out_of_scope
from intentbench.data.formats.problems import UnrecognisedError, warn
from intentbench.data.formats.tables import headers
from intentbench.data.formats.tables.grid import Grid, Record
from intentbench.data.formats.tables.layout import Layout, find_layout, has_known_header
from intentbench.data.formats.utterance import Utterance
from intentbench.data.formats.vendors import dialogflow
from intentbench.registry.base import ReadOptions

_DIALOGFLOW_CX_HEADER = ["intentdisplayname", "language", "phrase"]


def layouts(grids: list[Grid], options: ReadOptions) -> list[Layout]:
    """The tables of a file. Of several sheets, those with a known header are the data."""
    filled = [grid for grid in grids if grid.records]
    if len(filled) > 1 and (known := [one for one in filled if has_known_header(one, options)]):
        for grid in filled:
            if not any(grid is one for one in known):
                warn(
                    f"{grid.place}: left out, since no header names a text and an intent "
                    "column. Add one, or hide the sheet."
                )
        filled = known
    elif len(filled) > 1 and options.text_column is None and options.intent_column is None:
        raise UnrecognisedError(
            f"{filled[0].file}: has {len(filled)} sheets, and no header names a text and an intent "
            "column. Hide the sheets that are not data, or use --text-column and --intent-column."
        )
    return [find_layout(grid, options) for grid in filled]


def read_utterances(layout: Layout) -> Iterator[Utterance]:
    is_cx = list(map(fold, layout.names)) == _DIALOGFLOW_CX_HEADER
    grouped = is_cx or _is_grouped(layout)
    if grouped and not is_cx:
        warn(
            f"{layout.grid.place}: each intent is written once, so the rows below it were given "
            "that intent. Fill the column in to confirm it."
        )
    language_column, flag_column = layout.column(headers.LANGUAGE), layout.column(headers.IN_SCOPE)
    labelled = None
    for record in layout.body:
        if labelled is None or not grouped or record.text(layout.intent):
            labelled = record
        text, intent = record.text(layout.text), label(layout, labelled, layout.intent, flag_column)
        if is_cx:
            text, intent = (
                dialogflow.without_csv_markup(text),
                intent and dialogflow.by_name(intent),
            )
        if text or not grouped:
            yield Utterance(
                text, intent, record.line_of(layout.text), labelled.text(language_column)
            )


def label(layout: Layout, record: Record, column: int, flag_column: int | None) -> str | None:
    """A cell as an intent: None when out of scope, and empty when not filled in."""
    name, flag = record.text(column), record.text(flag_column).lower()
    if record.is_null(column) or flag in ("false", "no", "0"):
        return None
    # A table with no header is what Watson exports, and there the name is nothing special.
    if flag in ("true", "yes", "1") or (name == OUT_OF_SCOPE and not layout.names):
        return name
    return None if spells_out_of_scope(name) else name


def _is_grouped(layout: Layout) -> bool:
    """Whether intents head groups of rows, as merged cells leave them."""
    if layout.intent > layout.text or layout.grid.names is not None:
        return False
    labels = [record.text(layout.intent) for record in layout.body]
    written = [name for name in labels if name]
    return 1 < len(set(written)) == len(written) <= len(labels) / 2 and bool(labels[0])
