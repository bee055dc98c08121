"""A gate on an agent's tools, which asks the team's own function or the default model."""

from pathlib import Path

import pytest

import intentbench
from intentbench.core.rows import Row
from intentbench.registry.base import ReadOptions
from tests.agent import CASES, TOOLS, write_agent
from tests.project import kinds
from tests.repository import Repository
from tests.toys import write_csv

OWN = "tests.agent:own_router"
SWAPPED = TOOLS | {"refund": TOOLS["weather"], "weather": TOOLS["refund"]}

pytestmark = pytest.mark.filterwarnings("ignore::intentbench.core.errors.DataWarning")


@pytest.fixture(params=["in git", "by its baseline"])
def start(request, project):
    def start(model=OWN, tools=TOOLS):
        write_agent(tools)
        verdict = intentbench.init("tools.json", test="cases.csv", model=model)
        if request.param == "in git":
            repository = Repository.create(project.folder)
            repository.commit()
            repository.branch("edit")
        return verdict

    return start


def gate(tools, cases=CASES, **arguments):
    write_agent(tools, cases)
    return intentbench.gate(**arguments)


def test_swapped_descriptions_are_blamed_and_no_case_is(start):
    start()

    verdict = gate(SWAPPED)

    assert {alarm.message for alarm in verdict.alarms if alarm.kind != "drop"} == {
        "The description of `refund` (tools.json:6) took 5 requests from `weather`.",
        "The description of `weather` (tools.json:38) took 5 requests from `refund`.",
    }
    assert {each.place for each in verdict.culprits} == {"tools.json:6", "tools.json:38"}


def test_the_default_model_gates_them_too_and_says_that_it_is_not_the_router(start, encoder):
    first = start("fast")

    assert any("not your router" in note for note in first.notes)
    assert gate(TOOLS | {"refund": "Reimburses a payment: refunds money that was paid."}).passed
    assert kinds(gate(SWAPPED))[0] == "description"


def test_the_default_model_notices_a_description_that_changed_its_subject(start, encoder):
    """The tool's name alone still wins its cases."""
    start("fast")

    verdict = gate(TOOLS | {"refund": "Says if it will be sunny or cold tomorrow."})

    assert "`refund` (tools.json:6)" in verdict.alarms[0].message


def test_the_default_model_notices_a_claim_on_anothers_work_but_not_a_disclaimer(start, encoder):
    start("fast")
    claim = "or cancel or stop an order before its shipping"

    assert not gate(TOOLS | {"refund": f"{TOOLS['refund']} It can also {claim}."}).passed
    assert gate(TOOLS | {"refund": f"{TOOLS['refund']} It does not {claim}."}).passed


def test_out_of_scope_cases_guard_a_model_that_refuses_nothing(project, encoder):
    things = ["colour", "colour today", "colour of all", "paint colour", "shade", "color"]
    cases = [*CASES, *(Row(f"what is your favourite {each}", None) for each in things)]
    write_agent(cases=cases)
    intentbench.init("tools.json", test="cases.csv")

    verdict = gate(
        TOOLS | {"weather": f"{TOOLS['weather']} Or what your favourite colour is."}, cases
    )

    assert "out-of-scope requests" in verdict.alarms[0].message


@pytest.mark.parametrize(
    ("text", "passes"),
    [
        ("Weather forecast with rain and heat.", True),
        ("Weather forecast with snow and heat.", False),
        ("On weather, rain, temperature", False),
    ],
)
def test_one_lost_case_fails_only_if_most_of_the_words_went(text, passes, start):
    start(tools=TOOLS | {"weather": "Weather forecast with rain and temperature, for any town."})

    assert (
        gate(TOOLS | {"weather": f"{text} For any town." if "with" in text else text}).passed
        == passes
    )


@pytest.mark.parametrize(
    ("text", "fault"), [("", "is empty"), (TOOLS["book_table"], "the same as that of `book_table`")]
)
def test_a_new_tool_must_have_a_description_of_its_own(text, fault, start):
    start()

    [alarm] = gate(TOOLS | {"extra": text}).alarms

    assert fault in alarm.message


def test_a_new_tool_passes_with_a_warning_and_a_change_that_nothing_tests_fails(start):
    start(tools=TOOLS | {"jokes": "Tells jokes."})

    verdict = gate(TOOLS | {"jokes": "Tells jokes.", "news": "Gives headlines."})

    assert verdict.passed
    assert "No case covers jokes, news" in verdict.warnings[0]
    assert kinds(gate(TOOLS | {"jokes": "Tells riddles."})) == ["unchecked"]


def test_a_tool_may_be_renamed_but_not_vanish_with_its_cases(start):
    start()
    others = {name: text for name, text in TOOLS.items() if name != "refund"}
    renamed = [Row(row.text, "repay") if row.intent == "refund" else row for row in CASES]

    assert gate({"repay": TOOLS["refund"]} | others, renamed).passed
    assert "removed" in kinds(gate(others, [row for row in CASES if row.intent != "refund"]))


def test_an_acceptance_covers_no_further_change(project):
    write_agent()
    repository = Repository.create(project.folder)
    intentbench.init("tools.json", test="cases.csv", model=OWN)
    repository.commit()
    repository.branch("edit")

    gate(TOOLS | {"weather": "Weather only."}, update=True)

    assert intentbench.gate().passed
    assert not gate(TOOLS | {"weather": "Nothing."}).passed


def test_descriptions_beside_examples_come_from_the_base_too(project):
    repository = Repository.create(project.folder)
    table = "intent,description\n" + "".join(f'{n},"{d}"\n' for n, d in TOOLS.items())
    Path("described.csv").write_text(table)
    write_csv(Path("cases.csv"), CASES)
    project.write([Row("hello there", "greet"), Row("goodbye now", "leave")])
    options = ReadOptions(descriptions="described.csv")
    intentbench.init("bot.csv", test="cases.csv", model="tfidf", options=options)
    repository.commit()
    repository.branch("edit")

    Path("described.csv").write_text(table.replace(TOOLS["weather"], ""))

    assert "`weather` (described.csv:4)" in intentbench.gate().alarms[0].message
