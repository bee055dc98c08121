"""Tell a column of utterances from a column of intents by what they hold."""

from dataclasses import dataclass

from intentbench.data.formats.problems import UnrecognisedError, listing, quoted, warn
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
    if text is None and intent is None and len(free) == 2:
        return _order(grid, *free)
    labels = [profile for profile in free if profile.repeats]
    doubtful = len(free) > 1 or (intent is None and not labels)
    if text is None:
        texts = [profile for profile in free if profile.is_prose]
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
    )


def _only(profiles: list[_Profile]) -> int | None:
    return profiles[0].column if len(profiles) == 1 else None


def _order(grid: Grid, left: _Profile, right: _Profile) -> tuple[int, int]:
    for measure in ("distinct", "spaced", "worded"):
        for text, intent in ((left, right), (right, left)):
            if text.worded and getattr(text, measure) > CLEAR_LEAD * getattr(intent, measure):
                return text.column, intent.column
    warn(
        f"{grid.place}: its columns look alike, so column {left.column + 1} was taken for the "
        "text. Confirm or change that with --text-column and --intent-column."
    )
    return left.column, right.column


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
        f"{listing(f'{number} is {quoted(name)}' for number, name in enumerate(shown, start=1))}."
    )
