"""The sheet, as people and spreadsheets hand it back."""

import csv
import io
import random
import warnings

import pytest

from intentbench.core.errors import DataWarning, InputError
from intentbench.data.formats.reader import read_rows
from intentbench.jobs.traffic.sampling import AnsweredLog, draw
from intentbench.jobs.traffic.sheet import is_untouched_sheet, read_sheet, sheet_csv

AWKWARD = [
    "=1+1",
    "007",
    "7",
    "1/2",
    "où est-il ?",
    "two\nlines",
    'a "b", c; d',
    "question",
    "+44 1",
]
TEXTS = [*AWKWARD, *(f"message number {number}" for number in range(31))]
INTENTS = ["cancel_order", "greet"]


def answered(texts, guess="greet"):
    return AnsweredLog.of(texts, {text: (guess, len(text) / 100) for text in texts})


LOG = answered(TEXTS)
ROWS = draw(LOG, 40, 5).tolist()
LABELS = {row: [*INTENTS, None][row % 3] for row in ROWS}


@pytest.fixture(autouse=True)
def _a_good_sheet_reads_in_silence():
    with warnings.catch_warnings(action="error", category=DataWarning):
        yield


@pytest.fixture
def rows():
    text = sheet_csv(LOG, ROWS, 5, labels=LABELS).removeprefix("\ufeff")
    return list(csv.DictReader(io.StringIO(text)))


@pytest.fixture
def save(tmp_path):
    def save(rows, columns=None, separator=","):
        with (tmp_path / "sheet.csv").open("w", encoding="utf-8-sig", newline="") as file:
            names = columns or list(rows[0])
            writer = csv.DictWriter(file, names, extrasaction="ignore", delimiter=separator)
            writer.writeheader()
            writer.writerows(rows)
        return tmp_path / "sheet.csv"

    return save


def read(path, log=LOG):
    return read_sheet(path, log, INTENTS)


def row_of(rows, text):
    return next(row for row in rows if row["text"] == text)


def test_a_new_sheet_has_blank_intents_and_no_formula():
    text = sheet_csv(LOG, ROWS, 5)
    assert text.startswith("\ufeffid,text,intent,suggested")
    rows = list(csv.DictReader(io.StringIO(text)))
    assert {(row["intent"], row["suggested"]) for row in rows} == {("", "greet")}
    assert any(row["text"].endswith("=1+1") for row in rows)
    assert not any(row["text"].startswith(("=", "+")) for row in rows)


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("columns", [None, ["intent", "text"], ["id", "intent"]])
def test_order_separator_and_dropped_columns_change_no_label(rows, save, columns, separator):
    random.Random(0).shuffle(rows)
    assert read(save(rows, columns, separator)).labels == LABELS


def test_the_ids_restore_the_order_and_the_deleted_rows(rows, save):
    assert read(save(rows[:5:-1])).rows == ROWS


def test_rows_that_cannot_be_restored_are_reported(rows, save):
    other_bot = AnsweredLog.of(TEXTS, {text: ("greet", -len(text) / 100 % 1) for text in TEXTS})
    ten = [row | {"id": row["id"].replace("s1-40-", "s1-10-")} for row in rows[:8]]
    with pytest.warns(DataWarning, match="has 8 of the 10 rows"):
        read(save(ten), other_bot)


def test_a_workbook_that_rewrote_the_texts_is_read_by_its_ids(rows, tmp_path):
    import datetime

    import openpyxl

    rewritten = {"007": 7, "1/2": datetime.date(2024, 1, 2), "où est-il ?": "oÃ¹ est-il ?"}
    book = openpyxl.Workbook()
    book.active.append(["Labels for March"])
    book.active.append([name.title() for name in rows[0]])
    for row in rows:
        book.active.append(list((row | {"text": rewritten.get(row["text"], row["text"])}).values()))
    book.create_sheet("intents").append(INTENTS)
    book.save(tmp_path / "sheet.xlsx")
    assert read(tmp_path / "sheet.xlsx").labels == LABELS


def test_without_ids_a_garbled_text_is_still_known_and_a_lost_one_is_reported(rows, save):
    row_of(rows, "où est-il ?")["text"] = "OÃ¹ est-il ?"
    assert read(save(rows, ["text", "intent"])).labels == LABELS
    row_of(rows, "1/2")["text"] = "02-Jan"
    with pytest.warns(DataWarning, match="text is not in the log"):
        assert len(read(save(rows, ["text", "intent"])).labels) == 39


@pytest.mark.parametrize(
    ("typed", "meant"), [("Cancel Order ", "cancel_order"), ("Out of scope", None), ("OOS", None)]
)
def test_labels_as_people_type_them(rows, save, typed, meant):
    rows[0]["intent"] = typed
    assert read(save(rows)).labels[ROWS[0]] == meant


def test_a_misspelt_intent_is_named_by_its_cell(rows, save):
    rows[-1]["intent"] = "cancle_order"
    with pytest.raises(
        InputError, match=r'cell C41 has "cancle_order".*Did you mean "cancel_order"'
    ):
        read(save(rows))


def test_two_labels_for_one_message_are_refused(rows, save):
    copies = [rows[0] | {"intent": intent} for intent in INTENTS]
    with pytest.raises(InputError, match="an earlier copy"):
        read(save([*rows[1:], *copies]))


def test_columns_sorted_apart_are_refused(rows, save):
    texts = sorted(row["text"] for row in rows)
    with pytest.raises(InputError, match="sorted without the others"):
        read(save([row | {"text": text} for row, text in zip(rows, texts, strict=True)]))


def test_a_row_added_by_hand_is_left_out(rows, save):
    with pytest.warns(DataWarning, match="added by hand"):
        assert read(save([*rows, {"text": "my own", "intent": "greet"}])).labels == LABELS


def test_a_sheet_serves_another_bot_but_not_another_log(rows, save):
    assert read(save(rows), answered(TEXTS[::-1], "cancel_order")).labels == LABELS
    with pytest.warns(DataWarning, match="drawn before the log changed"):
        assert read(save(rows), answered([*TEXTS, "~ one more"])).labels == LABELS
    with pytest.raises(InputError, match="drawn from another log"):
        read(save(rows), answered(TEXTS[:20]))
    with pytest.raises(InputError, match="for another log"):
        read(save(rows, ["text", "intent"]), answered(TEXTS[:20]))


@pytest.mark.parametrize("column", ["text", "intent", "suggested", "repeats", "notes"])
def test_any_cell_that_someone_fills_in_counts_as_work(column):
    written = sheet_csv(LOG, ROWS, 0)
    rows = list(csv.DictReader(io.StringIO(written.removeprefix("\ufeff"))))
    rows[-1][column] = "mine"
    writer = csv.DictWriter(edited := io.StringIO(), list(rows[-1]))
    writer.writeheader()
    writer.writerows(rows)

    assert is_untouched_sheet(written.encode())
    assert not is_untouched_sheet(edited.getvalue().encode())


def test_sheets_that_give_no_estimate(rows, save, tmp_path):
    with pytest.raises(InputError, match="has no labels yet"):
        read(save([row | {"intent": ""} for row in rows]))
    with pytest.raises(InputError, match='columns "text" and "intent"'):
        read(save(rows, ["id", "text", "suggested"]))
    path = tmp_path / "training.csv"
    path.write_text(sheet_csv(LOG, ROWS, 0, for_training=True, labels=LABELS), encoding="utf-8")
    with pytest.raises(InputError, match="chosen for training"):
        read(path)


@pytest.mark.parametrize("done", [40, 20, 3])
@pytest.mark.parametrize("in_a_folder", [False, True])
def test_a_sheet_is_ordinary_data_with_its_labelled_rows_alone(rows, save, done, in_a_folder):
    path = save([*rows[:done], *(row | {"intent": ""} for row in rows[done:])])
    with warnings.catch_warnings(action="ignore"):
        found = read_rows(path.parent if in_a_folder else path)
    expected = [(LOG.texts[row], LABELS[row]) for row in ROWS[:done]]
    assert [(row.text, row.intent) for row in found] == expected
