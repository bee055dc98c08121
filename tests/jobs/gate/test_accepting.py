"""An update accepts the alarms that its author saw, in the reviewer's sight, and no others."""

import json

import pytest

import intentbench
from intentbench.core.rows import Row
from tests.project import kinds
from tests.repository import Repository
from tests.toys import bot, of, utterances, without

ROWS = bot()
REFUNDS = of(ROWS, "refund")
HARMED = without(ROWS, REFUNDS)


@pytest.fixture
def accepted(project, repository):
    """The branch has removed an intent, and accepted that."""
    assert project.gate(HARMED, update=True).passed
    repository.commit()
    return repository


def test_the_summary_opens_with_what_was_accepted(project, accepted, cli):
    project.init(HARMED, "tfidf", name="another")

    assert cli("gate", "--summary", "a.md").status == 0
    assert project.pytest("--ib-summary", "b.md").ret == 0

    for name in ("a.md", "b.md"):
        heading, _, first, *_ = (project.folder / name).read_text().splitlines()
        assert heading.startswith("### Accepted by the author")
        assert first == "- refund lost all of its examples (20)."


def test_a_further_removal_is_not_covered(project, accepted):
    verdict = project.gate(without(HARMED, of(ROWS, "track")))

    assert [alarm.intent for alarm in verdict.alarms] == ["track"]
    assert [alarm.intent for alarm in verdict.accepted] == ["refund"]


def test_the_same_alarm_is_not_covered_once_it_has_grown(project, repository):
    project.gate(without(ROWS, REFUNDS[7:]), update=True)

    assert project.gate(without(ROWS, REFUNDS[7:])).passed
    assert "removed" in kinds(project.gate(without(ROWS, REFUNDS[6:])))


def test_a_setting_is_accepted_at_its_value(project, repository):
    project.configure("min_drop = 0.02")
    intentbench.gate(update=True)
    assert intentbench.gate().passed

    project.config.write_text(project.config.read_text().replace("= 0.02", "= 0.5"))
    assert kinds(intentbench.gate()) == ["loosened"]


def test_it_outlasts_sound_changes_on_either_branch(project, accepted):
    accepted.git("checkout", "main")
    project.write(utterances("wifi") + ROWS)
    accepted.commit()
    accepted.git("checkout", "edit")
    accepted.git("merge", "main", "-m", "Merge")

    assert project.gate(utterances("wifi") + HARMED + utterances("track", 24)[20:]).passed


def test_it_is_spent_once_merged(project, accepted):
    accepted.git("checkout", "main")
    accepted.git("merge", "--no-ff", "edit", "-m", "Merge")
    assert kinds(intentbench.gate()) == []
    project.write(ROWS)
    accepted.commit()
    accepted.branch("again")

    assert kinds(project.gate(HARMED)) == ["removed"]
    intentbench.gate(update=True)
    assert intentbench.gate().passed


def test_more_lost_answers_of_a_model_of_your_own_are_not_covered(project):
    repository = Repository.create(project.folder)
    project.answer(ROWS)
    project.init(ROWS, "remote")
    repository.commit()
    project.answer(ROWS, REFUNDS[:10])
    assert intentbench.gate(update=True).accepted

    assert intentbench.gate().passed
    project.answer(ROWS, REFUNDS[1:11])
    assert kinds(intentbench.gate()) == ["drop", "collapse"]


def test_a_floor_cannot_be_accepted_even_by_hand(project, accepted):
    project.configure('must_pass.book = ["tracka"]')
    assert kinds(intentbench.gate(update=True)) == ["must-pass"]
    stored = json.loads(project.baseline.read_bytes())
    stored["accepted"] += [stored["accepted"][0] | {"kind": "must-pass", "intent": "book"}]
    project.baseline.write_text(json.dumps(stored))

    assert kinds(intentbench.gate()) == ["must-pass"]


def test_updating_twice_changes_nothing(project, accepted):
    intentbench.gate(update=True)

    assert accepted.git("status", "--porcelain") == ""


def test_an_accepted_conflict_covers_no_other(project, repository):
    copies = [Row(row.text, "track") for row in REFUNDS[:2]]
    project.gate(ROWS + copies[:1], update=True)

    assert kinds(project.gate(ROWS + copies)) == ["conflict"]


def test_the_headline_points_past_what_was_accepted(project, repository):
    copies = [Row(row.text, "track") for row in REFUNDS[:2]]
    project.gate(ROWS + copies[:1], update=True)

    assert [each.place for each in project.gate(ROWS + copies).culprits] == ["bot.csv:123"]


def test_acceptances_gather_on_a_branch_that_is_merged_later(project, accepted):
    accepted.branch("feature", "edit")
    project.gate(without(HARMED, of(ROWS, "track")), update=True, against="edit")

    assert [alarm.intent for alarm in intentbench.gate().accepted] == ["refund", "track"]
