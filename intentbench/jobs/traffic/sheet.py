"""The sheet that people label: how it is written, and how it is read when it comes back."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from intentbench.core.errors import (
    NAMES_SHOWN,
    InputError,
    MalformedError,
    quoted,
    suggest,
    warn,
    warn_at,
)
from intentbench.core.rows import Row, normalise
from intentbench.data.formats.source import open_source
from intentbench.data.formats.tables import headers
from intentbench.data.formats.tables.grid import spreadsheet_safe, unescaped
from intentbench.data.formats.utterances import OUT_OF_SCOPE, clean, fold, spells_out_of_scope
from intentbench.data.logs import read_tables
from intentbench.jobs.traffic.sampling import AnsweredLog, draw
from intentbench.support.digest import digest

# The id comes first, so that a program which ignores the byte-order mark still finds "text".
COLUMNS = ("id", "text", "intent", "suggested", "repeats")
# Without ids, a spreadsheet may have changed this share of the texts beyond recognition.
MOST_LOST_TEXTS = 0.03

# The kind of sheet, the format's version, the number of rows, the seed, the log and the text.
# Newer sheets add the suggestion, so that a labeller's correction of it is noticed.
_ID = re.compile(
    r"(?P<kind>[st])1-(?P<size>\d{1,9})-(?P<seed>\d{1,40})-(?P<log>[0-9a-f]{8})-"
    r"(?P<text>[0-9a-f]{12})(?:-(?P<guess>[0-9a-f]{4}))?"
)
_DRAW_AGAIN = "Draw a sheet for this log with --sample."


class OtherLogError(InputError):
    """A sheet is a random sample, but of messages that this log does not have.

    `drawn` is how many rows it had.
    """

    drawn = 0


@dataclass(frozen=True)
class Sheet:
    """A labelled sheet. `rows` and `labels` refer to texts by their index in the log."""

    file: str
    rows: Sequence[int]
    # None is the label for out of scope. A row that was left blank has no entry.
    labels: Mapping[int, str | None]
    # How many rows were drawn, if the ids still say.
    drawn: int | None = None
    seed: int = 0
    # Whether `rows` are known to be in the order of the draw.
    is_as_drawn: bool = False


class _Row(NamedTuple):
    line: int
    label_cell: str
    id: re.Match[str] | None
    text: str
    label: str


def sheet_csv(
    log: AnsweredLog,
    rows: Sequence[int],
    seed: int,
    *,
    for_training: bool = False,
    labels: Mapping[int, str | None] | None = None,
) -> str:
    """The sheet's text, with any `labels` that are known already filled in."""
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(COLUMNS)
    origin = f"{'t' if for_training else 's'}1-{len(rows)}-{seed}-{log.digest[:8]}"
    for row in rows:
        label = (labels[row] or OUT_OF_SCOPE) if labels and row in labels else ""
        cells = log.texts[row], label, log.guesses[row] or OUT_OF_SCOPE
        identity = f"{origin}-{_text_id(log.texts[row])}-{_seal(cells[2])}"
        writer.writerow([identity, *map(spreadsheet_safe, cells), log.counts[row]])
    # Excel reads a CSV file as UTF-8 only if it begins with this mark.
    return out.getvalue() if out.getvalue().isascii() else f"\ufeff{out.getvalue()}"


def is_sheet(content: bytes) -> bool:
    """Whether a file has a sheet's ids, in whatever encoding it was saved."""
    return bool(_ID.search(content.replace(b"\0", b"").decode(errors="replace").lower()))


def is_untouched_sheet(content: bytes) -> bool:
    """Whether a file is a sheet in which nobody has filled in, changed or added a cell."""
    try:
        text = content.decode("utf-8-sig")
        header, *rows = filter(None, csv.reader(io.StringIO(text, newline="")))
    except (ValueError, csv.Error):
        return False
    return tuple(header) == COLUMNS and all(_is_untouched(row, len(rows)) for row in rows)


def _is_untouched(row: Sequence[str], size: int) -> bool:
    if len(row) != len(COLUMNS) or not (found := _ID.fullmatch(row[0])):
        return False
    _, text, label, suggested, repeats = map(unescaped, row)
    is_as_written = found["text"] == _text_id(text) and found["guess"] in (None, _seal(suggested))
    return is_as_written and int(found["size"]) == size and repeats.isdecimal() and not label


def read_sheet(
    path: Path,
    log: AnsweredLog,
    intents: Collection[str],
    *,
    out_of_scope: Collection[str] = (),
) -> Sheet:
    """Read a labelled sheet. Raises `InputError` unless it is a random sample of `log`."""
    file, rows = str(path), _read_rows(path)
    ids = [row.id for row in rows if row.id]
    if any(each["kind"] == "t" for each in ids):
        raise chosen_for_training(file)
    is_older = any(each["log"] != log.digest[:8] for each in ids)
    present = set(map(_text_id, log.texts)) if is_older else None
    if present and sum(each["text"] not in present for each in ids) > MOST_LOST_TEXTS * len(ids):
        error = OtherLogError(
            f"{file}: was drawn from another log, so it may not represent these messages. Give a "
            "log that has its messages, or draw a new sheet."
        )
        error.drawn = max(int(each["size"]) for each in ids)
        raise error
    drawn = max((int(each["size"]) for each in ids), default=None)
    if drawn and len({each["text"] for each in ids}) >= drawn:
        added = [row.line for row in rows if not row.id]
        warn_at(file, added, "left out a row that was added by hand, and so not drawn at random.")
        rows = [row for row in rows if row.id]
    matched = _matched(file, rows, log)
    labels = _labels(file, matched, intents, out_of_scope)
    listed = list(dict.fromkeys(number for _, number in matched))
    seed = int(ids[0]["seed"]) if ids else 0
    # For the same bot the draw can be repeated, which restores its order and any deleted rows.
    as_drawn = draw(log, drawn, seed).tolist() if drawn and not is_older else []
    if set(listed) <= set(as_drawn):
        listed = as_drawn
    if drawn and len(listed) < drawn:
        warn(
            f"{file}: has {len(listed)} of the {drawn} rows that were drawn. The figures hold "
            "only if the others were not deleted for what they say."
        )
    if is_older:
        warn(
            f"{file}: was drawn before the log changed. The figures hold if the newer messages are "
            "like the older ones. To be sure, add a sheet of the log as it is now."
        )
    return Sheet(file, listed, labels, drawn, seed, listed == as_drawn)


def read_labels(
    path: Path, texts: Iterable[str], intents: Collection[str], out_of_scope: Collection[str]
) -> list[Row]:
    """The labelled rows of any sheet. A log's `texts` restore those that a spreadsheet rewrote."""
    file, rows = str(path), _read_rows(path)
    texts = {*texts, *(unescaped(row.text) for row in rows if row.text)} or {""}
    log = AnsweredLog.of(list(texts), dict.fromkeys(texts, (None, 0.0)))
    matched = _matched(file, rows, log)
    lines = {number: row.line for row, number in reversed(matched)}
    labels = _labels(file, matched, intents, out_of_scope)
    return [Row(log.texts[at], label, file, lines[at]) for at, label in labels.items()]


def chosen_for_training(file: str) -> InputError:
    return InputError(
        f"{file}: its messages were chosen for training, so an estimate from them would be "
        "biased. Train on it, and measure with a sheet from --sample alone."
    )


def _text_id(text: str) -> str:
    return digest(text)[:12]


def _seal(suggested: str) -> str:
    return digest(suggested)[:4]


def _read_rows(path: Path) -> list[_Row]:
    source = open_source(path, None)
    try:
        tables = read_tables(source, "intent") if source else []
    except MalformedError as error:
        raise InputError(
            f'{path}: is not UTF-8 text. Save it as "CSV UTF-8" or as xlsx.'
        ) from error
    sheets = [
        table
        for table in tables
        if headers.INTENT.columns(table.names)
        and (headers.TEXT.columns(table.names) or "id" in map(fold, table.names))
    ]
    if not sheets:
        raise InputError(
            f'{path}: has no header with the columns "text" and "intent". Give the sheet that '
            "--sample wrote, saved as CSV or xlsx with its first row."
        )
    return [row for table in sheets for row in _table_rows(table)]


def _table_rows(table: headers.DataTable) -> Iterator[_Row]:
    from openpyxl.utils import get_column_letter

    table.check_widths()
    file = table.grid.file
    intent, *rivals = headers.INTENT.columns(table.names)
    if rivals:
        raise InputError(f"{table.grid.place}: has several columns of intents. Keep one.")
    text = next(iter(headers.TEXT.columns(table.names)), None)
    identity = next((at for at, name in enumerate(table.names) if fold(name) == "id"), None)
    line_breaks = 0  # one inside a cell starts a line of the file, but no row of the sheet
    for record in table.body:
        row = _Row(
            record.line,
            f"{get_column_letter(intent + 1)}{record.line - line_breaks}",
            _ID.fullmatch(record.text(identity).lower()),
            clean(record.text(text), file, record.line),
            clean(record.text(intent), file, record.line),
        )
        if row.id or row.text or row.label:
            yield row
        if table.grid.separator:
            line_breaks += sum((cell or "").count("\n") for cell in record.cells)


def _matched(file: str, rows: Sequence[_Row], log: AnsweredLog) -> list[tuple[_Row, int]]:
    """Each row with its text's number. The id decides, since spreadsheets rewrite texts."""
    by_id = {_text_id(text): number for number, text in enumerate(log.texts)}
    numbers = [by_id.get(row.id["text"]) if row.id else None for row in rows]
    _check_alignment(file, rows, numbers, log)
    numbers = [
        log.number.get(row.text) if number is None else number
        for row, number in zip(rows, numbers, strict=True)
    ]
    if None in numbers:
        lookalikes = _by_outline(log, unless=set(numbers))
        numbers = [
            lookalikes.get(_outline(unescaped(row.text))) if number is None else number
            for row, number in zip(rows, numbers, strict=True)
        ]
    lost = [row for row, number in zip(rows, numbers, strict=True) if number is None]
    if len(lost) > MOST_LOST_TEXTS * len(rows):
        raise InputError(
            f"{file}:{lost[0].line}: {quoted(lost[0].text)} is not in the log, as is true of "
            f"{len(lost)} of the {len(rows)} rows. If a spreadsheet changed the texts, restore "
            f'the "id" column. Otherwise the sheet is for another log. {_DRAW_AGAIN}'
        )
    warn_at(file, [row.line for row in lost], "left out a row whose text is not in the log.")
    return [(row, number) for row, number in zip(rows, numbers, strict=True) if number is not None]


def _check_alignment(
    file: str, rows: Sequence[_Row], numbers: Sequence[int | None], log: AnsweredLog
) -> None:
    """Sorting some columns without the others puts texts beside each other's ids."""
    pairs = zip(rows, numbers, strict=True)
    moved = {number: row for row, number in pairs if number is not None}
    moved = {number: row for number, row in moved.items() if row.text != log.texts[number]}
    for row in moved.values():
        if log.number.get(row.text) in moved:
            raise InputError(
                f"{file}:{row.line}: this text belongs to another row's id, so some columns were "
                'sorted without the others. If each intent is beside its text, delete the "id" '
                "column. Otherwise undo the sorting."
            )


def _outline(text: str) -> str:
    """A text reduced to what survives a change of case, spacing, punctuation or encoding."""
    return normalise(re.sub(r"[^\0-\x7f]", "", text)).replace(" ", "")


def _by_outline(log: AnsweredLog, unless: Collection[int | None]) -> dict[str, int]:
    alike = defaultdict(list)
    for number, text in enumerate(log.texts):
        if number not in unless:
            alike[_outline(text)].append(number)
    return {outline: found[0] for outline, found in alike.items() if outline and len(found) == 1}


def _labels(
    file: str,
    matched: Iterable[tuple[_Row, int]],
    intents: Collection[str],
    out_of_scope: Collection[str],
) -> dict[int, str | None]:
    labels: dict[int, str | None] = {}
    problems = []
    for row, number in matched:
        if not row.label:
            continue
        cell = f"{file}:{row.line}: cell {row.label_cell}"
        meant = _meanings(row.label, intents, out_of_scope)
        if len(meant) != 1:
            hint = suggest(row.label, [*intents, OUT_OF_SCOPE])
            problems.append(f"{cell} has {quoted(row.label)}, which is no intent of the bot.{hint}")
        elif labels.setdefault(number, meant[0]) != meant[0]:
            first = quoted(labels[number] or OUT_OF_SCOPE)
            problems.append(f"{cell} has {quoted(row.label)}, but an earlier copy has {first}.")
    if problems:
        more = [f"… and {len(problems) - NAMES_SHOWN} more."] if problems[NAMES_SHOWN:] else []
        advice = f"Give each message one of the bot's intents, or {OUT_OF_SCOPE} if none fits."
        raise InputError("\n".join([*problems[:NAMES_SHOWN], *more, advice]))
    if not labels:
        raise InputError(
            f'{file}: has no labels yet. Fill in its "intent" column, with {OUT_OF_SCOPE} for a '
            "message that the bot has no intent for."
        )
    return labels


def _meanings(
    label: str, intents: Collection[str], out_of_scope: Collection[str]
) -> list[str | None]:
    """The intents that a label may mean, if case and spacing are ignored."""
    label = label if label in intents else unescaped(label)
    if label in intents:
        return [label]
    if label in out_of_scope or spells_out_of_scope(label):
        return [None]
    return [intent for intent in intents if _spelling(intent) == _spelling(label)]


def _spelling(name: str) -> list[str]:
    return re.sub(r"[_-]", " ", name).casefold().split()
