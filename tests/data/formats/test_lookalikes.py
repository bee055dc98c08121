"""Files that look like something they are not, or that hold more than is read."""

import pytest

from intentbench.core.errors import DataWarning, InputError

TRACK = ["where is my parcel", "track my order", "has it shipped yet"]
REFUND = ["i want a refund", "give my money back", "refund please"]
BOT = {"track": TRACK, "refund": REFUND}
ROWS = [(text, intent) for intent, texts in BOT.items() for text in texts]
STORIES = "## a\n* track: where is [it](item)\n  - utter_a\n* track: /track\n* refund: pay me\n"


def lines(template):
    return "".join(template.format(text=text, intent=intent) + "\n" for text, intent in ROWS)


def test_an_early_botpress_list_has_no_name_in_its_first_line(write_many, read):
    files = {
        "intents/none.json": {"entities": []},
        "intents/none.utterances.txt": "the moon",
        "intents/track.json": {"entities": []},
        "intents/track.utterances.txt": "where is [it](item)\r\nfind it",
    }
    expected = [("the moon", None), ("where is it", "track"), ("find it", "track")]
    assert read(write_many(files)) == expected


def test_botpress_11_keeps_each_utterance_twice(write_many, read):
    files = {
        "track.json": {"name": "track", "contexts": ["global"], "utterances": TRACK},
        "track.utterances.txt": "\n".join(TRACK),
    }
    assert read(write_many(files)) == ROWS[:3]


def test_a_botium_list_whose_name_is_a_sentence_is_doubted(write, read):
    with pytest.warns(DataWarning, match='took "where is my parcel" for the intent'):
        read(write("track.utterances.txt", "\n".join(TRACK)))


@pytest.mark.parametrize("template", ["__label__{intent}\t{text}\t7", "{intent}Intent\t{text}\tok"])
def test_a_further_column_does_not_join_the_text(write, read, template):
    path = write("train.txt", lines(template))
    with pytest.raises(InputError, match=r"train\.txt:1: has more columns.*--format tsv"):
        read(path)
    rows = read(path, format="tsv", text_column=2, intent_column=1)
    assert [text for text, _ in rows] == TRACK + REFUND


def test_a_rare_tab_stays_in_its_text(write, read):
    path = write("train.txt", lines("__label__{intent} {text}") + "__label__track it\tis late")
    with pytest.warns(DataWarning, match=":7: read a tab as part of the text"):
        assert read(path)[-1] == ("it\tis late", "track")


def test_stories_in_markdown_give_their_messages(write, read):
    assert read(write("tests.md", STORIES)) == [("where is it", "track"), ("pay me", "refund")]


def test_notes_in_markdown_are_no_stories(write_many, read):
    files = {"a.csv": "text,intent\n" + lines("{text},{intent}"), "b.md": "* todo: more\n- rows"}
    assert read(write_many(files)) == ROWS


@pytest.mark.parametrize(
    "bot",
    [
        {"intents": [{"tag": "track", "patterns": TRACK}], "more": [{"patterns": REFUND}]},
        {"intents": [{"tag": "track", "patterns": TRACK, "children": [{"examples": REFUND}]}]},
        {"intents": [{"tag": "track", "patterns": TRACK, "patterns_fr": ["mon colis"]}]},
    ],
)
def test_a_list_of_utterances_in_another_place_is_named(write, read, bot):
    with pytest.warns(DataWarning, match=r'left out "\w+", which may hold utterances'):
        assert read(write("intents.json", bot)) == ROWS[:3]


@pytest.mark.parametrize(
    "content",
    [
        {"X": TRACK + REFUND, "y": [intent for _, intent in ROWS]},
        {"train": TRACK, "test": REFUND},
    ],
)
def test_columns_and_splits_are_not_intents(write, read, content):
    with pytest.raises(InputError, match="no utterances in a known layout"):
        read(write("data.json", content))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.yml", f"intent:\n- tag: track\n  patterns: {TRACK}"),
        (
            "a.json",
            {
                "domains": [
                    {"intents": [{"name": "track", "queries": [{"text": t} for t in TRACK]}]}
                ]
            },
        ),
    ],
)
def test_further_layouts(write, read, name, content):
    assert read(write(name, content)) == ROWS[:3]


def test_an_nlpjs_intent_may_have_only_tests(write, read):
    data = [{"intent": "track", "utterances": TRACK}, {"intent": "None", "tests": ["the moon"]}]
    with pytest.warns(DataWarning, match='1 under "tests"') as caught:
        read(write("corpus.json", {"data": data}))
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("name", "content", "doubt"),
    [
        ("a.json", {"bank": ["pay_bill", "pin_change"], "car": ["gas_type", "oil_level"]}, "names"),
        ("a.csv", "text,intent\n" + lines("{text},{intent}") + "both,track#refund", "join several"),
        ("a.csv", "query,intent\nhi,greet\nthe moon,unresolvedIntent", "ordinary intent"),
        ("a.csv", "intent,question,similar questions\ngreet,hi,hi there|yo", "left out the column"),
    ],
)
def test_a_reading_that_is_unlike_a_bot_is_doubted(write, read, name, content, doubt):
    with pytest.warns(DataWarning, match=doubt):
        read(write(name, content))


@pytest.mark.parametrize(
    "table",
    [
        "track,refund\nSamples,Samples\n" + "\n".join(map("{},{}".format, TRACK, REFUND)),
        "go on,go ahead,do it,\nstop it,no more,end it,halt now\nhelp me,a hand,assist me,save me",
    ],
)
def test_columns_with_sections_or_without_names_are_not_guessed_to_be_intents(write, read, table):
    with pytest.raises(InputError, match=r"cannot tell whether .* are intents"):
        read(write("a.csv", table))


def test_a_text_file_of_labelled_lines_is_not_skipped_in_silence(write_many, read):
    files = {"a.csv": "text,intent\nhi,greet", "b.txt": lines("{text},{intent}"), "c.txt": "a, b c"}
    with pytest.warns(DataWarning, match=r"b\.txt: is a table"):
        assert read(write_many(files)) == [("hi", "greet")]
