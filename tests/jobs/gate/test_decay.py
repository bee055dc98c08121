"""Many small changes, each of which passes."""

import pytest

from intentbench.core.rows import Row
from tests.project import kinds
from tests.toys import bot, of, utterances, without

ROWS = bot()
REFUNDS = of(ROWS, "refund")


def accept(project, rows):
    """The kinds of alarm that an update accepts."""
    return [alarm.kind for alarm in project.gate(rows, update=True).accepted]


def test_answers_that_an_intent_loses_one_by_one_add_up(project):
    project.answer(ROWS)
    project.init(ROWS, "remote")
    outcomes = []
    for lost in range(1, 7):
        project.answer(ROWS, REFUNDS[:lost])
        outcomes.append(project.gate(ROWS, update=True).accepted)

    assert [len(alarms) for alarms in outcomes] == [0, 0, 0, 0, 1, 0]
    assert outcomes[4][0].message.startswith("refund fell from 20 to 15 right answers out of 20")


def test_answers_that_are_lost_all_over_add_up(project):
    project.answer(ROWS)
    project.init(ROWS, "remote")
    outcomes = []
    for lost in (3, 6):
        project.answer(ROWS, ROWS[::20][:lost])
        outcomes.append(accept(project, ROWS))

    assert outcomes == [[], ["decay"]]


def test_answers_that_come_back_do_not_add_up(project):
    project.answer(ROWS)
    project.init(ROWS, "remote")
    for turn in range(5):
        project.answer(ROWS, REFUNDS[2 * turn : 2 * turn + 2])
        assert accept(project, ROWS) == []


def test_examples_that_leave_a_few_at_a_time_add_up(project):
    project.init(ROWS)

    outcomes = [accept(project, without(ROWS, REFUNDS[::2][:gone])) for gone in (5, 10)]
    outcomes.append(accept(project, without(ROWS, [*REFUNDS[::2], REFUNDS[1]])))

    assert outcomes == [[], [], ["decay"]]


def test_new_intents_warn_and_then_fail_until_the_baseline_guards_them(project):
    project.init(ROWS)
    two = ROWS + utterances("wifi") + utterances("park")
    assert "stale" in project.gate(two).warnings[0]
    assert project.gate(two).passed

    three = two + utterances("menu")
    assert "only 6 of the bot's 9 intents" in project.gate(three).alarms[0].message
    assert accept(project, three) == ["stale"]
    assert not project.gate(three).warnings


@pytest.mark.parametrize(("count", "alarms"), [(20, []), (21, ["stale"])])
def test_a_baseline_must_guard_half_of_the_rows(project, count, alarms):
    project.init(bot(count=10))

    assert kinds(project.gate(bot(count=count))) == alarms


def test_rows_that_take_old_ones_places_are_guarded_by_them(project):
    project.init(ROWS)

    verdict = project.gate([Row(f"{row.text} please", row.intent) for row in ROWS])

    assert (verdict.passed, verdict.warnings) == (True, [])
