"""Only the users' turns of a transcript count, and a column in doubt stops the read."""

import json
from itertools import cycle

import pytest

from intentbench.core.errors import DataWarning, InputError
from intentbench.data.logs import open_log, read_log, stream_log
from intentbench.registry.base import ReadOptions

TURNS = ["my bike is flat", "Sorry to hear it.", "can I swap it", "Yes, at any dock."]
ASKED = TURNS[::2]

pytestmark = pytest.mark.filterwarnings("error::intentbench.core.errors.DataWarning")


@pytest.fixture
def read(tmp_path):
    def read(content, name="log.csv", **options):
        (tmp_path / name).write_text(content, encoding="utf-8")
        whole = read_log(tmp_path / name, ReadOptions(**options))
        streamed = stream_log(tmp_path / name, ReadOptions(**options))
        assert [each.text for batch in streamed for each in batch] == [m.text for m in whole]
        return [message.text for message in whole]

    return read


def transcript(column, *speakers, turns=TURNS):
    return f"{column};text\n" + "".join(map("{};{}\n".format, cycle(speakers), turns))


@pytest.mark.parametrize("case", [str, str.upper, str.lower])
@pytest.mark.parametrize(
    "cells",
    [
        ("role", "user", "model"),
        ("Author Role", "End-User", "Human Agent"),
        ("participant_type", "CUSTOMER", "AUTOMATED_AGENT"),
        ("speaker", "Customer", "Aria"),
        ("sender name", "Ann", "Help Bot", "Bo", "Help Bot"),
        ("from", "user_17", "support", "user_18", "support"),
        ("direction", "in", "out"),
        ("kind", "request", "response"),
        ("message_type", "incoming", "outgoing"),
        ("user_type", "visitor", "bot"),
        ("source", "user", "chatbot"),
        ("Absender", "Kunde", "Assistent"),
        ("is_bot", "no", "yes"),
        ("from_agent", "", "1"),
        ("is_human", "1.0", "0.0"),
        ("inbound", "True", "False"),
    ],
    ids=" ".join,
)
def test_a_column_that_says_who_the_user_is_decides(read, cells, case):
    with pytest.warns(DataWarning, match=r"log\.csv:3: left out a turn of the bot"):
        assert read(transcript(*map(case, cells))) == ASKED


@pytest.mark.parametrize(
    "cells",
    [
        ("role", "a", "b"),
        ("speaker", "0", "1"),
        ("sender", "Ann", "Aria"),
        ("author", "Ann", "Aria", "Bo", "Aria"),
        ("sender", "Guest", "Aria"),
        ("from_me", "false", "true"),
        ("is_bot_reply", "false", "true"),
        ("type", "text", "system"),
        ("sender_type", "Contact", "User"),
        ("message_type", "0", "1"),
        ("leg", "q", "a"),
        ("col2", "customer", "bot"),
    ],
    ids=" ".join,
)
def test_a_column_in_doubt_asks_for_the_option_that_settles_it(read, cells):
    column, _, other, *_ = cells
    with pytest.raises(InputError, match=f'--user-rows "{column}=VALUE"'):
        read(transcript(*cells))

    assert read(transcript(*cells), user_rows=f"{column}!={other.upper()}") == ASKED
    assert read(transcript(*cells), user_rows=[f"1={name}" for name in cells[1::2]]) == ASKED
    assert read(transcript(*cells), user_rows="all") == TURNS


@pytest.mark.parametrize(
    "cells",
    [
        ("source", "chatbot"),
        ("source", "chatbot", "web"),
        ("sender", "Ann", "Bo", "Cy", "Di"),
        ("sender_id", "u1", "u2"),
        ("user_type", "customer", "premium"),
        ("type", "text", "quick_reply"),
        ("type", "question", "incident"),
        ("bot_name", "HelpBot"),
        ("is_guest", "true", "false"),
        ("handed_to_agent", "true", "false"),
        ("intent", "talk_to_agent", "user_account"),
    ],
    ids=" ".join,
)
def test_a_column_about_something_else_leaves_every_row_in(read, cells):
    messages = [*ASKED, "Where is a dock?", "thanks"]
    assert read(transcript(*cells, turns=messages)) == messages


def test_a_column_of_unknown_words_is_noticed_by_the_replies_that_repeat(read):
    turns = [text for number in range(12) for text in (f"bike {number}", "noted", "bye now")]
    with pytest.raises(InputError, match="may tell speakers apart"):
        read(transcript("kanava", "x", "y", "y", turns=turns))


def test_replies_in_a_column_of_their_own_need_no_option(read):
    with pytest.warns(DataWarning, match="left out a row with no text"):
        assert read("question,answer\n" + "hi,\n,Hello.\n" * 12) == ["hi"] * 12


def test_a_cell_may_hold_a_whole_conversation(read):
    cell = "\n".join(map("{}: {}".format, cycle(["Customer", "Agent"]), TURNS))
    with pytest.warns(DataWarning, match="turn of the bot"):
        assert read(f'id,transcript\n1,"{cell}"\n2,"{cell}"\n') == ASKED * 2


def test_a_text_file_between_two_names_asks_which_is_the_user(read):
    lines = "\n".join(map("{}: {}".format, cycle(["Ann", "Aria"]), TURNS))
    with pytest.raises(InputError, match="may tell speakers apart"):
        read(lines, "log.txt")
    assert read(lines, "log.txt", user_rows="speaker=Ann") == ASKED


def test_two_names_in_one_conversation_are_not_both_users(read):
    rows = map("{};{};{}\n".format, "1122", ["Ann", "Bo", "Cy", "Di"], TURNS)
    with pytest.raises(InputError, match="may tell speakers apart"):
        read("ticket_id;author;text\n" + "".join(rows))


@pytest.mark.parametrize(
    "speakers",
    [
        [{"isBot": False}, {"isBot": True}],
        [{"from": {"id": "a", "role": "user"}}, {"from": {"id": "b", "role": "bot"}}],
        [{"author": {"name": "Ann", "bot": False}}, {"author": {"name": "Aria", "bot": True}}],
    ],
)
def test_json_may_mark_the_speaker_by_a_flag_or_an_object(read, speakers):
    records = [each | {"text": text} for each, text in zip(cycle(speakers), TURNS)]
    with pytest.warns(DataWarning, match="turn of the bot"):
        assert read(json.dumps(records), "log.json") == ASKED


@pytest.mark.parametrize("time", ["", "[2024-03-25 10:00] ", "25/03/2024, 10:00 - "])
def test_a_text_file_may_name_the_speaker_of_each_line(read, time):
    lines = map(f"{time}{{}}: {{}}\n".format, cycle(["You", "HelpBot"]), TURNS)
    with pytest.warns(DataWarning, match="turn of the bot"):
        assert read("".join(lines) + "Anything else?\n", "log.txt") == ASKED


def test_a_data_frame_is_a_transcript_too():
    import pandas as pd

    frame = pd.DataFrame({"is_user": [True, False] * 2, "text": TURNS})
    with pytest.warns(DataWarning, match="turn of the bot"):
        assert [each.text for each in open_log(frame)] == ASKED


@pytest.mark.parametrize(
    ("condition", "problem"),
    [
        ("Ann", "Write COLUMN=VALUE"),
        ("sendr=Ann", 'Did you mean "sender"'),
        ("sender!=Arya", 'one of: "Ann", "Aria"'),
    ],
)
def test_a_mistyped_condition_is_an_error(read, condition, problem):
    with pytest.raises(InputError, match=problem):
        read(transcript("sender", "Ann", "Aria"), user_rows=condition)


def test_the_option_is_a_flag_of_the_commands_that_read_a_log(cli, tmp_path):
    (log := tmp_path / "log.csv").write_text(transcript("sender", "Ann", "Aria"))
    asked = ("traffic", log, "--bot", "example", "--model", "tfidf", "--json")

    assert cli(*asked).status == 2
    assert cli(*asked, "--user-rows", "sender=Ann").json["messages"] == 2


LAYOUTS = [
    "(9:05:30 PM) {}: {}",
    "{} (09:05:30): {}",
    "**{}:** {}",
    "[09:05] <{}> {}",
    "[{}] {}",
    "{}\uff1a{}",
    "{}:{}",
    "{} - {}",
    "{}:\n{}\n",
    "[6/28/2024 9:05 AM] {}\n{}\n",
    "{}  9:05 AM\n{}",
    "6/28/24, 9:05\u202fPM - {}: {}",
    "Jun 28, 2024 09:05 | {} | {}",
]


def typed(layout, *speakers):
    return "\n".join(map(layout.format, cycle(speakers), TURNS))


@pytest.mark.parametrize("layout", [*LAYOUTS, "{}\n{}"])
def test_a_speaker_is_found_whatever_surrounds_the_name(read, layout):
    with pytest.warns(DataWarning, match='whose "speaker" is "Bot"'):
        assert read(typed(layout, "Visitor 12", "Bot"), "log.txt") == ASKED


@pytest.mark.parametrize("layout", LAYOUTS)
def test_unknown_names_stop_the_read_in_any_layout(read, layout):
    lines = typed(layout, "+1 555 0100", "Aria")
    with pytest.raises(InputError, match="may tell speakers apart"):
        read(lines, "log.txt")
    with pytest.warns(DataWarning, match="turn of the bot"):
        assert read(lines.replace("Aria", "Bot"), "log.txt") == ASKED
    assert read(lines, "log.txt", user_rows="speaker!=Aria") == ASKED


@pytest.mark.parametrize(
    "messages",
    [
        ["I want a bike", "hi, a dock?", "I want to pay", "hi, a map?"],
        ["agent", "human", "agent", "no bikes here", "human"],
        ["yes", "no", "thanks", "hi"],
        ["open at 9:30?", "open at 10:30?", "see https://a.example", "see https://b.example"],
        ["ok :)", "no :(", "Error: no lock", "flat tyre - again"],
    ],
)
def test_messages_that_start_alike_are_no_transcript(read, messages):
    assert read("\n".join(messages * 3), "log.txt") == messages * 3


def test_a_condition_on_a_file_without_speakers_is_an_error(read, tmp_path):
    assert read("\n".join(TURNS), "log.txt", user_rows="all") == TURNS
    options = ReadOptions(user_rows="speaker=Ann")
    for reader in (read_log, stream_log):
        with pytest.raises(InputError, match="no speakers were found"):
            list(reader(tmp_path / "log.txt", options))


def test_two_columns_of_sentences_ask_which_is_the_users(read):
    pairs = "{},{}\n{},{}\n".format(*TURNS[:3], "Yes.")
    with pytest.raises(InputError, match=r'"text", "question"\. Name one with --text-column'):
        read("question,text\n" + pairs)
    assert read("question,text\n" + pairs, text_column="question") == ASKED
    assert read("user_input,message\n" + pairs) == ASKED
    assert read(transcript("request", "r1", turns=ASKED)) == ASKED


@pytest.mark.parametrize(
    "cells",
    [
        ("author_type", "user", "bot", "prospect", "bot"),
        ("role", "user", "subscriber"),
        ("sender", "Customer", "Bot", "Sam", "Bot"),
        ("user_type", "customer", "business", "student"),
        ("name", "Ann", "Ai Mori", "Bo", "Cy"),
    ],
    ids=" ".join,
)
def test_a_value_that_may_be_a_users_is_not_dropped(read, cells):
    with pytest.raises(InputError, match="may tell speakers apart"):
        read(transcript(*cells))


def test_a_conversation_on_one_line_is_not_one_message(read):
    line = typed("{}: {}", "User", "Bot").replace("\n", " ")
    with pytest.raises(InputError, match=r"log\.csv:2: seems to hold several speakers' turns"):
        read(transcript("id", "7", "8", turns=[line, line]))
