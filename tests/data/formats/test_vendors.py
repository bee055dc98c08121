import re

import pytest

from intentbench.core.errors import DataWarning, InputError
from intentbench.data.formats.reader import read_rows

HI_AND_EH = [("hi Bo", "greet"), ("eh", None)]

WATSON = {
    "intents": [{"intent": "greet", "examples": [{"text": "hi Bo"}]}],
    "counterexamples": [{"text": "eh"}],
}
LUIS_UTTERANCES = [
    {"text": "hi Bo", "intent": "greet", "entities": [{"entity": "name", "startPos": 3}]},
    {"text": "eh", "intent": "None", "entities": []},
]
CX_INTENTS = [
    {"displayName": "greet", "trainingPhrases": [{"parts": [{"text": "hi "}, {"text": "Bo"}]}]},
    {"displayName": "x", "isFallback": True, "trainingPhrases": [{"parts": [{"text": "eh"}]}]},
]
ALEXA_MODEL = {
    "languageModel": {
        "intents": [
            {"name": "greet", "samples": ["hi {Bo|name}"], "slots": [{"samples": ["{name}"]}]},
            {"name": "AMAZON.StopIntent"},
            {"name": "AMAZON.FallbackIntent", "samples": ["eh"]},
        ]
    }
}
LEX_V1_INTENTS = [
    {"name": "greet", "sampleUtterances": ["hi {Bo}"]},
    {"name": "x", "parentIntentSignature": "AMAZON.FallbackIntent", "sampleUtterances": ["eh"]},
]
SINGLE_FILES = {
    "watson dialog": WATSON,
    "watson actions": {"workspace": WATSON},
    "watson assistant": {"assistant_skills": [{"type": "search"}, {"workspace": WATSON}]},
    "luis app": {"luis_schema_version": "7.0.0", "utterances": LUIS_UTTERANCES},
    "luis batch test": LUIS_UTTERANCES,
    "clu": {"metadata": {"language": "en-us"}, "assets": {"utterances": LUIS_UTTERANCES}},
    "cx intents": {"intents": CX_INTENTS},
    "cx csv": "Intent Display Name,Language,Phrase\ngreet,en,\n"
    ',,"hi (Bo)[@sys.person, name]"\nDefault Negative Intent,en,eh\n',
    "alexa": {"interactionModel": ALEXA_MODEL},
    "alexa without its wrapper": ALEXA_MODEL,
    "lex v1": {"metadata": {"importType": "LEX"}, "resource": {"intents": LEX_V1_INTENTS}},
    "intents.json": {
        "intents": [{"tag": "greet", "patterns": ["hi Bo"]}, {"tag": "oos", "patterns": ["eh"]}]
    },
    "intents.json, other keys": [
        {"Intent": "greet", "Text": ["hi Bo"]},
        {"Intent": "oos", "Text": "eh"},
    ],
    "intents.json, a mapping": {"greet": ["hi Bo"], "out_of_scope": ["eh"]},
    "lu": "> a comment\n# greet\n- hi {@name=Bo}\n\n## None\n* eh\n",
}


@pytest.mark.parametrize("name", SINGLE_FILES)
def test_each_export_is_recognised_from_its_content(write, name):
    path = write("export", SINGLE_FILES[name])
    rows, lines = read_rows(path), path.read_text().split("\n")
    assert [(row.text, row.intent) for row in rows] == HI_AND_EH
    for row in rows:
        assert row.text.split()[0] in re.findall(r"\w+", lines[row.line - 1])


def test_watson_actions_are_named_by_title_and_never_merged(write, read):
    titles = {f"action_{n}_intent_{n}": title for n, title in enumerate(["Pay", "Help", "Help"])}
    workspace = {
        "actions": [
            {"title": title, "condition": {"intent": name}} for name, title in titles.items()
        ],
        "intents": [{"intent": name, "examples": ["hi", "ho"]} for name in titles],
    }
    assert [intent for _, intent in read(write("skill.json", {"workspace": workspace}))][::2] == [
        "Pay",
        "Help (action_1_intent_1)",
        "Help (action_2_intent_2)",
    ]


def es_phrase(*parts, **fields):
    return {"data": [{"text": part} for part in parts], **fields}


def test_dialogflow_es(write_many, read):
    agent = write_many(
        {
            "agent.json": {"language": "en"},
            "entities/name_entries_en.json": [{"value": "Bo", "synonyms": ["Bo"]}],
            "intents/a_b.json": {"name": "greet"},
            "intents/a_b_usersays_en.json": [es_phrase("hi ", "Bo")],
            "intents/a_b_usersays_pt-br.json": [es_phrase("oi @sys.person:nome", isTemplate=True)],
            "intents/z.json": {"name": "z", "fallbackIntent": True},
            "intents/z_usersays_en.json": [es_phrase("eh")],
        }
    )
    assert read(agent, language="en") == HI_AND_EH
    assert read(agent, language="pt") == [("oi nome", "greet")]
    with pytest.warns(DataWarning, match="en, pt-br together.*--language"):
        assert len(read(agent)) == 3


def test_dialogflow_es_with_phrases_in_the_intent(write, read):
    path = write("a.json", {"name": "greet", "userSays": [es_phrase("hi ", "Bo")]})
    assert read(path) == HI_AND_EH[:1]


def test_dialogflow_cx(write_many, read):
    files = {"agent.json": {"displayName": "bot"}}
    for folder, intent in zip(["a%20b", "z"], CX_INTENTS, strict=True):
        fields = dict(intent)
        files[f"intents/{folder}/trainingPhrases/en.json"] = {
            "trainingPhrases": fields.pop("trainingPhrases")
        }
        files[f"intents/{folder}/another name.json"] = fields
    assert read(write_many(files), language="en") == HI_AND_EH


def test_lex_v2(write_many, read):
    def intent(*texts):
        return {"name": "call", "sampleUtterances": [{"utterance": text} for text in texts] or None}

    bot = write_many(
        {
            "Manifest.json": {"metaData": {"fileFormat": "LexJson"}},
            "Bot/BotLocales/en_US/Intents/call/Intent.json": intent("call at {Time}"),
            "Bot/BotLocales/en_US/Intents/empty/Intent.json": intent(),
            "Bot/BotLocales/es_419/Intents/call/Intent.json": intent("llama"),
        }
    )
    assert read(bot, language="en-US") == [("call at Time", "call")]
    assert read(bot, language="es") == [("llama", "call")]


@pytest.mark.parametrize(
    ("line", "text"),
    [
        ("fly to {city:to=Oslo}", "fly to Oslo"),
        ("order {@pizza={@size=big} {@kind = hawaii}}", "order big hawaii"),
        ("solve {sum=a=b}", "solve a=b"),
        ("size (large) please", "size (large) please"),
        (r"type \{a\} or \[b\]", "type {a} or [b]"),
        ("^[please] (add|put) {Item.Any} [(on|to) it]", "add Item"),
        ("show(the|my){kind}list[s]", "show the kind list"),
        ("[hello]", "hello"),
    ],
)
def test_a_line_of_lu_is_one_plain_utterance(write, read, line, text):
    assert read(write("app.lu", f"# a\n- {line}\n")) == [(text, "a")]


def test_lu_entities_answers_and_references_are_no_utterances(write, read):
    content = """\
> !# @app.culture = de-de
# a
- hallo
- [more](./more.lu#a)
@ list city =
    - Oslo :
# ? a question
- its variant
```markdown
# an answer
- in a list
```
# b
- tschüss
$city:Oslo=
- Christiania
"""
    with pytest.warns(DataWarning, match=r"app\.lu:4: this reference"):
        assert read(write("app.lu", content), language="de") == [("hallo", "a"), ("tschüss", "b")]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ({"a": 1, "b": 2}, {}, r'no utterances in a known layout \(its keys are "a", "b"\)'),
        ('{\n"intents": [\n{"tag": "a",}]}', {}, r"export\.json:3: not valid JSON"),
        ({"counterexamples": [{"text": ["a"]}]}, {}, r"export\.json:4: expected text"),
        (WATSON, {"format": "alexa-json"}, r"no labelled utterances when read as alexa-json"),
    ],
)
def test_json_that_is_no_export_is_an_error(write, read, content, options, message):
    with pytest.raises(InputError, match=message):
        read(write("export.json", content), **options)
