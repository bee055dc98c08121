"""Which edits the gate lets through, which it stops, and what it then says."""

import random

import pytest

from intentbench.core.rows import Row
from intentbench.jobs.gate.baseline import Baseline
from intentbench.jobs.gate.text import headline
from tests.project import kinds
from tests.toys import INTENTS, bot, of, relabelled, utterances, without

ROWS = bot()
REFUNDS = of(ROWS, "refund")


def copied(rows, intent):
    return [Row(row.text, intent) for row in rows]


HARMLESS = {
    "nothing": ROWS,
    "reordered": random.Random(0).sample(ROWS, len(ROWS)),
    "recased": [Row(row.text.upper() + "!", row.intent) for row in ROWS],
    "reworded": [Row(f"{row.text} please", row.intent) for row in ROWS[::9]]
    + without(ROWS, ROWS[::9]),
    "added": bot(count=24),
    "dropped": without(ROWS, ROWS[::60]),
    "half replaced": [row for number, row in enumerate(bot(count=28)) if number % 3],
    "new intent": ROWS + utterances("wifi"),
    "renamed": relabelled(ROWS, REFUNDS, "money_back"),
    "renamed and trimmed": relabelled(without(ROWS, REFUNDS[:1]), REFUNDS, "money_back"),
}
HARMFUL = {
    "misfiled": relabelled(ROWS, REFUNDS[::4], "track"),
    "removed": without(ROWS, REFUNDS[4:]),
    "conflict": ROWS + copied(REFUNDS[::2], "refund_new"),
}


@pytest.mark.parametrize("edit", HARMLESS)
def test_a_harmless_edit_passes(project, edit):
    project.init(ROWS)
    verdict = project.gate(HARMLESS[edit])
    assert verdict.passed
    assert verdict.comparison.overall.paired == len(ROWS)


@pytest.mark.parametrize("edit", HARMFUL)
def test_a_harmful_edit_fails_and_names_its_intent(project, edit):
    project.init(ROWS)
    first = project.gate(HARMFUL[edit]).alarms[0]
    assert (first.kind, "refund" in first.message) == (edit, True)


@pytest.mark.parametrize("edit", ["misfiled", "conflict"])
def test_the_lines_at_fault_come_before_innocent_changes(project, edit):
    project.init(ROWS)
    rows = utterances("track", 24)[20:] + HARMFUL[edit]
    guilty = {f"bot.csv:{line}" for line, row in enumerate(rows, 2) if row not in bot(count=24)}
    culprits = project.gate(rows).culprits
    assert {each.place for each in culprits[: len(guilty)]} == guilty


@pytest.mark.filterwarnings("ignore:Trained on but not evaluated")
def test_removed_utterances_are_still_tested_and_blamed(project):
    project.init(ROWS)
    verdict = project.gate(without(ROWS, REFUNDS[1:]))
    assert verdict.comparison.broken
    assert {pair.row for pair in verdict.comparison.broken} <= set(REFUNDS[1:])
    assert {each.change.row for each in verdict.culprits} == set(REFUNDS[1:])
    assert {each.place for each in verdict.culprits} == {f"bot.csv:{ROWS.index(REFUNDS[0]) + 2}"}


@pytest.mark.parametrize("kept", [0, 4])
def test_the_headline_for_removed_rows_names_no_untouched_line(project, kept):
    project.init(ROWS)
    verdict = project.gate(without(ROWS, REFUNDS[kept:]))
    assert headline(verdict).endswith("; look at what was removed from refund.")


def test_new_wording_that_steals_an_intent_is_blamed(project):
    project.init(ROWS)
    thieves = [Row(f"{row.text} {word}", "track") for row in REFUNDS for word in ("now", "soon")]
    verdict = project.gate([*utterances("book", 24)[20:], *ROWS, *thieves])
    assert "collapse" in kinds(verdict)
    assert {each.change.row for each in verdict.culprits} == set(thieves)


def test_an_intent_too_small_for_any_test_is_still_guarded(project):
    small = utterances("wifi", 4)
    project.init(ROWS + small)
    verdict = project.gate(relabelled(ROWS + small, small[:1], "book"))
    assert not verdict.comparison.regression
    assert kinds(verdict) == ["collapse"]


def test_swapped_intents_fail_though_every_answer_matches_its_label(project):
    project.init(ROWS)
    swapped = relabelled(relabelled(ROWS, REFUNDS, "track"), of(ROWS, "track"), "refund")
    verdict = project.gate(swapped)
    assert verdict.metrics["accuracy"] == 1
    assert [a.intent for a in verdict.alarms if a.kind == "removed"] == ["refund", "track"]


def test_mending_wrong_labels_passes(project):
    project.init(relabelled(ROWS, REFUNDS[::5], "track"))
    verdict = project.gate(ROWS)
    assert verdict.passed
    assert verdict.comparison.overall.gained == len(REFUNDS[::5])


def test_splitting_an_intent_along_its_seam_passes(project):
    wifi = utterances("wifi", 15)
    project.init(ROWS + copied(wifi, "hours"))
    assert project.gate(ROWS + wifi).passed


def test_starving_an_intent_fails_even_if_the_model_copes(project):
    project.answer(ROWS)
    project.init(ROWS, "remote")
    [alarm] = project.gate(HARMFUL["removed"]).alarms
    assert alarm.message == "refund went from 20 examples that fit it to 4."


@pytest.mark.filterwarnings("ignore:Trained on but not evaluated")
def test_dropping_a_lone_row_that_was_an_intent_fails(project):
    project.init(ROWS + utterances("wifi", 1))
    verdict = project.gate(ROWS)
    assert kinds(verdict) == ["removed"]
    assert "Intents that are gone: wifi." in verdict.notes


def test_a_removed_intent_fails_until_it_is_accepted(project):
    project.init(ROWS)
    rows = without(ROWS, REFUNDS)
    assert project.gate(rows).alarms[0].message == "refund lost all of its examples (20)."
    accepting = project.gate(rows, update=True)
    assert accepting.passed
    assert accepting.accepted[0].kind == "removed"
    assert project.gate(rows).passed


def test_renamed_and_new_intents_are_noted(project):
    project.init(ROWS)
    notes = project.gate(HARMLESS["renamed"] + utterances("wifi")).notes
    assert "refund renamed to money_back" in notes[0]
    assert "New intents: wifi." in notes


def test_an_intent_left_in_one_fold_is_spread_again(project):
    rows = bot(INTENTS[:2])
    project.init(rows)
    kept = of(
        [
            Row(line.text, line.intent)
            for line in Baseline.read(project.baseline).train
            if line.fold == 0
        ],
        "book",
    )
    assert kinds(project.gate(of(rows, "cancel") + kept))[0] == "removed"


@pytest.mark.parametrize("edit", HARMFUL)
def test_a_test_file_that_lacks_the_intent_does_not_excuse_harm(project, edit):
    project.init(ROWS, test=project.write(utterances("book", 28)[20:], "test.csv"))
    assert kinds(project.gate(HARMFUL[edit]))[0] == edit


@pytest.mark.filterwarnings("ignore:.*have no training rows")
def test_a_test_file_is_what_gets_scored(project):
    test = without(bot(count=28), ROWS)
    project.init(ROWS, test=project.write(test, "test.csv"))
    assert project.gate(HARMLESS["dropped"]).passed
    verdict = project.gate(without(ROWS, REFUNDS))
    assert {pair.row for pair in verdict.comparison.broken} == set(of(test, "refund"))
    assert all(pair.row.file == "test.csv" for pair in verdict.comparison.broken)


@pytest.mark.parametrize(("left", "alarms"), [(2, []), (3, ["unchecked"])])
def test_a_baseline_cannot_ask_again_the_rows_that_leave_the_test_file(project, left, alarms):
    test = without(bot(count=28), ROWS)
    project.init(ROWS, test=project.write(test, "test.csv"))
    project.write(test[left:], "test.csv")
    assert kinds(project.gate(ROWS)) == alarms
