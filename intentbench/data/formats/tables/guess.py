"""Tell a column of utterances from a column of intents by what they hold."""

from dataclasses import dataclass

from intentbench.core.errors import UnrecognisedError, listing, quoted, warn
from intentbench.data.formats.tables import headers
from intentbench.data.formats.tables.grid import Grid, Record

# How many times more varied, or more often spaced, one column must be to count as the text.
CLEAR_LEAD = 1.25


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


def guess_columns(
    grid: Grid,
    names: list[str],
    body: list[Record],
    width: int,
    text: int | None,
    intent: int | None,
) -> tuple[int, int]:
    """The text and intent columns, of which one may be known already."""
    profiles = [_profile(body, column) for column in range(width) if column not in (text, intent)]
    free = [profile for profile in profiles if profile.filled]
    answers = headers.ANSWER.columns(names)
    if text is None and intent is None:
        # A header such as "keywords, response" names its columns, and neither is ours.
        if names and not any(profile.repeats for profile in free if profile.column not in answers):
            raise _undecided(grid, names, body, width, None, None)
        if len(free) == 2 and not names:
            if found := _order(*free, has_gap=width > 2):
                return found
            raise _undecided(grid, names, body, width, None, None)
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
        raise _undecided(grid, names, body, width, text, intent)
    if names and doubtful:
        warn(
            f"{grid.place}: took {quoted(names[text])} for the text and {quoted(names[intent])} "
            "for the intent. Confirm or change that with --text-column and --intent-column."
        )
    return text, intent


def _profile(body: list[Record], column: int) -> _Profile:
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
    grid: Grid,
    names: list[str],
    body: list[Record],
    width: int,
    text: int | None,
    intent: int | None,
) -> UnrecognisedError:
    if width < 2:
        return UnrecognisedError(
            f"{grid.place}: has one column, but a table needs one for the text and one for the "
            "intent. Separate them by commas, semicolons or tabs; if this is not a table, name "
            "its format with --format."
        )
    missing = [what for what, column in (("text", text), ("intent", intent)) if column is None]
    missing = missing or ["text", "intent"]
    shown = names or [body[0].text(column) for column in range(width)]
    return UnrecognisedError(
        f"{grid.place}: cannot tell which column holds the {' or the '.join(missing)}. "
        f"Give {' and '.join(f'--{what}-column' for what in missing)} a name or a number: "
        f"{listing(f'{number} is {quoted(name)}' for number, name in enumerate(shown, start=1))}. "
        "If each column is an intent, give --table-shape columns."
    )
