"""A table of any system's predictions."""

import math
import os
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from intentbench.core.errors import InputError, listing, quoted, suggest, warn, warn_at
from intentbench.core.rows import Answer, Row
from intentbench.data.formats.catalogue import TABLE_READERS, check_format, identify
from intentbench.data.formats.names import fold
from intentbench.data.formats.predicted_names import with_true_names
from intentbench.data.formats.reader import NO_OPTIONS
from intentbench.data.formats.source import open_source
from intentbench.data.formats.tables import headers
from intentbench.data.formats.tables.grid import Grid, Record
from intentbench.data.formats.tables.layout import Layout, column_names
from intentbench.data.formats.tables.utterances import label, layouts
from intentbench.data.formats.utterance import clean
from intentbench.registry.base import ReadOptions

_EXPECTED = "a table with the columns text, intent, predicted and confidence"
_RASA_RIGHT, _RASA_WRONG = "intent_successes.json", "intent_errors.json"
_SUMMARY_WORDS = ("total", "grandtotal", "sum", "average", "mean")


def read_predictions(path: Path, options: ReadOptions = NO_OPTIONS) -> list[Answer]:
    """The answers to score: each guess is spelled as the true intent that it stands for."""
    answers = [answer for file in _files(path) for answer in read_answers(file, options)]
    return with_true_names(answers, str(path))


def _files(path: Path) -> list[Path]:
    """The files to score. `rasa test` splits its right and wrong answers between two."""
    folder = path if os.path.isdir(path) else path.parent  # noqa: PTH112, never raises
    if folder != path and path.name not in (_RASA_RIGHT, _RASA_WRONG):
        return [path]
    found = [folder / name for name in (_RASA_RIGHT, _RASA_WRONG) if (folder / name).is_file()]
    if found == [folder / _RASA_WRONG]:
        raise InputError(
            f"{found[0]}: holds only the wrong answers, which would score 0. "
            "Run `rasa test nlu --successes` to keep the right ones too."
        )
    if path in found and len(found) > 1:
        warn(f"{path}: scored {_RASA_RIGHT} and {_RASA_WRONG} together, since each is half a test.")
    return found if found and (path == folder or path in found) else [path]


def read_answers(path: Path, options: ReadOptions = NO_OPTIONS) -> list[Answer]:
    """An answer for every row of the table, in order. An empty intent or guess is out of scope."""
    check_format(options.format)
    source = open_source(path, options.encoding)
    name = source and (options.format or identify(source))
    if source is None or name not in TABLE_READERS:
        raise InputError(f"{path}: is not a table. Give {_EXPECTED}.")
    return answers_in(TABLE_READERS[name](source), str(path), options)


def answers_in(grids: list[Grid], path: str, options: ReadOptions) -> list[Answer]:
    """Like `read_answers`, for tables that are already read."""
    grids = [grid for grid in grids if grid.records]
    tables = [grid for grid in grids if headers.PREDICTED.columns(column_names(grid, options))]
    if grids and not tables:
        raise _no_predicted_column(grids[0], options)
    for grid in tables:
        # Guessing from the content could mistake the predictions for the truth.
        if options.intent_column is None and not headers.INTENT.columns(
            column_names(grid, options)
        ):
            raise InputError(
                f'{grid.place}: has no "intent" column of true intents. '
                "Name it with --intent-column."
            )
    answers = [
        answer for layout in layouts(tables, options) for answer in _answers(layout, options)
    ]
    if not answers:
        raise InputError(f"{path}: holds no predictions. Give {_EXPECTED}.")
    warn_at(
        path,
        [answer.row.line for answer in answers if not 0 <= answer.confidence <= 1 + 1e-6],
        "the confidence is not between 0 and 1, as thresholds are. Write 0.85 or 85%.",
    )
    return answers


def _answers(layout: Layout, options: ReadOptions) -> Iterator[Answer]:
    file = layout.grid.file
    predicted, confidence = layout.column(headers.PREDICTED), layout.column(headers.CONFIDENCE)
    if predicted is None:
        raise InputError(
            f"{file}: its column of predictions cannot also hold the text or the true intent. "
            "Check --text-column and --intent-column."
        )
    if confidence is None and len(layout.names) > 3:
        warn(
            f'{layout.grid.place}: no column is named "confidence", so every confidence is 1.'
            f"{suggest('confidence', layout.names)}"
        )

    for last in layout.body[-1:]:
        unlabelled = not (
            last.text(layout.intent) or last.text(predicted) or last.is_null(predicted)
        )
        if unlabelled and fold(last.text(layout.text)) in _SUMMARY_WORDS:
            raise InputError(
                f"{file}:{last.line}: looks like a row of totals. Remove it or, if it is an "
                "utterance, write out_of_scope for its intent."
            )

    def intent(record: Record, column: int) -> str | None:
        name = clean(label(layout, record, column, None) or "", file, record.line)
        return None if not name or name in options.out_of_scope else name

    for record in layout.body:
        line = record.line_of(layout.text)
        text = clean(record.text(layout.text), file, line)
        row, guess = Row(text, intent(record, layout.intent), file, line), intent(record, predicted)
        if confidence is None:
            yield Answer(row, guess, 1.0)
        elif guess is None and not record.text(confidence):
            yield Answer(row, None, 0.0)  # a system that gives no answer gives no score either
        else:
            place = f"{file}:{record.line_of(confidence)}"
            yield Answer(row, guess, _number(record.text(confidence), place))


def _number(cell: str, place: str) -> float:
    """A confidence as spreadsheets save it: `0.85`, `0,85` or `85 %`."""
    plain = unicodedata.normalize("NFKC", cell).replace(",", ".").replace("−", "-")
    digits = plain.removesuffix("%").strip()
    try:
        number = float(f"{digits}e-2" if plain.endswith("%") else digits)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(
            f"{place}: the confidence {quoted(cell)} is not a finite number. "
            "Write one such as 0.85, 0,85 or 85%."
        )
    return number


def _no_predicted_column(grid: Grid, options: ReadOptions) -> InputError:
    names = column_names(grid, options)
    found = f"its columns are {listing(map(quoted, names))}" if names else "it has no known header"
    return InputError(f'{grid.place}: has no "predicted" column; {found}. Give {_EXPECTED}.')
