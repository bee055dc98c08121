"""Tools, skills, flows and tables of descriptions, in the shapes that their specifications give."""

import json
import zipfile
from pathlib import Path

import pytest
import yaml

import intentbench
from intentbench.core.errors import DataWarning, InputError
from intentbench.core.rows import Row
from intentbench.registry.base import ReadOptions

DESCRIBED = {"refund": "Gives money back.", "cancel_order": "Stops an order: before it ships."}
SCHEMA = {"type": "object", "properties": {"id": {"type": "integer", "minimum": 1}}}
FUNCTIONS = [{"name": n, "description": d, "parameters": SCHEMA} for n, d in DESCRIBED.items()]
MCP = [
    {"name": n, "title": "T", "description": d, "inputSchema": SCHEMA} for n, d in DESCRIBED.items()
]
TOOLS = {
    "chat": [{"type": "function", "function": each} for each in FUNCTIONS],
    "request": {"model": "m", "tools": [{"type": "function", "function": f} for f in FUNCTIONS]},
    "responses": [{"type": "function", **each} for each in FUNCTIONS],
    "namespace": [
        {
            "type": "namespace",
            "name": "shop",
            "tools": [{"type": "function", **f} for f in FUNCTIONS],
        }
    ],
    "functions": {"functions": FUNCTIONS},
    "anthropic": [
        {"name": n, "description": d, "input_schema": SCHEMA} for n, d in DESCRIBED.items()
    ],
    "mcp": {"tools": MCP},
    "json-rpc": {"jsonrpc": "2.0", "id": 1, "result": {"tools": MCP}},
}
FLOWS = """\
flows:
  refund:
    name: give a refund
    description: Gives money back.
    steps: [{action: utter_done}]
  cancel_order:
    if: slots.signed_in
    description: "Stops an order: before it ships."
    steps: []
  linked_only:
    if: False
    description: Never chosen.
  pattern_chitchat:
    description: Repairs the conversation.
"""
NLU = "nlu:\n- intent: greet\n  examples: |\n    - hi\n- intent: bye\n  examples: |\n    - bye\n"

pytestmark = pytest.mark.filterwarnings("error::intentbench.core.errors.DataWarning")


@pytest.fixture(autouse=True)
def _in_a_fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    text = content if isinstance(content, str) else json.dumps(content, indent=2)
    Path(name).write_text(text, encoding="utf-8")
    return name


def load(data, test=None, **options):
    return intentbench.load_split(Path(data), test=test, options=ReadOptions(**options))


def described(data, **options):
    return {each.intent: each.text for each in load(data, **options).descriptions}


def write_skills():
    for name, text in DESCRIBED.items():
        write(
            f"skills/{name}/SKILL.md", f"---\nname: {name}\ndescription: >\n  {text}\n---\n# a: [\n"
        )
    write("skills/refund/assets/phrases.csv", "text,intent\nhi,greet\nbye,bye\n")
    write("skills/refund/assets/broken.json", '{"intent": ')


@pytest.mark.parametrize("dump", [json.dumps, yaml.safe_dump])
@pytest.mark.parametrize("shape", TOOLS)
def test_every_apis_tools_give_the_same_definitions(shape, dump):
    name = "tools.json" if dump is json.dumps else "tools.yaml"

    split = load(write(name, dump(TOOLS[shape], indent=2)))

    assert [json.loads(each.tool) for each in split.descriptions] == FUNCTIONS
    assert (split.train, split.intents) == ([], sorted(DESCRIBED))
    lines = Path(name).read_text().split("\n")
    assert all(each.text in lines[each.line - 1] for each in split.descriptions)


def test_a_tool_with_no_description_is_still_an_intent_and_a_built_in_one_is_not():
    tools = [{"name": "ping", "input_schema": {}}, {"type": "web_search_20250305", "name": "web"}]

    with pytest.warns(DataWarning, match="tools.json:6: left out the built-in tool"):
        assert described(write("tools.json", tools)) == {"ping": ""}


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ({"tools": MCP, "nextCursor": "abc"}, "tools.json: is one page of a longer list"),
        (TOOLS["anthropic"] * 2, r'json:\d+: "refund" is already described at tools.json:4'),
        ([*TOOLS["anthropic"], {"description": "Nameless."}], r"json:\d+: .* no name"),
        ([*TOOLS["anthropic"], "refund"], r"json:\d+: expected an entry"),
        ([{"name": "a", "description": ["x"], "input_schema": {}}], "json:4: expected text"),
        ([{"name": "a", "description": "x", "input_schema": "y"}], "json:5: expected a JSON Sch"),
        ('[{"name": "a",\n"input_schema": {},}]', "tools.json:2: not valid JSON"),
    ],
)
def test_a_malformed_file_gets_its_place_and_cause(content, problem):
    with pytest.raises(InputError, match=problem):
        load(write("tools.json", content))


def test_skills_are_read_without_their_attachments_from_a_folder_or_a_zip():
    write_skills()
    write(
        "skills/manual/SKILL.md",
        "---\ndescription: By hand.\ndisable-model-invocation: true\n---\n",
    )
    with zipfile.ZipFile("skills.zip", "w") as archive:
        for path in Path("skills").rglob("*.*"):
            archive.write(path)

    assert described("skills") == described("skills.zip") == DESCRIBED
    assert not load("skills").train


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("# No front matter\n", "SKILL.md:1: has no front matter"),
        ("---\nname: x\ndescription: Use when: asked\n---\n", "SKILL.md:3: not valid YAML"),
    ],
)
def test_one_broken_skill_is_an_error_and_not_a_missing_intent(text, problem):
    write_skills()
    write("skills/x/SKILL.md", text)

    with pytest.raises(InputError, match=problem):
        load("skills")


def test_a_skills_own_evals_are_its_test_cases_and_are_never_trained_on():
    write_skills()
    queries = [
        {"query": "pay me", "should_trigger": True},
        {"query": "hm", "should_trigger": False},
    ]
    write("skills/refund/evals/triggers.json", queries)

    split = load("skills", "skills")

    assert (split.train, split.test) == ([], [Row("pay me", "refund"), Row("hm", None)])


def test_flows_that_are_never_chosen_are_left_out():
    write("bot/domain.yml", "version: '3.1'\n")
    write("bot/db/contacts.csv", "text,intent\na,b\n")
    write("bot/data/flows.yml", FLOWS)

    with pytest.warns(DataWarning, match="left out db/contacts.csv"):
        assert described("bot") == DESCRIBED


@pytest.mark.parametrize("flows", ["data/flows.yml", "data/nlu.yml"])
def test_a_rasa_folder_with_examples_gives_its_flows_only_when_asked(flows):
    write("data/nlu.yml", NLU)
    write(flows, NLU * ("nlu" in flows) + FLOWS)

    for options in ({}, {"format": "rasa-yaml", "leave_out": ()}):
        assert load("data", **options).intents == ["bye", "greet"]
    assert load("data", format="rasa-flows").intents == sorted(DESCRIBED)


def test_rasas_test_cases_give_the_flow_that_each_message_starts():
    steps = [
        {"user": "pay me", "commands": ['StartFlow("refund")', "SetSlot(id, 4)"]},
        {"utter": "utter_done"},
        {"user": "stop it", "assertions": [{"flow_started": {"flow_ids": ["cancel_order"]}}]},
        {"user": "nice day", "commands": ["ChitChat()"]},
        {"user": "4", "commands": ["SetSlot(id, 4)"]},
    ]
    write("cases.yml", yaml.safe_dump({"test_cases": [{"test_case": "a", "steps": steps}]}))

    with pytest.warns(DataWarning, match="left out a message that starts nothing"):
        test = load(write("flows.yml", FLOWS), "cases.yml").test

    assert test == [Row("pay me", "refund"), Row("stop it", "cancel_order"), Row("nice day", None)]


def test_descriptions_are_read_beside_routes_and_topics():
    routes = [
        {"name": "refund", "utterances": ["pay me"], "description": "Gives money back."},
        {"name": "greet", "utterances": ["hi"], "description": None},
    ]
    topic = "modelDescription: Says hi.\nbeginDialog:\n  kind: OnRecognizedIntent\n  intent: {}\n"

    assert described(write("routes.json", {"routes": routes})) == {"refund": "Gives money back."}
    assert described(write("topics/Greet.mcs.yml", topic)) == {"Greet": "Says hi."}


TABLES = {
    "d.csv": "intent,description\n" + "".join(f"{n},{d}\n" for n, d in DESCRIBED.items()),
    "excel.csv": "Our tools;\n\nDescription;Tool Name\n"
    + "".join(f"{d};{n}\n;\n" for n, d in DESCRIBED.items()),
    "mapping.json": DESCRIBED,
    "nested.json": {"intents": {n: {"description": d} for n, d in DESCRIBED.items()}},
    "list.json": [{"name": n, "description": d} for n, d in DESCRIBED.items()],
    "mapping.yml": yaml.safe_dump(DESCRIBED),
}


@pytest.mark.parametrize("name", TABLES)
def test_a_table_or_mapping_is_a_bot_or_adds_to_one(name):
    write(name, TABLES[name])
    bot = write("bot.csv", "text,intent\npay me,refund\nstop it,cancel_order\nhi,greet\n")

    assert described(name) == described(bot, descriptions=name) == DESCRIBED
    assert len(load(bot, descriptions=name).train) == 3


def test_a_misspelt_intent_in_the_descriptions_is_named():
    bot = write("bot.csv", "text,intent\npay me,refunds\nstop it,cancel_order\n")

    with pytest.warns(DataWarning, match='d.csv:2: "refund" has no examples.*mean "refunds"'):
        load(bot, descriptions=write("d.csv", TABLES["d.csv"]))


@pytest.mark.filterwarnings("ignore::intentbench.core.errors.DataWarning")
def test_tickets_that_are_called_descriptions_stay_examples():
    rows = "".join(f"my thing number {at} is broken,{'ab'[at % 2]}\n" for at in range(8))

    split = load(write("tickets.csv", f"description,category\n{rows}"))

    assert (len(split.train), split.descriptions) == (8, [])


def test_descriptions_are_no_test_set_and_alone_cannot_be_cross_validated(cli):
    write("tools.json", TOOLS["chat"])

    assert "no test cases" in cli("run", "tools.json", "--test", "tools.json").err
    assert "with --test" in cli("run", "tools.json", "--model", "tfidf").err
    shown = cli("show", "tools.json", "--json").json
    assert (shown["intents"], shown["utterances"], shown["descriptions"]) == (2, 0, DESCRIBED)
