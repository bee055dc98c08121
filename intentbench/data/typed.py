"""Splits a typed transcript, whose lines say who speaks, into its turns."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain, islice, pairwise

from intentbench.core.errors import warn_at
from intentbench.data.dates import Logged
from intentbench.data.formats.tables.files import LINES_SAMPLED
from intentbench.data.formats.tables.grid import Grid, TableRow
from intentbench.data.formats.tables.headers import DataTable
from intentbench.data.speakers import names_a_speaker

# A turn starts with a short name. Times and punctuation around the name are set aside.
_START = r"""
    (?P<before>(?:
        (?<=\d)(?:\s?[ap]\.?m\b|[TZ+]) | [^\w+] | \d
        | [a-z]{3,9}(?=\s(?:\d\d?,\s)?20\d\d,?\s\d)  # a month
    )*+)
    (?P<name>[\w+][^:\uff1a\t]{0,30}?) [\]>*]*
    (?:\s+[(\[]? (?P<after>
        (?:\d+[-/.]\d+[-/.]\d+[,\sT]+)? \d?\d:\d\d[\d:.]* (?:\s?[ap]m)?
    ) [)\]]?)?
"""
# What ends the name. A transcript keeps to one of these, so the others may occur in its messages.
_ENDS = (r"(?::(?![/()]|(?<=\d:)\d)|\uff1a|\t)\**", r"[\]>]", r"\s[-|\u2013\u2014]\s", r"\s*$")
*_LAYOUTS, _OWN_LINE = (
    re.compile(rf"{_START}{end}\s*(?P<said>.*)", re.VERBOSE | re.IGNORECASE) for end in _ENDS
)
_DATED = re.compile(r"\d{4}|\d[-/.]\d+[-/.]\d")
_NAME_WITHIN = re.compile(r"\s(\w+): ")

Layout = re.Pattern[str]


def typed_layout(texts: Iterable[str]) -> Layout | None:
    """How the lines name their speakers, or `None` if they are plain messages."""
    lines = filter(str.strip, chain.from_iterable(text.split("\n") for text in texts))
    top = list(islice(lines, LINES_SAMPLED))
    counts = {layout: _count_turns(layout, top) for layout in (*_LAYOUTS, _OWN_LINE)}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else None


def _count_turns(layout: Layout, lines: Sequence[str]) -> int:
    """None count unless some names are as plain as "Bot", or a few names start most lines."""
    turns = [_turn(layout, line) for line in lines]
    names = [turn["name"] for turn in turns if turn]
    are_few = 1 < len(set(names)) <= len(names) / 2
    enough = max(2, len(lines) / 5)
    if layout is _OWN_LINE:
        # "agent" is a common message too, but a speaker's name is followed by what they said.
        are_spaced = turns[:1] != [None] and not any(map(all, pairwise(turns)))
        return len(names) if are_few and are_spaced and len(names) >= enough else 0
    are_known = sum(map(names_a_speaker, names)) >= enough
    # A name with nothing after it accounts for the next line too.
    covered = sum(1 if turn["said"] else 2 for turn in turns if turn)
    return len(names) if are_known or (are_few and covered > len(lines) / 2) else 0


def _turn(layout: Layout, line: str) -> re.Match[str] | None:
    turn = layout.match(line)
    if turn and layout is _OWN_LINE:
        is_timed = turn["after"] or ":" in turn["before"]
        is_a_name = names_a_speaker(turn["name"]) and turn["name"].count(" ") <= 1
        return turn if is_timed or is_a_name else None
    return turn


def typed_table(file: str, texts: Iterable[Logged], layout: Layout) -> DataTable:
    """The time, speaker and text of each turn, which goes on until a line names a speaker."""
    turns: list[tuple[Logged, str, list[str]]] = []
    above = []
    for each in texts:
        for line in each.text.split("\n"):
            if turn := _turn(layout, line):
                time = (turn["after"] or turn["before"]).strip("[]()<>*|- \t")
                at = each._replace(time=time) if _DATED.search(time) else each
                turns.append((at, turn["name"], [turn["said"]]))
            elif turns:
                turns[-1][2].append(line)
            else:
                above.append(each.line)
    warn_at(file, above, "left out a line above the first turn.")
    rows = [TableRow(at.line, (at.time, speaker, "\n".join(said))) for at, speaker, said in turns]
    return DataTable(Grid(file, rows, ["time", "speaker", "text"]), None)


def holds_more_turns(text: str) -> bool:
    """Whether another speaker is named in the middle of a turn, as in "hi Bot: Hello"."""
    return any(map(names_a_speaker, _NAME_WITHIN.findall(text)))
