"""Tables that do not have one row for each utterance, or that would lose some."""

import json

import pytest

from intentbench.core.errors import DataWarning, InputError
from intentbench.data.formats.reader import read_rows
from tests.data.formats.test_tables import table

BOT = {
    "track": ["where is my parcel", "track it, please", "has it shipped"],
    "refund": ["i want a refund", "give me my money", "it's broken"],
}
ROWS = [(text, intent) for intent, texts in BOT.items() for text in texts]
PACKINGS = {
    "|": " | ".join,
    ";": lambda texts: "; ".join(texts) + ";",
    "lines": lambda texts: "\n".join(f"- {text}" for text in texts),
    "list": repr,
}


@pytest.mark.parametrize("separator", PACKINGS)
@pytest.mark.parametrize("header", [("intent", "patterns", "response"), ("label", "text", "note")])
def test_packed_cells_are_read_aloud(write, write_xlsx, read, separator, header):
    rows = [header, *((intent, PACKINGS[separator](texts), "Ok") for intent, texts in BOT.items())]
    for path in (write("a.csv", table(rows)), write_xlsx(a=rows)):
        with pytest.warns(DataWarning, match="several utterances.*--split-cells"):
            assert read(path) == ROWS
        assert read(path, split_cells=separator) == ROWS
        assert len(read(path, split_cells="none")) == 2


def test_bare_commas_do_harm_only_outside_a_last_column_of_answers(write, read):
    content = "intent,text,response\ngreet,hi,Well, hello, you\n"
    assert read(write("a.csv", content)) == [("hi", "greet")]
    with pytest.raises(InputError, match=":3: has 4 cells"):
        read(write("a.csv", f"{content}greet,hi, you,Hello\n"))


def test_a_long_answer_is_not_taken_for_swallowed_rows(write, read):
    path = write("a.csv", 'intent,text,answer\nhello,hi,"Well\nhello, you, there"\n')
    assert read(path) == [("hi", "hello")]


def test_each_line_of_a_packed_cell_keeps_its_place(write):
    path = write("a.csv", 'intent,examples\na,"one\ntwo"\nb,"three\n\nfour"\n')
    with pytest.warns(DataWarning):
        assert [row.line for row in read_rows(path)] == [2, 3, 4, 6]


@pytest.mark.parametrize(
    "cells",
    [
        [("a", "hi|ho"), ("a", "he|hu"), ("b", "go|gone"), ("b", "bye|ciao")],
        [("a", "hi, ho, he"), ("b", "go, gone, bye")],
        [("a", "hi|ho;he"), ("b", "go|gone;bye")],
        [("a", "['hi', 'you']"), ("a", "['good', 'day']"), ("b", "['bye', 'now']")],
        [("a", "hi|ho"), ("b", "go|gone"), ("c", "x"), ("d", "y"), ("e", "z")],
    ],
)
def test_cells_that_may_be_packed_stop_the_read(write, read, cells):
    with pytest.raises(InputError, match=r"one utterance or several.*--split-cells"):
        read(write("a.csv", table([("intent", "text"), *cells])))


def test_messages_of_several_lines_stay_whole(write, read):
    rows = [(f"Dear team\nproblem {number}", "ab"[number % 2]) for number in range(12)]
    with pytest.warns(DataWarning, match="each was read as one utterance"):
        assert read(write("a.csv", table([("text", "intent"), *rows]))) == rows


@pytest.mark.parametrize(
    "content",
    [
        {"topics": [{"category": name, "sentences": texts} for name, texts in BOT.items()]},
        "\n".join(json.dumps({"label": name, "text": texts}) for name, texts in BOT.items()),
        {str(at): {"query": text, "label": intent} for at, (text, intent) in enumerate(ROWS)},
        [{"intent": {"name": intent}, "utterance": {"text": text}} for text, intent in ROWS],
        {"text": [text for text, _ in ROWS], "label": [intent for _, intent in ROWS]},
        {
            key: {str(at): row[column] for at, row in enumerate(ROWS)}
            for column, key in enumerate(["text", "label"])
        },
    ],
)
def test_no_list_in_json_is_dropped(write, read, content):
    assert read(write("a.json", content)) == ROWS


def test_lists_in_parquet(tmp_path, read):
    import pyarrow as pa
    import pyarrow.parquet as pq

    columns = {"utterances": list(BOT.values()), "labels": [[name] for name in BOT]}
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet") == ROWS


def test_a_list_of_words_stops_the_read_until_it_is_named(write, read):
    path = write("a.json", [{"text": text.split(), "intent": intent} for text, intent in ROWS])
    with pytest.raises(InputError, match="several utterances or the words of one"):
        read(path)
    assert read(path, split_cells="none") == ROWS


@pytest.mark.parametrize(
    "content",
    [
        '{"text": "hi", "labels": ["a"]}\n{"text": "both", "labels": ["a", "b"]}\n',
        "hi,['a']\nboth,\"['a', 'b']\"\n",
    ],
)
def test_a_row_with_several_labels_is_called_so(write, read, content):
    with pytest.warns(DataWarning, match=":2: left out a row with several labels"):
        assert read(write("a", content), text_column=1, intent_column=2) == [("hi", "a")]


@pytest.mark.parametrize("title", [[], [("Our intents", "")]])
def test_a_column_for_each_intent(write, write_xlsx, read, title):
    rows = [*title, list(BOT), *zip(*BOT.values(), strict=True), ("", "send it back")]
    for path in (write("a.csv", table(rows)), write_xlsx(a=rows)):
        with pytest.warns(DataWarning, match="--table-shape columns"):
            assert read(path) == [*ROWS, ("send it back", "refund")]
        assert read(path, table_shape="columns") == [*ROWS, ("send it back", "refund")]


@pytest.mark.parametrize(
    "header", [("intent", "example 1", "example 2", "Example3"), ("intent", "examples", "", "")]
)
def test_utterances_across_each_row(write, read, header):
    path = write("a.csv", table([header, *((name, *texts) for name, texts in BOT.items())]))
    with pytest.warns(DataWarning, match="--table-shape across"):
        assert read(path) == ROWS


def test_utterances_across_rows_with_no_header_need_the_option(write, read):
    rows = [
        ("greet", "hi you", "hello there"),
        ("bye", "see you", "so long"),
        ("ta", "thank you", "nice one"),
    ]
    path = write("a.csv", table(rows))
    with pytest.raises(InputError, match="--table-shape across"):
        read(path)
    assert read(path, table_shape="across") == [(text, row[0]) for row in rows for text in row[1:]]


@pytest.mark.parametrize(
    "content",
    [
        "keywords,response\nprice cost,It is ten euros\nopen hours,We open at nine\nhi,Welcome\n",
        "keywords,response\nprice,Ten euros\ncost,Ten euros\nopen,At nine\nhours,At nine\n",
        "intent,response\nprice,It is ten euros\nhours,We open at nine\n",
        "swali,jibu\nbei ni gani,Ni euro kumi\nmnafungua lini,Saa tatu asubuhi\n",
        "open the door\t\tI have opened it for you\nshut the door\t\tIt is shut now, as asked\n",
        "msg-001\t\tno way\nmsg-002\t\tno way\nmsg-003\t\toh yes\nmsg-004\t\toh yes\n",
        "greet\t\thello\nbye\t\tciao\nthank\t\tta\n",
    ],
)
def test_a_table_with_no_clear_text_and_intent_asks_for_the_columns(write, read, content):
    with pytest.raises(InputError, match="--text-column"):
        read(write("a.csv", content))


@pytest.mark.parametrize("merged", ["A", "B"])
def test_merged_cells_cover_their_rows(write_xlsx, read, merged):
    import openpyxl

    order = 1 if merged == "B" else -1
    rows = [*ROWS, ("late again", "track"), ("still late", "track")]
    path = write_xlsx(notes=[], data=[row[::order] for row in [("text", "intent"), *rows]])
    book = openpyxl.load_workbook(path)
    for top, bottom in ((2, 4), (5, 7), (8, 9)):
        book["data"].merge_cells(f"{merged}{top}:{merged}{bottom}")
    book.save(path)
    assert read(path) == rows


def test_a_workbooks_escapes_are_decoded(write_xlsx, read):
    assert read(write_xlsx(a=[("text", "intent"), ("hi_x000D_", "greet")])) == [("hi", "greet")]


@pytest.mark.parametrize("again", ["\ufefftext,intent", "Text, INTENT"])
def test_joined_files_do_not_make_an_intent_of_their_header(write, read, again):
    with pytest.warns(DataWarning, match=":3: left out a repeat of the header"):
        assert read(write("a.csv", f"text,intent\nhi,a\n{again}\nho,a\n")) == [
            ("hi", "a"),
            ("ho", "a"),
        ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,intent\nhi,a\nintent,text\na,ho\n", ":3: repeats the header .* another order"),
        ('text,intent\n"hi,a\nho,a\nbye",b\nyo,a\n', ":2: a quote opens here and closes 2 lines"),
        ('intent,text\na,"hi\nb,ho\nb,bye"\n', ":2: a quote opens here"),
        ("text,intent,in_scope\nhi,a,perhaps\n", ':2: "in_scope" is "perhaps"'),
        ('[{"text": {"en": "hi"}, "intent": "a"}]', ":1:11: holds nested values"),
    ],
)
def test_a_table_that_would_lose_rows_is_an_error(write, read, content, message):
    with pytest.raises(InputError, match=message):
        read(write("a.csv", content))


@pytest.mark.parametrize("no", ["FALSCH", "N", "0.0"])
def test_the_in_scope_flag_as_spreadsheets_save_it(write, read, no):
    assert read(write("a.csv", f"text,intent,in_scope\nhi,a,{no}\n")) == [("hi", None)]


def test_a_number_is_one_intent_however_it_is_written(write, read):
    lines = (f'{{"text": "hi", "intent": {label}}}' for label in ("1", "1.0", "1.5", "NaN"))
    with pytest.warns(DataWarning, match=r":4: .*no intent|:2: read the intent 1\.0 as 1"):
        assert [intent for _, intent in read(write("a.jsonl", "\n".join(lines)))] == [
            "1",
            "1",
            "1.5",
        ]


def test_one_example_for_every_intent_is_a_warning(write, read):
    with pytest.warns(DataWarning, match="4 of its 4 intents have only one example"):
        read(write("a.csv", "text,intent\nhi,a\nho,b\nhu,c\nhe,d\n"))
