import csv
import io
import json
import warnings
from datetime import date, datetime

import pytest

from intentbench.core.errors import DataWarning, InputError
from intentbench.data.logs import open_log, read_log
from intentbench.registry.base import ReadOptions

TEXTS = ["hi, where is my order?", "question", 'she said "no"; why', "où est ma commande"]
DAY = date(2024, 3, 25)
UNIX = 1711360800.25
ISO = "2024-03-25T10:00:00.123456789Z"


@pytest.fixture(autouse=True)
def _clean_files_read_in_silence():
    with warnings.catch_warnings(action="error", category=DataWarning):
        yield


@pytest.fixture
def read(tmp_path):
    def read(name, content, **options):
        text = content if isinstance(content, str) else json.dumps(content, indent=1)
        (tmp_path / name).write_text(text, encoding="utf-8")
        return read_log(tmp_path / name, ReadOptions(**options))

    return read


def table(rows, separator=","):
    out = io.StringIO()
    csv.writer(out, delimiter=separator, lineterminator="\n").writerows(rows)
    return out.getvalue()


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def texts(messages):
    return [message.text for message in messages]


def test_a_text_file_has_a_message_on_each_line_and_keeps_repeats(read):
    messages = read("log.txt", "\n".join([*TEXTS, "", " question "]))
    assert texts(messages) == [*TEXTS, "question"]
    assert [message.line for message in messages] == [1, 2, 3, 4, 6]
    assert messages[0].file.endswith("log.txt")
    assert messages[0].date is None


@pytest.mark.parametrize("first", ["hi, question", '{"oops', '["a" and b', '"open quote'])
def test_a_first_message_that_looks_like_markup_is_still_a_message(read, first):
    assert texts(read("log.txt", "\n".join([first, *TEXTS]))) == [first, *TEXTS]


@pytest.mark.parametrize("name", ["log.csv", "log.txt"])
@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("title", [[], [["Chat export"], []]])
def test_a_table_gives_its_text_and_date_columns(read, name, separator, title):
    rows = [["Id", "Created At", "User Message"], *([7, ISO, text] for text in TEXTS)]
    messages = read(name, table([*title, *rows], separator))
    assert texts(messages) == TEXTS
    assert {message.date for message in messages} == {DAY}


def test_a_lone_column_is_not_split_at_its_commas(read):
    assert texts(read("log.csv", "message\nhi, there\nyes, question\n")) == [
        "hi, there",
        "yes, question",
    ]
    assert texts(read("log.csv", table([text] for text in ["text", *TEXTS]))) == TEXTS
    assert texts(read("log.csv", table([text] for text in ["hello", "question", "bye"]))) == [
        "hello",
        "question",
        "bye",
    ]


def test_a_workbook_and_parquet_keep_typed_dates(tmp_path):
    import openpyxl
    import pyarrow as pa
    import pyarrow.parquet as pq

    sent = datetime(2024, 3, 25, 10)
    book = openpyxl.Workbook()
    for row in [["date", "text"], *([sent, text] for text in TEXTS)]:
        book.active.append(row)
    book.save(tmp_path / "log.xlsx")
    pq.write_table(pa.table({"text": TEXTS, "date": [sent] * 4}), tmp_path / "log.parquet")
    for name in ("log.xlsx", "log.parquet"):
        messages = read_log(tmp_path / name)
        assert [(each.text, each.date) for each in messages] == [(text, DAY) for text in TEXTS]


@pytest.mark.parametrize(
    "content",
    [TEXTS, [{"query": text} for text in TEXTS], {"data": [{"text": text} for text in TEXTS]}],
)
def test_plain_json(read, content):
    assert texts(read("log.json", content)) == TEXTS


def test_the_bots_turns_in_a_transcript_are_left_out(read):
    turns = [{"role": "user", "content": "hi"}, {"role": "assistant", "content": "Hello!"}]
    with pytest.warns(DataWarning, match="turn of the bot"):
        assert texts(read("log.jsonl", lines([{"messages": turns}] * 2))) == ["hi", "hi"]


@pytest.mark.parametrize(
    "written",
    [
        "2024-03-25",
        "2024/3/25 9:05",
        "25.03.2024 10:00",
        "25/03/24",
        "3/25/2024 10:00 AM",
        "25-Mar-24",
        "March 25th, 2024",
        "Mon, 25 Mar 2024 10:00:00 GMT",
        "20240325",
        "45376.4",
        "1711360800",
        "1711360800250",
    ],
)
def test_dates_as_people_write_them(read, written):
    assert read("log.csv", table([["text", "date"], ["hi", written]]))[0].date == DAY


def test_one_date_settles_the_order_of_the_others(read):
    messages = read("log.csv", "text,date\nhi,01/02/2024\nbye,13/02/2024\n")
    assert messages[0].date == date(2024, 2, 1)


def test_one_column_may_mix_spellings(read):
    written = ["2024-03-25", "Mar 25, 2024", "25 March 2024", "25/03/2024", "25/3/24", "45376"]
    messages = read("log.csv", table([["text", "date"], *(["hi", each] for each in written)]))
    assert {message.date for message in messages} == {DAY}


def test_a_column_of_totals_is_pointed_out(read):
    with pytest.warns(DataWarning, match='one message, whatever its "Count" says'):
        assert texts(read("log.csv", "text,Count\nhi,900\nbye,2\n")) == ["hi", "bye"]
    assert texts(read("log.csv", "text,Count\nhi,1\nhi,2\n")) == ["hi", "hi"]


def test_missing_values_in_a_list_are_left_out():
    with pytest.warns(DataWarning, match="<log>:2: left out a row with no text"):
        assert texts(open_log(["hi", None, float("nan"), "bye"])) == ["hi", "bye"]


def test_dates_in_doubt_are_not_guessed(read):
    with pytest.warns(DataWarning, match='log.csv:2: "01/02/2024" could be day first'):
        assert read("log.csv", "text,date\nhi,01/02/2024\n")[0].date is None
    with pytest.warns(DataWarning, match='log.csv:3: cannot read the date "soon"'):
        messages = read("log.csv", "text,date\nhi,2024-03-25\nbye,soon\n")
    assert [message.date for message in messages] == [DAY, None]


def rasa_events(text):
    return [
        {"event": "action", "timestamp": UNIX, "name": "action_listen"},
        {"event": "user", "timestamp": UNIX, "text": text, "parse_data": {"text": text}},
        {"event": "bot", "timestamp": UNIX, "text": "Hello!", "data": {"buttons": None}},
    ]


def dialogflow_es(text):
    query = json.dumps({"text": {"textInputs": [{"text": text}]}}, indent=2)
    request = json.dumps({"session": "1", "query_input": query})
    return [
        {"timestamp": ISO, "textPayload": f"Dialogflow Request : {request}"},
        {"timestamp": ISO, "textPayload": 'Dialogflow Response : id: "1"\nresult {\n}'},
    ]


def dialogflow_cx(text):
    return [
        {"timestamp": ISO, "jsonPayload": {"queryInput": {"text": {"text": text}}}},
        {"timestamp": ISO, "jsonPayload": {"queryResult": {"text": text}}},
        {"timestamp": ISO, "jsonPayload": {"queryInput": {"event": {"event": "welcome"}}}},
    ]


def watson(text):
    reply = {"input": {"text": text}, "output": {"text": ["Hello!"]}}
    return [{"request": {"input": {"text": text}}, "response": reply, "request_timestamp": ISO}]


def each(records_of):
    return [record for text in TEXTS for record in records_of(text)]


def cx_request(text):
    return {"queryInput": {"text": {"text": text}}}


VENDOR_LOGS = {
    "tracker.json": {"latest_message": {"text": TEXTS[-1]}, "events": each(rasa_events)},
    "trackers.json": [{"sender_id": text, "events": rasa_events(text)} for text in TEXTS],
    "broker.jsonl": lines(each(rasa_events)),
    "events.csv": table(
        [
            ["id", "type_name", "timestamp", "data"],
            *([1, event["event"], UNIX, json.dumps(event)] for event in each(rasa_events)),
        ]
    ),
    "broker.csv": table(
        [["ID", "Sender_ID", "Data"], *([1, "ann", json.dumps(e)] for e in each(rasa_events))]
    ),
    "broker.json": [{"sender_id": "ann", "data": json.dumps(e)} for e in each(rasa_events)],
    "watson.json": {"logs": [*watson(""), *each(watson)], "pagination": {}},
    "es.json": each(dialogflow_es),
    "cx.json": each(dialogflow_cx),
    "history.json": {
        "interactions": [{"request": cx_request(text), "createTime": ISO} for text in TEXTS]
    },
    "bigquery.csv": table(
        [
            ["request_time", "request"],
            *(["2024-03-25 10:00:00.1 UTC", json.dumps(cx_request(text))] for text in TEXTS),
        ]
    ),
}


@pytest.mark.parametrize("name", VENDOR_LOGS)
def test_a_vendors_log_gives_each_user_message_once(read, name):
    messages = read(name, VENDOR_LOGS[name])
    assert [(message.text, message.date) for message in messages] == [(text, DAY) for text in TEXTS]


def test_rasas_button_payloads_are_no_messages(read):
    sent = ["/greet", '/inform{"size": 2}', "EXTERNAL: remind", " /hi\n", "/SetSlots(a=1, b=2)"]
    sent += ["/hire a bike", "/greet+ask", "a / is on my bill", "/"]
    with pytest.warns(DataWarning, match="payload"):
        messages = read("log.json", [event for text in sent for event in rasa_events(text)])
    assert texts(messages) == ["a / is on my bill", "/"]


@pytest.mark.parametrize("options", [{}, {"text_column": "text"}])
def test_a_vendors_log_with_no_typed_message_is_not_read_as_a_table(read, options):
    with pytest.warns(DataWarning, match="payload"), pytest.raises(InputError, match="no messages"):
        read("log.json", rasa_events("/greet"), **options)


def sent(text, identity, **more):
    return {"event": "user", "timestamp": UNIX, "text": text, "message_id": identity, **more}


TWICE = [sent("hi", "a"), sent("hi", "b"), sent("bye", "c"), sent("hi", "a")]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("tracker.json", {"sender_id": "ann", "events": TWICE}),
        ("broker.jsonl", lines(TWICE)),
        ("flat.csv", table([list(TWICE[0]), *(each.values() for each in TWICE)])),
        ("sql.csv", table([["sender_id", "data"], *(["ann", json.dumps(e)] for e in TWICE)])),
        ("other.csv", "Message ID,Body\na,hi\nb,hi\nc,bye\na,hi\n"),
    ],
)
def test_a_message_that_was_saved_twice_counts_once(read, name, content):
    with pytest.warns(DataWarning, match="saved again"):
        assert texts(read(name, content)) == ["hi", "hi", "bye"]


def test_ids_may_start_again_in_each_conversation(read):
    trackers = [{"sender_id": user, "events": [sent("hi", "1")]} for user in ("ann", "bo")]
    assert texts(read("log.json", trackers)) == ["hi", "hi"]
    assert texts(read("log.csv", "chat_id,message_id,text\n7,1,hi\n8,1,hi\n")) == ["hi", "hi"]


def test_dialogflows_spoken_turns_are_read_from_its_replies(read):
    request = {"timestamp": ISO, "jsonPayload": {"queryInput": {"audio": {"config": {}}}}}
    reply = {"timestamp": ISO, "jsonPayload": {"queryResult": {"transcript": "spoken"}}}
    typed = dialogflow_cx("typed")
    assert texts(read("log.json", [*typed, request, reply])) == ["typed", "spoken"]
    with pytest.warns(DataWarning, match="left out a spoken turn"):
        assert texts(read("log.json", [typed[0], request])) == ["typed"]


@pytest.mark.parametrize("column", ["Customer Question", "userPrompt", "visitor_message"])
def test_a_column_that_names_the_user_holds_the_messages(read, column):
    assert texts(read("log.csv", f"When,{column},Content\n{ISO},hi,Hello!\n")) == ["hi"]


@pytest.mark.parametrize("length", [10_001, 200_000])
@pytest.mark.parametrize("name", ["log.txt", "log.csv"])
def test_a_pasted_document_is_cut_aloud(read, name, length):
    with pytest.warns(DataWarning, match=r":2: read only the first 10,000 characters"):
        messages = read(name, f"hi\n{'x' * length}\nbye\n")
    assert texts(messages) == ["hi", "x" * 10_000, "bye"]


@pytest.mark.parametrize("written", [["24-03-05"], ["24/03/05", "24/03/06"]])
def test_a_short_year_that_may_come_first_is_not_guessed(read, written):
    with pytest.warns(DataWarning, match="year first"):
        messages = read("log.csv", table([["text", "date"], *(["hi", day] for day in written)]))
    assert {message.date for message in messages} == {None}


@pytest.mark.parametrize(
    ("name", "content", "problem"),
    [
        ("log.txt", " \n\n", "holds no messages"),
        ("log.csv", "", "holds no messages"),
        ("log.csv", "date,text\n", "holds no messages"),
        ("log.csv", "Created At\n1711360800\n1711360900\n", "dates, but no messages"),
        ("log.txt", "2024-03-25 10:00\n2024-03-26 11:00\n", "dates, but no messages"),
        ("log.jsonl", lines([{"timestamp": ISO}] * 2), "dates, but no messages"),
        ("log.json", "[]", "holds no messages"),
        ("log.json", '[{"text": "hi"', "not valid JSON"),
        ("log.csv", "who,said\nann,hi\n", '--text-column a name or a number: 1 is "who"'),
        ("log.csv", "hi, there\nbye\n", "end the file's name in .txt"),
        ("log.csv", "query,message\na,b\n", "could be in any of the columns"),
        ("log.csv", "text,date\nhi, there,2024-03-25\n", "log.csv:2: has 3 cells"),
        ("log.csv", "```csv\ntext\nhi\n```\n", "code fence"),
        ("nlu.yml", "nlu:\n- intent: greet\n", "not a log"),
    ],
)
def test_what_is_no_log_is_refused(read, name, content, problem):
    with pytest.raises(InputError, match=problem):
        read(name, content)


def test_the_text_column_can_be_named(read):
    assert texts(read("log.csv", "who,said\nann,hi\n", text_column="Said")) == ["hi"]
    with pytest.raises(InputError, match='Did you mean "said"'):
        read("log.csv", "who,said\nann,hi\n", text_column="sayd")


def test_a_log_in_memory():
    import pandas as pd

    assert texts(open_log(TEXTS)) == texts(open_log(pd.Series(TEXTS))) == TEXTS
    frame = pd.DataFrame({"sent_at": pd.to_datetime(["2024-03-25", None]), "query": ["hi", "bye"]})
    assert [(each.text, each.date) for each in open_log(frame)] == [("hi", DAY), ("bye", None)]
    for bad in ([], [("hi", "greet")]):
        with pytest.raises(InputError):
            open_log(bad)


@pytest.mark.parametrize("first", ["hi, question", "text", "sorry; message"])
def test_a_first_line_that_may_be_a_header_is_kept_with_a_warning(read, first):
    lines = [first, "I lost my card, thanks; bye", "refund, please; now"]

    with pytest.warns(DataWarning, match=f'took "{first}" for a message'):
        assert [each.text for each in read("log.txt", "\n".join(lines))] == lines


def test_a_typed_header_of_known_columns_is_a_header(read):
    [message] = read("log.txt", "date, question\n2024-03-25, where is it\n")

    assert message.text == "where is it"


def test_a_comma_after_the_header_does_not_excuse_one_in_a_message(read):
    with pytest.raises(InputError, match=r"log\.csv:3: has 3 cells"):
        read("log.csv", "id,text,\n1,hello\n2,hi, there\n")


def test_a_repeated_header_is_no_message(read):
    with pytest.warns(DataWarning, match=r"log\.csv:3: left out a repeat of the header"):
        messages = read("log.csv", "text\nhello\ntext\nText\n")

    assert [each.text for each in messages] == ["hello", "Text"]


def test_json_gives_only_strings_and_may_repeat_a_key(read):
    with pytest.warns(DataWarning, match=r"log\.jsonl:2: left out a row with no text"):
        messages = read("log.jsonl", '{"text": "hi", "at": 1, "at": 2}\n{"text": true}\n')

    assert [each.text for each in messages] == ["hi"]
