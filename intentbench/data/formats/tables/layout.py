"""Finds which columns of a table hold its texts and its intents."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from intentbench.core.errors import (
    InputError,
    UnrecognisedError,
    listing,
    quoted,
    warn,
    warn_at,
)
from intentbench.data.formats import limits
from intentbench.data.formats.tables import headers
from intentbench.data.formats.tables.grid import Grid, TableRow
from intentbench.data.formats.tables.headers import INTENT, TEXT, DataTable, Role, columns_called
from intentbench.data.formats.utterances import fold
from intentbench.registry.base import ReadOptions

ACROSS_ADVICE = " For utterances side by side, give --table-shape across."
WORDS_IN_A_COLUMN_NAME = 2

_MORE_TEXTS = re.compile("alternat|paraphras|rephras|variation|variant|similar")
# How many times more varied, or more often spaced, one column must be to count as the text.
CLEAR_LEAD = 1.25


@dataclass
class LabelledTable:
    """A table with a row for each utterance, and the columns of its texts and its intents."""

    grid: Grid
    names: list[str]  # empty when there is no header
    body: list[TableRow]
    text: int
    intent: int
    options: ReadOptions = field(default_factory=ReadOptions)

    def column(self, role: Role) -> int | None:
        """The column that the header gives to another role, if any."""
        taken = (self.text, self.intent)
        free = ["" if index in taken else name for index, name in enumerate(self.names)]
        return next(iter(role.columns(free)), None)


def find_layout(grid: Grid, options: ReadOptions) -> LabelledTable:
    """Find a table's columns: by the options, else by the header, else by the content."""
    table = split_at_header(grid, options)
    table.drop_repeated_headers()
    names, body = table.names, table.body
    width = len(names) or _usual_width(body)
    limits.COLUMNS.check(width, grid.place)
    if not names and grid.separator and len({len(record.cells) for record in body}) == 1:
        # No row was split by a stray separator, so the last columns are only blank in most rows.
        widest = max(record.width for record in body)
        if widest > width and None in (options.text_column, options.intent_column):
            raise _undecided(table, widest)
        width = max(width, widest)
    suspects = body
    if width - 1 in headers.ANSWER.columns(names) and _roles_named(names, options) == 2:
        suspects = [record for record in body if not _splits_only_its_answer(grid, record, width)]
    table.check_widths(suspects, width, ACROSS_ADVICE)
    text = table.column(TEXT, options.text_column, width)
    intent = table.column(INTENT, options.intent_column, width)
    if text is not None and text == intent:
        raise InputError(
            f"{grid.place}: column {text + 1} cannot hold both the text and the intent. "
            "Name each with --text-column and --intent-column."
        )
    guessed = text is None or intent is None
    if text is None or intent is None:
        text, intent = _guess_columns(table, width, text, intent)
    layout = LabelledTable(grid, names, body, text, intent, options)
    if guessed and not names:
        _settle_first_row(layout)
    if options.text_column is None:
        _warn_of_more_texts(layout)
    warn_at(
        grid.file,
        [record.line for record in table.above if record.text(text) and record.text(intent)],
        "left out a row above the header. If it is an utterance, move it below.",
    )
    return layout


def has_known_header(grid: Grid, options: ReadOptions) -> bool:
    return _roles_named(split_at_header(grid, options).names, options) == 2


def split_at_header(grid: Grid, options: ReadOptions) -> DataTable:
    """The header is the first row that names both columns, or else one that is partly known."""
    for index, row in enumerate(grid.rows[: headers.ROWS_SEARCHED]):
        if _roles_named(row.texts(), options) == 2:
            return DataTable(grid, index)
    start = title_length(grid.rows)
    is_header = grid.rows and _is_partly_known_header(grid.rows[start:], options)
    return DataTable(grid, start if is_header else None)


def _roles_named(names: Sequence[str], options: ReadOptions) -> int:
    choices = ((TEXT, options.text_column), (INTENT, options.intent_column))
    return sum(bool(columns_called(names, each) or role.columns(names)) for role, each in choices)


def title_length(records: list[TableRow]) -> int:
    """How many rows at the top have one filled cell, as a title has."""
    top = records[: headers.ROWS_SEARCHED]
    return next((index for index, row in enumerate(top) if sum(map(bool, row.texts())) > 1), 0)


def _is_partly_known_header(records: list[TableRow], options: ReadOptions) -> bool:
    """Whether the first row has a known column name and is not data, like `hi there,question`."""
    names = records[0].texts()
    if columns_called(names, options.text_column) or columns_called(names, options.intent_column):
        return True
    is_known = _roles_named(names, options) or headers.OTHER.columns(names)
    return bool(is_known) and not any(
        name and record.text(column) == name
        for record in records[1:]
        for column, name in enumerate(names)
    )


def _usual_width(body: list[TableRow]) -> int:
    widths = Counter(width for record in body if (width := record.width) > 1)
    return min(widths, key=lambda width: (-widths[width], width), default=1)


def _settle_first_row(layout: LabelledTable) -> None:
    """Decide whether the first row is a header in unknown words.

    It may be if it is the only row of its intent, while other intents have many.
    """
    body = layout.body
    start = title_length(body)
    first = body[start]
    sizes = Counter(record.text(layout.intent) for record in body[start:])
    del sizes[""]
    alone = [label for label, size in sizes.items() if size == 1]
    if first.text(layout.intent) not in alone or len(alone) > max(1, len(sizes) // 4):
        return
    place, cells = f"{layout.grid.file}:{first.line}", listing(map(quoted, first.texts()))
    if len(sizes) > 1 and len(first.text(layout.text).split()) <= WORDS_IN_A_COLUMN_NAME:
        layout.names, layout.body = first.texts(), body[start + 1 :]
        warn(
            f"{place}: took {cells} for a header. If it is an utterance, add "
            f"--text-column {layout.text + 1} --intent-column {layout.intent + 1}."
        )
    else:
        warn(
            f"{place}: took {cells} for an utterance. If it is a header, name its columns "
            "with --text-column and --intent-column."
        )


def _warn_of_more_texts(layout: LabelledTable) -> None:
    """Warn of a second column of utterances, such as an FAQ's other wordings of each question."""
    for column, name in enumerate(layout.names):
        if column in (layout.text, layout.intent) or not _MORE_TEXTS.search(fold(name)):
            continue
        if any(" " in record.text(column) for record in layout.body):
            warn(
                f"{layout.grid.place}: left out the column {quoted(name)}, which may hold "
                "utterances. Give them rows of their own, or confirm it with --text-column."
            )


def _splits_only_its_answer(grid: Grid, record: TableRow, width: int) -> bool:
    """Whether a row's extra cells come from unquoted commas in its last column.

    A comma in prose is followed by a space, and a separator is not.
    """
    if len(record.cells) <= width or not grid.lines:
        return False
    cells = grid.lines[record.line - 1].split(grid.separator)
    spaced = next((at for at, cell in enumerate(cells) if cell.startswith(" ")), None)
    return spaced == width and not any('"' in cell for cell in cells[: width - 1])


@dataclass(frozen=True)
class _Profile:
    column: int
    filled: int
    distinct: int
    spaced: int
    worded: int
    length: float

    @property
    def repeats(self) -> bool:
        return 1 < self.distinct <= self.filled * 2 / 3

    @property
    def is_prose(self) -> bool:
        return not self.repeats and self.distinct > 1 and self.worded > self.filled / 2


def _guess_columns(
    table: DataTable, width: int, text: int | None, intent: int | None
) -> tuple[int, int]:
    """The text and intent columns, going by what they hold. One may be known already."""
    names, body = table.names, table.body
    profiles = [_profile(body, column) for column in range(width) if column not in (text, intent)]
    free = [profile for profile in profiles if profile.filled]
    answers = headers.ANSWER.columns(names)
    if text is None and intent is None:
        # A header such as "keywords, response" names its columns, and neither is ours.
        if names and not any(profile.repeats for profile in free if profile.column not in answers):
            raise _undecided(table, width)
        if len(free) == 2 and not names:
            if found := _order(*free, has_gap=width > 2):
                return found
            raise _undecided(table, width)
    labels = [profile for profile in free if profile.repeats]
    doubtful = len(free) > 1 or (intent is None and not labels)
    if text is None:
        free = [profile for profile in free if profile.column not in answers or intent is None]
        texts = [one for one in free if one.is_prose and one.column not in answers]
        only_other = free if intent is not None and free and free[0].worded else []
        text = _only(texts) if len(free) > 1 else _only(only_other)
    if intent is None:
        # A column of row numbers is no column of labels, even when it is the only other one.
        intent = _only(labels or [one for one in free if one.worded and len(free) == 1])
    if text is None or intent is None or text == intent:
        raise _undecided(table, width, text, intent)
    if names and doubtful:
        warn(
            f"{table.grid.place}: took {quoted(names[text])} for the text and "
            f"{quoted(names[intent])} for the intent. Confirm or change that with "
            "--text-column and --intent-column."
        )
    return text, intent


def _profile(body: list[TableRow], column: int) -> _Profile:
    cells = [cell for record in body if (cell := record.text(column))]
    return _Profile(
        column,
        filled=len(cells),
        distinct=len(set(cells)),
        spaced=sum(" " in cell for cell in cells),
        worded=sum(any(map(str.isalpha, cell)) for cell in cells),
        length=sum(map(len, cells)) / max(1, len(cells)),
    )


def _only(profiles: list[_Profile]) -> int | None:
    return profiles[0].column if len(profiles) == 1 else None


def _order(left: _Profile, right: _Profile, *, has_gap: bool) -> tuple[int, int] | None:
    """The text and intent columns, if the evidence favours one order and none is against it.

    `has_gap` means that there is also an empty column, which may be where the intents belong. The
    text must then look like prose.
    """
    for text, intent in ((left, right), (right, left)):
        if not text.worded:
            continue
        more_varied = text.distinct > CLEAR_LEAD * intent.distinct
        more_spaced = text.spaced * intent.filled > CLEAR_LEAD * intent.spaced * text.filled
        less_spaced = intent.spaced * text.filled > CLEAR_LEAD * text.spaced * intent.filled
        if has_gap and not more_spaced:
            continue
        is_label = (
            intent.spaced <= intent.filled / 2 and intent.distinct <= CLEAR_LEAD * text.distinct
        )
        # Ids beside sentences that repeat look like utterances beside their intents.
        if more_varied and (not less_spaced or intent.length <= 2 * text.length):
            if intent.distinct < intent.filled or more_spaced:
                return text.column, intent.column
        elif (more_spaced or not intent.worded) and is_label:
            return text.column, intent.column
    return None


def _undecided(
    table: DataTable, width: int, text: int | None = None, intent: int | None = None
) -> UnrecognisedError:
    grid = table.grid
    if width < 2:
        return UnrecognisedError(
            f"{grid.place}: has one column, but a table needs one for the text and one for the "
            "intent. Separate them by commas, semicolons or tabs; if this is not a table, name "
            "its format with --format."
        )
    missing = [what for what, column in (("text", text), ("intent", intent)) if column is None]
    missing = missing or ["text", "intent"]
    return UnrecognisedError(
        f"{grid.place}: cannot tell which column holds the {' or the '.join(missing)}. "
        f"Give {' and '.join(f'--{what}-column' for what in missing)} a name or a number: "
        f"{table.numbered_columns()}. If each column is an intent, give --table-shape columns."
    )
