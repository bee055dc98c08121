"""Edits that replace many rows at once."""

import pytest

import intentbench
from intentbench import Row
from tests import toys
from tests.project import kinds

EXAMPLE = intentbench.load_split("example").train


@pytest.mark.parametrize("length", [12, 20, 22])
def test_cutting_every_text_short_fails_and_says_how_far_the_bot_fell(project, encoder, length):
    project.init(EXAMPLE, "fast")

    verdict = project.gate([Row(row.text[:length], row.intent) for row in EXAMPLE])

    assert verdict.alarms[0].kind == "rewritten"
    assert "accuracy on them fell from" in verdict.alarms[0].message


def test_replacing_half_of_the_rows_with_as_good_ones_passes(project):
    rows = toys.bot(count=28)
    project.init([row for number, row in enumerate(rows) if number % 3])

    verdict = project.gate([row for number, row in enumerate(rows) if number % 3 != 1])

    assert kinds(verdict) == []
