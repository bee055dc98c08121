"""A gate's output must make sense to someone who has not read the manual."""

import pytest

from intentbench.core.rows import Row
from intentbench.jobs.gate.text import (
    HOW_TO_ACCEPT,
    WRITE_BASELINE,
    gate_markdown,
    gate_text,
    next_steps,
)
from tests.project import kinds
from tests.toys import bot, of, relabelled, utterances

ROWS = bot()
REFUNDS = of(ROWS, "refund")


def said(verdict):
    return " ".join(gate_text(verdict).split())


@pytest.mark.parametrize("threshold", [0, 0.95])
def test_the_baselines_accuracy_is_the_one_that_was_printed_then(project, threshold):
    rows = [*relabelled(ROWS, REFUNDS[:3], "track"), *ROWS[:5], Row("zorp", None)]
    then = project.init(rows, "tfidf", threshold=threshold).metrics["accuracy"]

    assert project.gate(ROWS).baseline_accuracy == pytest.approx(then)
    assert then < 1


def test_an_accuracy_that_the_baseline_cannot_give_is_not_shown(project):
    project.answer(ROWS)
    project.init(ROWS, "remote", threshold=0.95)
    assert "before)" not in said(project.gate(ROWS))


def test_the_changes_are_counted_in_words(project):
    project.init(ROWS)
    copies = [Row(row.text, "track") for row in REFUNDS[:3]]

    verdict = project.gate([*ROWS, *utterances("track", 22)[20:], *copies])

    assert "2 utterances added, 3 utterances copied." in said(verdict)


def test_a_wrong_new_label_is_a_changed_line_and_not_a_broken_utterance(project):
    project.answer(ROWS)
    project.init(ROWS, "remote")

    verdict = project.gate(relabelled(ROWS, REFUNDS[:8], "track"))

    assert len(verdict.comparison.broken) == 8
    assert said(verdict).count("moved from refund to track") == 8
    assert "broke:" not in said(verdict)
    assert "broke**" not in gate_markdown(verdict)
    assert gate_text(verdict).endswith(HOW_TO_ACCEPT)
    assert gate_markdown(verdict).endswith(HOW_TO_ACCEPT)


def test_a_relabelled_test_row_is_listed_with_both_labels(project):
    tests = utterances("refund", 30)[20:]
    project.init(ROWS, test=project.write(tests, "test.csv"))
    project.write(relabelled(tests, tests[:6], "track"), "test.csv")

    text = said(project.gate(ROWS))

    assert text.count("from refund to track, but a bot that has not seen it answers refund") == 6
    assert "broke:" not in text


def test_a_new_baseline_is_offered_only_where_it_would_help(project):
    project.init(ROWS)
    project.configure(f'must_refuse = ["{REFUNDS[0].text}"]')
    verdict = project.gate(ROWS)
    assert "--update" not in said(verdict)

    project.baseline.unlink()
    verdict = project.gate(ROWS)
    assert kinds(verdict) == ["unchecked", "must-pass"]
    assert next_steps(verdict)[-1] == WRITE_BASELINE


def test_an_utterance_under_a_second_intent_fails_with_both_lines(project):
    project.init(ROWS, "tfidf")

    [alarm] = project.gate([*ROWS, Row(f"{REFUNDS[0].text.upper()}!", "track")]).alarms

    assert alarm.kind == "conflict"
    assert alarm.message.endswith("is now under refund (bot.csv:82) and track (bot.csv:122).")
