"""Formats that are entries of the registry, ours and a project's own."""

import json
import re
from pathlib import Path

import pytest

from intentbench.core.errors import DataWarning, InputError
from intentbench.data.formats import limits
from intentbench.data.formats.catalogue import FORMATS
from intentbench.data.formats.reader import read as read_with_account
from intentbench.data.formats.reader import read_rows
from intentbench.registry.base import ReadOptions
from intentbench.registry.loading import load_registry

GREET = [("hi Bo", "greet"), ("hello", "greet")]
WITH_EH = [*GREET, ("eh", None)]
PIECES = [
    {"data": [{"text": "hi "}, {"text": "Bo", "entity": "name"}]},
    {"data": [{"text": "hello"}]},
]
NLPJS = [
    {"intent": "greet", "utterances": ["hi @Bo", "hello"], "answers": ["Welcome"]},
    {"intent": "None", "utterances": ["eh"]},
]
BOTPRESS = {
    "name": "greet",
    "contexts": ["global"],
    "utterances": {"en": ["hi [Bo](name)", "hello"]},
}
TOPIC = """\
kind: AdaptiveDialog
beginDialog:
  kind: OnRecognizedIntent
  intent:
    displayName: greet
    triggerQueries:
      - hi Bo
      - hello
  actions:
    - kind: SendActivity
      activity: Welcome
"""
UNNAMED_TOPIC = TOPIC.replace("    displayName: greet\n", "")

EXPORTS = [
    ("nlpjs", {"locale": "en-US", "data": NLPJS}, WITH_EH),
    ("nlpjs", {"domains": [{"name": "a", "locale": "en", "data": NLPJS}]}, WITH_EH),
    (
        "wit",
        {
            "utterances": [
                {"text": text, "traits": []} | ({"intent": intent} if intent else {})
                for text, intent in WITH_EH
            ]
        },
        WITH_EH,
    ),
    (
        "wit",
        [{"text": text, "traits": [], "intent": {"name": "greet"}} for text, _ in GREET],
        GREET,
    ),
    (
        "wit-expressions",
        {
            "data": [
                {
                    "text": text,
                    "entities": [{"entity": "a"}, {"entity": "intent", "value": '"greet"'}],
                }
                for text, _ in GREET
            ]
        },
        GREET,
    ),
    (
        "jovo",
        {"invocation": "a", "intents": [{"name": "greet", "phrases": ["hi {Bo}", "hello"]}]},
        GREET,
    ),
    ("jovo", {"invocation": "a", "intents": {"greet": {"phrases": ["hi {Bo}", "hello"]}}}, GREET),
    (
        "alexa-json",
        {"intents": [{"name": "greet", "samples": ["hi {Bo}", "hello"], "slots": []}]},
        GREET,
    ),
    ("botpress", BOTPRESS, GREET),
    (
        "botpress",
        {"flows": [], "intents": [BOTPRESS, {"name": "none", "utterances": ["eh"]}]},
        WITH_EH,
    ),
    (
        "botpress",
        {"qnas": [{"id": "greet", "data": {"questions": {"en": ["hi Bo", "hello"]}}}]},
        GREET,
    ),
    ("copilot-studio", TOPIC, GREET),
    (
        "copilot-studio",
        "components:\n- displayName: greet\n  dialog:\n" + re.sub("(?m)^", "    ", UNNAMED_TOPIC),
        GREET,
    ),
    ("oda", {"name": "greet", "exampleData": [{"sentence": text} for text, _ in GREET]}, GREET),
    (
        "oda",
        "query,topIntent,conversationName,enabled\nhi Bo,greet,Hi,TRUE\nhello,greet,Hi,true\n"
        "eh,unresolvedIntent,,true\n",
        WITH_EH,
    ),
    ("snips-json", {"language": "en", "intents": {"greet": {"utterances": PIECES}}}, GREET),
    ("snips-json", {"greet": PIECES}, GREET),
    (
        "snips-yaml",
        "type: entity\nname: a\nvalues: [b]\n---\ntype: intent\nname: greet\nutterances:\n"
        "  - hi [name:a](Bo)\n  - '[hello]'\n",
        GREET,
    ),
    ("semantic-router", {"routes": [{"name": "greet", "utterances": ["hi Bo", "hello"]}]}, GREET),
    ("semantic-router", "routes:\n- name: greet\n  utterances:\n  - hi Bo\n  - hello\n", GREET),
    ("botium", "utterances:\n  greet:\n  - hi Bo\n  - hello\n", GREET),
    ("clinc-json", {"train": GREET, "oos_train": [["eh", "oos"]]}, WITH_EH),
    ("intents-json", "intents:\n- name: greet\n  examples:\n  - hi Bo\n  - hello\n", GREET),
    (
        "intents-json",
        {
            "greet": {"patterns": ["hi Bo", "hello"], "responses": ["a"]},
            "oos": {"patterns": ["eh"]},
        },
        WITH_EH,
    ),
]


@pytest.mark.parametrize(("name", "content", "expected"), EXPORTS)
def test_each_format_is_recognised_and_keeps_its_lines(write, read, name, content, expected):
    path = write("export", content)
    reading, lines = read_with_account(path), path.read_text().split("\n")
    assert [(row.text, row.intent) for row in reading.rows] == expected
    assert list(reading.formats) == [name]
    for row in reading.rows:
        assert row.text.split()[0] in re.findall(r"\w+", lines[row.line - 1])
    assert read(path, format=name) == expected


def test_a_copilot_solution_names_a_topic_by_its_folder(write_many, read):
    solution = {
        "solution.xml": "<a/>",
        "botcomponents/cr1_bot.topic.greet/data": UNNAMED_TOPIC,
        "botcomponents/cr1_bot.topic.Fallback/data": "beginDialog:\n  kind: OnUnknownIntent\n",
        "botcomponents/cr1_bot.gpt.default/data": "kind: GptComponentMetadata\n",
    }
    assert read(write_many(solution)) == GREET


def test_two_topics_with_one_name_stay_apart(write_many, read):
    topics = {"topics/a.mcs.yml": TOPIC, "topics/b.mcs.yml": TOPIC}
    assert {intent for _, intent in read(write_many(topics))} == {
        "greet",
        "greet (topics/b.mcs.yml)",
    }


def test_botpress_questions_count_once(write_many, read):
    def question(name):
        return {"id": name, "data": {"enabled": True, "questions": {"en": [name]}}}

    copy = {"name": "__qna__a", "contexts": [], "utterances": {"en": ["a"]}}
    bot = {"intents/__qna__a.json": copy, "qna/a.json": question("a"), "qna/b.json": question("b")}
    assert read(write_many(bot)) == [("a", "__qna__a"), ("b", "b")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "type: intent\nname: greet\nutterances: [hi Bo, hello]\n---\n"
            "type: intent\nname: bye\nutterance: [see you]\n",
            "export:5: left out what look like utterances",
        ),
        (
            {"intents": [{"tag": "greet", "patterns": ["hi Bo", "hello"], "examples": ["yo"]}]},
            'read "patterns" and left out "examples"',
        ),
        (
            {
                "intents": [
                    {"intent": "greet", "examples": ["hi Bo", "hello"]},
                    {"intent": "a", "patterns": ["yo"]},
                ]
            },
            'no "examples" key',
        ),
        ({"train": GREET, "test": [["yo", "greet"]]}, '1 under "test"'),
        ({"data": [{**NLPJS[0], "tests": ["yo", "hey"]}]}, '2 under "tests"'),
        (
            "query,topIntent,conversationName,enabled\nhi Bo,greet,,\nhello,greet,,\nyo,old,,FALSE",
            r"export:4: .* disabled",
        ),
        ({"data": [NLPJS[0], {"intent": "a", "utterance": ["yo"]}]}, 'no "utterances" key'),
        ({"data": [NLPJS[0], {"intnet": "a", "utterances": ["yo"]}]}, "no intent"),
    ],
)
def test_no_utterance_is_left_out_in_silence(write, read, content, message):
    with pytest.warns(DataWarning, match=message):
        assert read(write("export", content)) == GREET


def test_a_datasets_test_part_has_a_format_of_its_own(write, read):
    path = write("data.json", {"train": [["yo", "a"]], "test": GREET, "oos_test": [["eh", "oos"]]})
    assert read(path, format="clinc-json-test") == WITH_EH


def test_an_entry_of_the_wrong_shape_is_an_error(write, read):
    with pytest.raises(InputError, match=r"export:\d+: expected a list, but found \"yo\""):
        read(write("export", {"data": [NLPJS[0], {"intent": "a", "utterances": "yo"}]}))


def test_markup_is_not_searched_in_text_past_the_limit(write, read):
    phrases = ["{" * (limits.LENGTH.most + 1)]
    with pytest.raises(InputError, match="over the limit of 10,000 characters"):
        read(write("a.json", {"invocation": "a", "intents": {"a": {"phrases": phrases}}}))


MANUAL = (Path(__file__).parents[3] / "docs/formats.md").read_text(encoding="utf-8")
HELPDESK = {
    "bot": {
        "lang": "en",
        "topics": [
            {"id": "greet", "samples": [{"body": "hi <name>Bo</name>"}, {"body": "hello"}]},
            {"id": "other", "samples": [{"body": "eh"}]},
        ],
    }
}


@pytest.fixture
def declare(write):
    return lambda text: load_registry(write("intentbench.toml", text)).formats


def test_the_manual_lists_every_format():
    assert [name for name in FORMATS if f"`{name}`" not in MANUAL] == []


def test_the_manuals_own_format_reads_a_file_and_a_folder(write, declare):
    entry = re.search(r"```toml\n(\[formats\.helpdesk\].*?)```", MANUAL, re.DOTALL)[1]
    path, formats = write("data/bot.json", HELPDESK), declare(entry)
    assert len(entry.splitlines()) <= 10
    for given in (path, path.parent):
        rows = read_rows(given, ReadOptions(language="en"), formats)
        assert [(row.text, row.intent, row.line) for row in rows] == [
            ("hi Bo", "greet", 9),
            ("hello", "greet", 12),
            ("eh", None, 20),
        ]


def test_a_declared_format_may_be_json_lines_with_any_suffix(write, declare):
    formats = declare(
        '[formats.log]\ntexts = "*.turn.said"\nintent = "*.tags.*[kind=goal].value"\n'
        'extra_files = "*.turns"'
    )
    tags = [{"kind": "mood", "value": "calm"}, {"kind": "goal", "value": "greet"}]
    lines = [json.dumps({"turn": {"said": text}, "tags": tags}) for text, _ in GREET]
    rows = read_rows(write("data/a.turns", "\n".join(lines)).parent, formats=formats)
    assert [(row.text, row.intent) for row in rows] == GREET


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ('texts = "a..b"\nintent = "c"', r'"texts".*not a path from character 3'),
        ('texts = "a[*].b"\nintent = "c"', r'"texts".*not a path from character 1'),
        ('texts = ""\nintent = "c"', r'"texts".*not a path'),
        ('texts = "a.{topic}.*"', r"has \{topic\}"),
        ('texts = "a.*"', "does not say where the intent is"),
        ('texts = "{intent}.*"\nmarkup = "(a"', r'"markup.0".*not a regular expression'),
        ('texts = "{intent}.*"\nmarkup = "a*"', "matches empty text"),
        ('texts = "{intent}.*"\nfile_name = "(a)"', "needs a group"),
        ('texts = "{intent}.*"\nwhen = "a is b"', "not a condition"),
        ('texts = "{intent}.*"\nextra_files = ""', "names no file"),
        ('texts = "{intent}.*"\nmarkpu = "a"', 'Did you mean "markup"'),
    ],
)
def test_a_broken_entry_is_named(declare, fields, message):
    with pytest.raises(InputError, match=rf"intentbench\.toml: \[formats\.mine\] .*{message}"):
        declare(f"[formats.mine]\n{fields}")


def test_a_declared_format_cannot_hide_a_built_in_one(write, declare):
    with pytest.raises(InputError, match='"csv" is built in'):
        read_rows(write("a.csv", "a,b"), formats=declare('[formats.csv]\ntexts = "{intent}.*"'))


MAIL_TOPIC = """kind: AdaptiveDialog
beginDialog:
  kind: OnRecognizedIntent
  intent:
    displayName: {}
    triggerQueries:
      - write to {}
"""


def test_a_copilot_topic_that_its_solution_turns_off_is_left_out(write_many, read):
    files = {}
    for state, name in enumerate(["Mail", "Fax"]):
        folder = f"botcomponents/x.topic.{name}"
        files[f"{folder}/data"] = MAIL_TOPIC.format(name, "us")
        files[f"{folder}/botcomponent.xml"] = f"<a><statecode>{state}</statecode></a>"

    with pytest.warns(DataWarning, match=r"Fax.data:7: left out .* disabled"):
        assert read(write_many(files)) == [("write to us", "Mail")]


def test_a_copilot_topic_may_leave_an_at_sign_unquoted(write, read):
    topic = (
        MAIL_TOPIC.format("Mail", "a@b.org") + "      - @help\ninputType:\n  @odata.id: String\n"
    )

    assert read(write("Mail.mcs.yml", topic)) == [("write to a@b.org", "Mail"), ("@help", "Mail")]


def test_each_router_of_a_chain_gives_its_routes(write, read):
    routers = [{"routes": [{"name": name, "utterances": [f"{name} me"]}]} for name in ("a", "b")]

    assert read(write("chain.json", {"routers": routers})) == [("a me", "a"), ("b me", "b")]
