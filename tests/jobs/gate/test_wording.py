"""A gate's output must make sense to someone who has not read the manual."""

import re
from pathlib import Path

import pytest

from intentbench.core.rows import Row
from intentbench.jobs import gate
from intentbench.jobs.gate.next_steps import HOW_TO_ACCEPT, NEXT_STEPS, WRITE_BASELINE
from intentbench.jobs.gate.wording import gate_markdown, gate_text, next_steps
from tests.project import kinds
from tests.toys import bot, of, relabelled, utterances, without

ROWS = bot()
REFUNDS = of(ROWS, "refund")


def said(verdict):
    return " ".join(gate_text(verdict).split())


def test_every_kind_of_alarm_says_what_to_do():
    sources = "".join(path.read_text("utf-8") for path in Path(gate.__file__).parent.glob("*.py"))
    assert set(re.findall(r'Alarm\(\s*"([\w-]+)"', sources)) == set(NEXT_STEPS)


def test_a_failure_whose_accuracy_rose_shows_both_figures_and_says_why(project):
    project.answer(ROWS, wrong=REFUNDS[:6])
    project.init(ROWS, "remote")
    project.answer(ROWS, wrong=REFUNDS[:1])

    verdict = project.gate(without(ROWS, of(ROWS, "track")[4:]))

    assert not verdict.passed
    assert "accuracy 99.0% on 104 in-scope rows (95.0% at the baseline)" in said(verdict)
    assert "Accuracy did not fall, but" in said(verdict)
    assert "right answers went from 114 to 119 out of 120" in said(verdict)


@pytest.mark.parametrize("threshold", [0, 0.95])
def test_the_baselines_accuracy_is_the_one_that_was_printed_then(project, threshold):
    rows = [*relabelled(ROWS, REFUNDS[:3], "track"), *ROWS[:5], Row("zorp", None)]
    then = project.init(rows, "tfidf", threshold=threshold).metrics["accuracy"]

    assert project.gate(ROWS).baseline_accuracy == pytest.approx(then)
    assert then < 1


def test_an_accuracy_that_the_baseline_cannot_give_is_not_shown(project):
    project.answer(ROWS)
    project.init(ROWS, "remote", threshold=0.95)
    assert "at the baseline)" not in said(project.gate(ROWS))


def test_the_changes_are_counted_in_words(project):
    project.init(ROWS)
    copies = [Row(row.text, "track") for row in REFUNDS[:3]]

    verdict = project.gate([*ROWS, *utterances("track", 22)[20:], *copies])

    assert "2 utterances added, 3 utterances copied to a second intent." in said(verdict)


def test_a_wrong_new_label_is_a_changed_line_and_not_a_broken_utterance(project):
    project.answer(ROWS)
    project.init(ROWS, "remote")

    verdict = project.gate(relabelled(ROWS, REFUNDS[:8], "track"))

    assert len(verdict.comparison.broken) == 8
    assert said(verdict).count("moved from refund to track") == 8
    assert "broke:" not in said(verdict)
    assert "broke**" not in gate_markdown(verdict)
    assert next_steps(verdict)[0] == NEXT_STEPS["moved"]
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
    assert next_steps(verdict) == [NEXT_STEPS["must-pass"]]
    assert "did not fall" not in said(verdict)

    project.baseline.unlink()
    verdict = project.gate(ROWS)
    assert kinds(verdict) == ["baseline", "must-pass"]
    assert next_steps(verdict) == [WRITE_BASELINE, NEXT_STEPS["must-pass"]]


def test_swapped_intents_are_not_said_to_keep_their_right_answers(project):
    project.init(ROWS, "tfidf")
    other = {"refund": "track", "track": "refund"}

    verdict = project.gate([Row(row.text, other.get(row.intent, row.intent)) for row in ROWS])

    assert not verdict.passed
    assert "still has" not in said(verdict)
    assert f"The new labels count as right, here for {2 * len(REFUNDS)} utterances" in said(verdict)


def test_a_merge_does_not_make_the_baseline_stale(project):
    project.init(ROWS, "tfidf")

    verdict = project.gate(relabelled(ROWS, REFUNDS, "track"))

    assert "merged" in kinds(verdict)
    assert "stale" not in said(verdict)


def test_an_utterance_that_gains_a_second_label_is_named(project):
    project.init(ROWS, "tfidf")

    verdict = project.gate([*ROWS, Row(REFUNDS[0].text, "track")])

    assert f':{len(ROWS) + 2}: "{REFUNDS[0].text}" is now under both refund and' in said(verdict)
