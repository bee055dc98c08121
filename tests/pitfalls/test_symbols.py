"""Which texts count as the same one."""

import pytest

import intentbench
from intentbench import Row
from tests import toys


def conflicts(project, first, second):
    data = project.write([Row(first, "one"), Row(second, "two")])
    findings = intentbench.audit(data, ignore=["suspect-label", "overlap"])
    return "conflict" in {finding.kind for finding in findings}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("teach me C", "teach me C#"),
        ("play it in F.", "play it in F#."),
        ("send 1.50", "send 150"),
        ("send 1,50", "send 15,0"),
        ("send ١٫٥", "send ١٥"),
        ("set it to -5", "set it to 5"),
        ("it says (-$5)", "it says ($5)"),
        ("add .5", "add 5"),
        ("add -.5", "add -5"),
        ("tip 10%", "tip 10"),
        ("tip 10 ％", "tip 10"),
        ("wake me at 1:30", "wake me at 130"),
        ("1/2 a cup", "12 a cup"),
        ("what is 6 / 2", "what is 6 * 2"),
        ("2-3 days", "23 days"),
    ],
)
def test_a_mark_within_a_name_or_a_number_makes_another_text(project, first, second):
    assert not conflicts(project, first, second)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Teach me C#!", "teach  me c#"),
        ("send 1.50.", "Send 1.50"),
        ("I want 5, please", "i want 5 please"),
        ("wait...5 more", "wait5 more"),
        ("yes - 5 please", "yes 5 please"),
        ("it's order #12", "its order 12"),
        ("covid-19 rules?", "COVID19 rules"),
        ("¿Cuánto cuesta?", "cuánto cuesta"),
        ("多少钱？", "多少钱"),
    ],
)
def test_case_spacing_and_sentence_punctuation_make_no_difference(project, first, second):
    assert conflicts(project, first, second)


def test_the_gate_sees_a_change_of_symbol_as_an_edit(project):
    project.init([*toys.bot(), Row("booka the bookb in C", "book")])

    verdict = project.gate([*toys.bot(), Row("booka the bookb in C#", "book")])

    assert "1 utterance added, 1 utterance removed" in verdict.notes[0]
