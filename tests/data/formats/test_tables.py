import csv
import io
import json

import pytest

from intentbench.core.errors import DataWarning, InputError
from intentbench.data.formats.reader import read_rows

ROWS = [
    ("héllo, there", "greet"),
    ('say "hi"; now', "greet"),
    ("good morning to you", "greet"),
    ("bye now", "bye"),
    ("see you", "bye"),
    ("talk later", "bye"),
]
HEADER = ("text", "intent")


def table(rows, separator=",", line_end="\n", **dialect):
    out = io.StringIO()
    csv.writer(out, delimiter=separator, lineterminator=line_end, **dialect).writerows(rows)
    return out.getvalue()


@pytest.mark.parametrize("separator", [",", ";", "\t", "|"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize(
    "above", [[], [("Intents, March", ""), ("", "")], [("Intents",), (), ("Made by: Ann",)]]
)
def test_a_table_as_excel_saves_it_gives_the_clean_rows(
    write, read, separator, line_end, mark, above
):
    path = write("data.csv", mark + table([*above, HEADER, *ROWS, ("", "")], separator, line_end))
    assert read(path) == ROWS
    assert read_rows(path)[0].line == len(above) + 2


@pytest.mark.parametrize(
    "content",
    [
        table([(" Text ", "INTENT"), *ROWS]),
        table([row[::-1] for row in [HEADER, *ROWS]]),
        table([HEADER, *ROWS], quoting=csv.QUOTE_ALL),
        table([(*row, "") for row in [HEADER, *ROWS]]),
        table([("", "Phrases", "Label", "notes"), *[(1, *row, "ok") for row in ROWS]]),
        table([(*HEADER, ""), (*ROWS[0], "a note in the margin"), *ROWS[1:]]),
        table([("Frage", "Kategorie"), *ROWS], ";"),
        table([("意图", "文本"), *[row[::-1] for row in ROWS]]),
        table([("what was said", "intent"), *ROWS]),
        "sep=;\n" + table([HEADER, *ROWS], ";"),
        table([HEADER, *ROWS]).replace("see you", "see\xa0you").replace("é", "e\u0301"),
        table(ROWS),
        table([row[::-1] for row in ROWS], "\t"),
        table([(number, *row) for number, row in enumerate(ROWS)]),
    ],
)
def test_columns_are_found_in_any_order_with_or_without_a_header(write, read, content):
    assert read(write("data.csv", content)) == ROWS


@pytest.mark.parametrize(
    ("encoding", "text"),
    [("cp1252", "héllo €"), ("utf-16", "héllo"), ("utf-16-le", "hello"), ("cp1251", "привет")],
)
@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("data.csv", "text;intent\r\nTEXT;greet\r\n"),
        ("nlu.yml", "nlu:\n- intent: greet\n  examples: |\n    - TEXT\n"),
        ("data.jsonl", '{"text": "TEXT", "intent": "greet"}\n'),
        ("app.lu", "# greet\n- TEXT\n"),
    ],
)
def test_another_encoding_is_an_error_until_it_is_named(
    write, read, encoding, text, name, template
):
    path = write(name, template.replace("TEXT", text).encode(encoding))
    for given in (path, path.parent):
        with pytest.raises(InputError, match=rf"{name}:\d+: .*--encoding"):
            read(given)
        assert read(given, encoding=encoding) == [(text, "greet")]


@pytest.mark.parametrize("encoding", ["klingon", "base64"])
def test_an_unknown_encoding_is_an_error(write, read, encoding):
    with pytest.raises(InputError, match=f'--encoding "{encoding}" is not'):
        read(write("data.csv", table(ROWS)), encoding=encoding)


@pytest.mark.parametrize("word", ["NA", "None", "null", "nan", "007", "1e3", "TRUE", "1/2"])
def test_cells_stay_text(write, write_xlsx, read, word):
    rows = [(word, "no"), ("hi", "007")]
    assert read(write("data.csv", table([HEADER, *rows]))) == rows
    assert read(write_xlsx(data=[HEADER, *rows])) == rows
    assert read(write("data.json", [dict(zip(HEADER, row, strict=True)) for row in rows])) == rows


def test_numbers_in_json_stay_as_written(write, read):
    assert read(write("data.jsonl", '{"text": 1.50, "intent": 7}')) == [("1.50", "7")]


def test_a_row_keeps_its_first_line_after_a_cell_with_line_breaks(write):
    path = write("data.csv", 'text,intent\r\n"one\r\ntwo",a\r\n\r\nthree,b\r\n')
    assert [(row.text, row.place) for row in read_rows(path)] == [
        ("one\ntwo", f"{path}:2"),
        ("three", f"{path}:5"),
    ]


def test_a_tsv_may_hold_bare_quotes(write, read):
    path = write("data.tsv", 'text\tintent\n"hi\tgreet\nthe 12"\tsize\n')
    assert read(path) == [('"hi', "greet"), ('the 12"', "size")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,intent\nhi,a\nhi, you,a\n", r"data.csv:3: has 3 cells.*quotes"),
        ("hi,a\nho,a\nhi, you,a\n", r"data.csv:3: has 3 cells.*quotes"),
        ('text,intent\nhi,a\n"open,a\nbye,b\n', r"data.csv:3: a quote opens"),
        ("text,text,intent\na,b,c\n", r"--text-column"),
        ("text,category,topic\na,b,c\n", r'"category" \(2\), "topic" \(3\).*--intent-column'),
        ("a b,x,p\nc d,x,p\ne f,y,q\ng h,y,q\n", r'--intent-column.*2 is "x"'),
        ("hello\nbye\n", r"has one column"),
        ("text,intent\n", r"no labelled utterances"),
        (" \n", r"is empty"),
        ("```csv\ntext,intent\nhi,a\n```\n", r"code fence"),
        (b"\xd0\xcf\x11\xe0....", r"xls"),
    ],
)
def test_a_doubtful_table_is_an_error_that_names_the_cause(write, read, content, message):
    with pytest.raises(InputError, match=message):
        read(write("data.csv", content))


def test_options_choose_columns_by_name_or_number(write, read):
    path = write("data.csv", "Report\nsaid,text,Goal,intent\nhi,x,greet,y\n")
    assert read(path, text_column="said", intent_column="goal") == [("hi", "greet")]
    assert read(path, text_column=1, intent_column="3") == [("hi", "greet")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"text_column": "txt"}, r'no column "txt". Did you mean "text"\?.*--text-column'),
        ({"intent_column": 0}, r'--intent-column a name or a number: 1 is "text"'),
        ({"text_column": 2}, r"cannot hold both"),
        ({"format": "cvs"}, r'--format "cvs" is not known. Did you mean'),
    ],
)
def test_a_wrong_option_is_an_error(write, read, options, message):
    with pytest.raises(InputError, match=message):
        read(write("data.csv", table([HEADER, *ROWS])), **options)


def test_a_header_in_unknown_words_is_guessed_aloud_and_can_be_overruled(write, read):
    path = write("data.csv", table([("maneno", "lengo"), *ROWS]))
    with pytest.warns(DataWarning, match="for a header.*--text-column 1 --intent-column 2"):
        assert read(path) == ROWS
    assert read(path, text_column="maneno", intent_column="lengo") == ROWS
    assert read(path, text_column=1, intent_column=2) == [("maneno", "lengo"), *ROWS]


def test_a_column_that_does_not_look_like_labels_is_taken_aloud(write, read):
    with pytest.warns(DataWarning, match='"Answer" for the intent.*--intent-column'):
        rows = read(write("faq.csv", "Question,Answer\nhow,By card\nwhere,In Oslo\n"))
    assert rows == [("how", "By card"), ("where", "In Oslo")]


def test_a_first_row_whose_label_is_a_column_name_is_data(write, read):
    rows = [("how do I pay", "question"), ("where is it", "question"), *ROWS]
    assert read(write("data.csv", table(rows))) == rows


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ("unlabelled,\n", r"data.csv:8: left out a row with no intent"),
        (",greet\n,bye\n", r"data.csv:8: left out a row with no text.*line 9"),
        ("text,intent\n", r"data.csv:8: left out a repeat of the header"),
    ],
)
def test_no_row_is_left_out_in_silence(write, read, extra, message):
    with pytest.warns(DataWarning, match=message):
        assert read(write("data.csv", table([HEADER, *ROWS]) + extra)) == ROWS


def test_intents_that_differ_only_in_case_stay_apart_with_a_warning(write, read):
    with pytest.warns(DataWarning, match='data.csv:3: "Book" and "book"'):
        rows = read(write("data.csv", "text,intent\na,book\nb,Book\n"))
    assert rows == [("a", "book"), ("b", "Book")]


def test_an_intent_written_once_covers_the_rows_below(write, read):
    with pytest.warns(DataWarning, match="written once"):
        rows = read(write("data.csv", "intent,text\ngreet,hi\n,hello\nbye,ciao\n,later\n"))
    assert rows == [("hi", "greet"), ("hello", "greet"), ("ciao", "bye"), ("later", "bye")]


@pytest.mark.parametrize("label", ["NO_NODES_DETECTED", "out_of_scope", "Out of scope", "OOS"])
def test_the_usual_spellings_of_out_of_scope(write, read, label):
    assert read(write("data.csv", f"text,intent\nwhat,{label}\n")) == [("what", None)]


@pytest.mark.parametrize(("header", "label"), [([], "out_of_scope"), ([HEADER], "None")])
def test_a_name_that_may_be_an_intent_is_one_until_named(write, read, header, label):
    path = write("data.csv", table([*header, *ROWS, ("what", label)]))
    with pytest.warns(DataWarning, match=f'--out-of-scope "{label}"'):
        assert read(path)[-1] == ("what", label)
    assert read(path, out_of_scope=[label])[-1] == ("what", None)


def test_a_misspelt_out_of_scope_name_warns(write, read):
    with pytest.warns(DataWarning, match='"gret", but no row.*Did you mean "greet"'):
        assert read(write("data.csv", table(ROWS)), out_of_scope=["gret"]) == ROWS


def test_a_language_column_follows_the_option(write, read):
    path = write("data.csv", "locale,text,intent\nen-US,hi,a\nen_GB,hiya,a\nde,hallo,a\n")
    assert read(path, language="en") == [("hi", "a"), ("hiya", "a")]
    assert read(path, language="EN_us") == [("hi", "a")]
    with pytest.raises(InputError, match="--language one of: de, en-gb, en-us"):
        read(path, language="fr")


def test_json_records_keep_the_line_of_their_text(write):
    records = [{"intent": "a", "tokens": [1, 2], "text": "hi"}, {"text": "eh", "intent": None}]
    rows = read_rows(write("data.json", {"version": 1, "data": records}))
    assert [(row.text, row.intent, row.line) for row in rows] == [("hi", "a", 10), ("eh", None, 13)]


def test_broken_json_lines_name_the_line(write, read):
    with pytest.raises(InputError, match=r"data\.jsonl:3: not valid JSON"):
        read(write("data.jsonl", '{"text": "a", "intent": "b"}\n\n{"text": \n'))


def test_half_an_emoji_is_an_error(write, read):
    with pytest.raises(InputError, match=r"data\.jsonl:1: holds U\+D83D"):
        read(write("data.jsonl", r'{"text": "hi \ud83d", "intent": "b"}'))


def test_a_workbook_gives_every_visible_sheet_with_a_header(write_xlsx):
    path = write_xlsx(
        notes=[["Read me first"]],
        greetings=[["Title"], [], ["Intent", "Utterance"], ["greet", "hi"], [7, 42.0]],
        farewells=[HEADER, ["bye", "greet"]],
        old=[HEADER, ["gone", "gone"]],
        hidden=["old"],
    )
    with pytest.warns(DataWarning, match='sheet "notes".*left out'):
        rows = [(row.text, row.intent, row.line) for row in read_rows(path)]
    assert rows == [("hi", "greet", 4), ("42", "7", 5), ("bye", "greet", 2)]


def test_parquet_gives_hugging_face_labels_their_names(tmp_path):
    import pyarrow as pa
    import pyarrow.parquet as pq

    info = {"info": {"features": {"label": {"names": ["greet", "bye"]}}}}
    columns = {"tokens": [["a"], [], []], "text": ["hi", "ciao", "eh"], "label": [0, 1, None]}
    data = pa.table(columns, metadata={"huggingface": json.dumps(info)})
    pq.write_table(data, tmp_path / "data", row_group_size=2)
    rows = [(row.text, row.intent, row.line) for row in read_rows(tmp_path / "data")]
    assert rows == [("hi", "greet", 1), ("ciao", "bye", 2), ("eh", None, 3)]


def test_columns_that_are_mostly_blank_are_no_stray_commas(write, read):
    rows = ["Nr,Queue,Details,Done", "1,lock,it is stuck,", "2,lock,no key,", "3,pay,a bill,"]
    path = write("cases.csv", "\n".join([*rows, "4,pay,my card,yes"]))

    with pytest.raises(InputError, match=r'Give --text-column .* 3 is "Details"'):
        read(path)
    assert read(path, text_column="Details", intent_column="Queue")[-1] == ("my card", "pay")


def test_a_place_in_one_line_of_json_has_a_column(write):
    content = '[{"text": "hi", "intent": "greet"}, {"text": "bye", "intent": "leave"}]\n'
    path = write("bot.json", content)
    rows = read_rows(path)

    columns = [content.index(f'"{text}"') + 1 for text in ("hi", "bye")]
    assert [row.place for row in rows] == [f"{path}:1:{column}" for column in columns]
    assert [row.line for row in rows] == [1, 1]
