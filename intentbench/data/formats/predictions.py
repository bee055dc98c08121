"""Reads a table of any system's predictions, and matches their names to the true intents."""

import math
import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from intentbench.core.errors import InputError, listing, quoted, suggest, warn, warn_at
from intentbench.core.rows import Answer, Row
from intentbench.data.formats.catalogue import TABLE_READERS, check_format, identify
from intentbench.data.formats.source import open_source
from intentbench.data.formats.tables import headers
from intentbench.data.formats.tables.grid import Grid, TableRow
from intentbench.data.formats.tables.labelled import label, layouts
from intentbench.data.formats.tables.layout import LabelledTable, split_at_header
from intentbench.data.formats.utterances import LUIS_NONE, clean, fold, plain_number
from intentbench.registry.base import NO_OPTIONS, ReadOptions

_EXPECTED = "a table with the columns text, intent, predicted and confidence"
_RASA_RIGHT, _RASA_WRONG = "intent_successes.json", "intent_errors.json"
_SUMMARY_WORDS = ("total", "grandtotal", "sum", "average", "mean")
# What LUIS, CLU and nlp.js, Dialogflow, and Lex and Alexa answer when no intent fits.
_FALLBACKS = (LUIS_NONE, "Default Fallback Intent", "FallbackIntent", "AMAZON.FallbackIntent")
# A leading "#" is how Watson writes an intent. Elsewhere it counts, as in "C#".
_SEPARATORS = re.compile(r"^#|(?<=.)[\s_./:-]")
_BETWEEN_DIGITS = re.compile(r"(?<=\d)[\s_./:-]++(?=\d)")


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
    every = [split_at_header(grid, options) for grid in grids if grid.rows]
    tables = [table for table in every if headers.PREDICTED.columns(table.names)]
    if every and not tables:
        names = listing(map(quoted, every[0].names))
        found = f"its columns are {names}" if names else "it has no known header"
        raise InputError(
            f'{every[0].grid.place}: has no "predicted" column; {found}. Give {_EXPECTED}.'
        )
    for table in tables:
        # Guessing from the content could mistake the predictions for the truth.
        if options.intent_column is None and not headers.INTENT.columns(table.names):
            raise InputError(
                f'{table.grid.place}: has no "intent" column of true intents. '
                "Name it with --intent-column."
            )
    labelled = layouts([table.grid for table in tables], options)
    answers = [answer for layout in labelled for answer in _answers(layout, options)]
    if not answers:
        raise InputError(f"{path}: holds no predictions. Give {_EXPECTED}.")
    warn_at(
        path,
        [answer.row.line for answer in answers if not 0 <= answer.confidence <= 1 + 1e-6],
        "the confidence is not between 0 and 1, as thresholds are. Write 0.85 or 85%.",
    )
    return answers


def _answers(layout: LabelledTable, options: ReadOptions) -> Iterator[Answer]:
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

    def intent(record: TableRow, column: int) -> str | None:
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


def with_true_names(answers: Sequence[Answer], file: str) -> list[Answer]:
    """The answers, with each guess spelled as its intent is. Every change is reported."""
    intents = {answer.row.intent for answer in answers if answer.row.intent is not None}
    guesses = Counter(answer.predicted for answer in answers if answer.predicted is not None)
    known = intents.union(_FALLBACKS)
    respelled = _respellings([name for name in guesses if name not in known], known)
    if respelled:
        pairs = listing(f"{quoted(guess)} as {quoted(name)}" for guess, name in respelled.items())
        warn(f"{file}: read the prediction {pairs}, since they differ only in spelling.")
    if fallbacks := {*intents, *guesses, *respelled.values()}.intersection(_FALLBACKS):
        warn(
            f"{file}: read {listing(map(quoted, sorted(fallbacks)))} as out of scope, since that "
            "is what bots answer when no intent fits. If it is an ordinary intent, rename it."
        )
    _warn_of_lookalikes(intents, file)
    unknown = guesses.keys() - known - respelled.keys()
    _warn_of_unknown({name: guesses[name] for name in sorted(unknown)}, file)

    def meant(name: str | None) -> str | None:
        name = name and respelled.get(name, name)
        return None if name in _FALLBACKS else name

    return [
        Answer(
            replace(each.row, intent=meant(each.row.intent)), meant(each.predicted), each.confidence
        )
        for each in answers
    ]


def _respellings(guesses: list[str], intents: Collection[str]) -> dict[str, str]:
    """Map each guess to the one intent that it spells differently, trying strict rules first."""
    found: dict[str, str] = {}
    rules: tuple[Callable[[str], str], ...] = (str.casefold, plain_number, _words)
    for rule in rules:
        spelled = defaultdict(list)
        for intent in intents:
            spelled[rule(intent)].append(intent)
        for guess in guesses:
            if len(matches := spelled[rule(guess)]) == 1:
                found.setdefault(guess, matches[0])
    return found


def _words(name: str) -> str:
    """A name without its case and separators, except between digits: `1.1` is not `11`."""
    return _SEPARATORS.sub("", _BETWEEN_DIGITS.sub("\0", name.casefold()))


def _warn_of_lookalikes(intents: Collection[str], file: str) -> None:
    spellings = defaultdict(list)
    for intent in sorted(intents):
        spellings[_words(plain_number(intent))].append(quoted(intent))
    if alike := [" and ".join(names) for names in spellings.values() if len(names) > 1]:
        warn(
            f"{file}: the true intents {listing(alike)} differ only in spelling, and are scored "
            "apart. If they are one, spell them alike."
        )


def _warn_of_unknown(counts: dict[str, int], file: str) -> None:
    if counts:
        names = sorted(counts, key=lambda name: -counts[name])
        warn(
            f"{file}: these predictions are no row's true intent, so they count as wrong: "
            f"{listing(f'{quoted(name)} ({counts[name]:,})' for name in names)}."
            " Check their spelling. If one means that no intent fits, name it with --out-of-scope."
        )
