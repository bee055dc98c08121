"""What a threshold trades, against a count by hand."""

from statistics import fmean

import pytest
from hypothesis import given

from intentbench.core.rows import Answer, Row
from intentbench.metrics.scores import advise, trade_offs
from tests.strategies import answer_lists, confidences

ANSWERS = [
    Answer(Row("a", "zoo"), "bank", 0.2),
    Answer(Row("b", None), "zoo", 0.43),
    Answer(Row("c", "zoo"), "zoo", 0.6),
    Answer(Row("d", "zoo"), "zoo", 0.7),
    Answer(Row("e", "zoo"), "zoo", 0.8),
]


@given(answers=answer_lists, threshold=confidences)
def test_wrong_is_a_share_of_the_answers_and_unanswered_of_the_in_scope_rows(answers, threshold):
    def is_answered(answer):
        return answer.predicted is not None and answer.confidence >= threshold

    wrong = [each.predicted != each.row.intent for each in answers if is_answered(each)]
    unanswered = [not is_answered(each) for each in answers if each.row.intent]

    [found] = trade_offs(answers, [threshold])

    assert (found.threshold, found.answers) == (threshold, len(wrong))
    assert found.in_scope == len(unanswered)
    assert found.wrong == (pytest.approx(fmean(wrong)) if wrong else None)
    assert found.unanswered == pytest.approx(fmean(unanswered or [0]))


@pytest.mark.parametrize(
    ("max_wrong", "threshold", "wrong"),
    [(0.4, 0, 0.4), (0.39, 0.21, 0.25), (0.25, 0.21, 0.25), (0.24, 0.44, 0), (0, 0.44, 0)],
)
def test_the_advice_is_the_lowest_threshold_within_the_budget(max_wrong, threshold, wrong):
    advice = advise(ANSWERS, max_wrong, "validation")

    assert (advice.recommended.threshold, advice.recommended.wrong) == (threshold, wrong)
    assert (advice.max_wrong, advice.chosen_on, advice.on_test) == (max_wrong, "validation", None)
    assert [each.threshold for each in advice.curve] == [step / 100 for step in range(101)]


def test_test_rows_are_measured_at_the_threshold_and_have_no_say_in_it():
    test = [Answer(Row("f", "zoo"), "zoo", 0.3), Answer(Row("g", "zoo"), "bank", 0.99)]

    advice = advise(ANSWERS, 0, "validation", test)

    assert advice.recommended == advise(ANSWERS, 0, "validation").recommended
    on_test = advice.on_test
    assert (on_test.threshold, on_test.wrong, on_test.unanswered, advice.rows) == (0.44, 1, 0.5, 5)


def test_answering_nothing_is_not_advised():
    advice = advise(ANSWERS[:2], 0.5, "validation", ANSWERS)

    assert (advice.recommended, advice.on_test) == (None, None)
