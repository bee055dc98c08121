import json

import pytest

from intentbench.core.errors import DataWarning, InputError
from intentbench.data.formats.reader import read_rows

LAYOUTS = {
    "block": ("nlu.yml", lambda text: f"nlu:\n- intent: ship\n  examples: |\n    - {text}\n"),
    "list": ("nlu.yml", lambda text: f"nlu:\n- intent: ship\n  examples:\n  - {json.dumps(text)}"),
    "markdown": ("nlu.md", lambda text: f"<!-- a\ncomment -->\n## intent:ship\n- {text}\n"),
}


@pytest.fixture(params=LAYOUTS)
def example_on_line_4(request, write):
    name, layout = LAYOUTS[request.param]
    return lambda text: write(name, layout(text))


@pytest.mark.parametrize(
    "markup",
    [
        "[Oslo](city)",
        "[Oslo](city:oslo)",
        "[Oslo](city:Oslo (NO))",
        '[Oslo]{"entity":"city"}',
        '[Oslo]{"entity": "city", "role": "to", "value": "oslo"}',
        '[Oslo][{"entity": "city"}, {"entity": "port"}]',
        '[Os](a)[lo]{"entity": "b"}',
    ],
)
def test_entity_markup_is_removed(example_on_line_4, markup):
    [row] = read_rows(example_on_line_4(f"ship to {markup}"))
    assert (row.text, row.intent, row.line) == ("ship to Oslo", "ship", 4)


@pytest.mark.parametrize(
    "markup", ["[Oslo(city)", "Oslo](city)", "[Oslo](city", "[Oslo] (city)", '[Oslo]{"entity"']
)
def test_broken_markup_warns_and_is_kept(example_on_line_4, read, markup):
    with pytest.warns(DataWarning, match=r"nlu\.\w+:4: .*broken entity markup"):
        assert read(example_on_line_4(f"ship to {markup}")) == [(f"ship to {markup}", "ship")]


@pytest.mark.parametrize("text", ["size (large) please", "a [b] c", "{name} :)", "#1: - yes"])
def test_other_brackets_are_untouched(example_on_line_4, read, text):
    assert read(example_on_line_4(text)) == [(text, "ship")]


@pytest.mark.parametrize("word", ["no", "off", "007", "null", "~", "1.10", "12:30", "2024-01-02"])
@pytest.mark.parametrize("examples", ["|\n    - {}", "\n  - {}", "\n  - text: {}", "[ {} ]"])
def test_what_yaml_could_take_for_a_value_stays_text(write, read, word, examples):
    path = write("nlu.yml", f"nlu:\n- intent: {word}\n  examples: {examples.format(word)}\n")
    assert read(path) == [(word, word)]


def test_only_intents_give_rows(write):
    path = write(
        "nlu.yml",
        """\
nlu:
- synonym: oslo
  examples: |
    - christiania
- lookup: cities
- intent: faq/hours
  examples: &hours |

    - when are you open
    # - not this one
- <<: {examples: *hours}
  intent: out_of_scope
stories:
- story: a
  steps:
  - intent: greet
---
nlu:
- intent: nlu_fallback
  examples:
  - text: |
      eh
""",
    )
    assert [(row.text, row.intent, row.line) for row in read_rows(path)] == [
        ("when are you open", "faq/hours", 9),
        ("when are you open", None, 9),
        ("eh", None, 22),
    ]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("- intent: b\n  examples: |\n    no dash\n", r':7: .*does not start with "- "'),
        ("- intnet: b\n  examples: |\n    - x\n", r':5: .*no "intent" key'),
        ("- intent: b\n  example: |\n    - x\n", r':5: .*no "examples" key'),
    ],
)
def test_a_slip_that_loses_examples_warns(write, read, entry, message):
    with pytest.warns(DataWarning, match=message):
        rows = read(write("nlu.yml", f"nlu:\n- intent: a\n  examples: |\n    - hi\n{entry}"))
    assert rows == [("hi", "a")]


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("  examples: >\n    - a\n    - b\n", r':3: .*Write "examples: \|"'),
        ("  examples:\n  - note: this\n", r":4: .*colon"),
        ("  examples: [a]\n  examples: [b]\n", r':4: the key "examples" appears twice'),
        ("\texamples: [a]\n", r":3: not valid YAML.*tabs"),
        ("  examples: *gone\n", ":3: not valid YAML .found undefined alias"),
        ("  examples: [\x1b]\n", r":3: holds a control character"),
        ("  examples: {a: b}\n", r":3: expected a list"),
    ],
)
def test_broken_yaml_is_an_error_with_its_line(write, read, rest, message):
    with pytest.raises(InputError, match=rf"nlu\.yml{message}"):
        read(write("nlu.yml", f"nlu:\n- intent: a\n{rest}"))


def test_markdown_reads_only_intent_sections(write, read):
    content = "## intent: a\n* hi <!-- x -->\n## synonym:b\n- no\n## intent:out_of_scope\n+ eh\n"
    assert read(write("nlu.md", content)) == [("hi", "a"), ("eh", None)]


def test_json_text_has_no_markup_to_remove(write, read):
    examples = [{"text": "[a](b)", "intent": "a"}, {"text": "eh", "intent": "out_of_scope"}]
    path = write("nlu.json", {"rasa_nlu_data": {"common_examples": examples}})
    assert read(path) == [("[a](b)", "a"), ("eh", None)]


@pytest.mark.parametrize(
    ("example", "text"),
    [
        (r"caf\u00e9 \ud83d\ude01 \U0001F601", "café 😁 😁"),
        (r"é and \u00e9", r"é and \u00e9"),
        (r"C:\users\\u00e9", r"C:\users\\u00e9"),
        ("[a][b] c", "a c"),
    ],
)
def test_a_block_is_read_as_rasa_reads_it(write, read, example, text):
    assert read(write(*_block(example))) == [(text, "ship")]


def _block(example):
    name, layout = LAYOUTS["block"]
    return name, layout(example)


def test_an_emoji_that_is_escaped_as_a_pair(write, read):
    path = write("nlu.yml", 'nlu:\n- intent: é\n  examples:\n  - text: "a \\ud83d\\ude01"\n')
    assert read(path) == [("a 😁", "é")]


def test_every_response_to_out_of_scope_is_out_of_scope(write, read):
    content = "## intent:out_of_scope/other\n- eh\n## intent:out_of_scope_fees\n- cost\n"
    assert read(write("nlu.md", content)) == [("eh", None), ("cost", "out_of_scope_fees")]


@pytest.mark.parametrize("key", ["", "intents:\n"])
def test_intents_that_lack_the_nlu_key_are_read_aloud(write_many, read, key):
    with pytest.warns(DataWarning, match='not under "nlu:"'):
        rows = read(write_many({"a.yml": f"{key}- intent: a\n  examples: |\n    - hi\n    - ho\n"}))
    assert rows == [("hi", "a"), ("ho", "a")]


def test_test_stories_are_a_test_set(write):
    path = write(
        "tests/test_stories.yml",
        "stories:\n- story: a\n  steps:\n  - user: |\n      to [Oslo](city)\n    intent: ship\n"
        "  - action: utter_ok\n  - intent: thank\n  - user: eh\n    intent: out_of_scope\n",
    )
    for given in (path, path.parent):
        rows = [(row.text, row.intent, row.line) for row in read_rows(given)]
        assert rows == [("to Oslo", "ship", 5), ("eh", None, 9)]


def test_an_anchor_may_be_defined_again(write, read):
    entries = (
        f"- intent: {name}\n  examples: &same |\n    - {name}!\n- intent: x\n  examples: *same\n"
        for name in "ab"
    )
    expected = [("a!", "a"), ("a!", "x"), ("b!", "b"), ("b!", "x")]

    assert read(write("nlu.yml", "nlu:\n" + "".join(entries))) == expected
