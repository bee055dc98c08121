import pytest

from intentbench.core.errors import DataWarning
from intentbench.data.formats.predictions import read_answers, read_predictions


@pytest.fixture
def scored(write):
    """The (intent, guess) pairs that are scored, for a table that holds the given ones."""

    def scored(*pairs):
        rows = [{"text": "hi", "intent": intent, "predicted": guess} for intent, guess in pairs]
        return [(each.row.intent, each.predicted) for each in read_predictions(write("p", rows))]

    return scored


@pytest.mark.parametrize(
    ("intent", "guess"),
    [
        ("4", "4.0"),
        ("4.0", "4"),
        ("04", "4"),
        ("refund", "REFUND"),
        ("order.track", "order_track"),
        ("Track order", "TrackOrder"),
        ("refund", "#refund"),
        ("step 1.1", "step_1_1"),
    ],
)
def test_a_guess_in_another_spelling_is_right(scored, intent, guess):
    with pytest.warns(DataWarning, match=f'read the prediction "{guess}" as "{intent}"'):
        assert scored((intent, guess), ("40", "40")) == [(intent, intent), ("40", "40")]


@pytest.mark.parametrize(
    ("intent", "guess"), [("11", "1.1"), ("40", "4.0"), ("1", "-1"), ("C", "C#"), ("refund", "7")]
)
def test_a_guess_that_is_no_intent_is_named_and_wrong(scored, intent, guess):
    with pytest.warns(DataWarning, match=rf'count as wrong: "{guess}" \(2\)'):
        assert scored((intent, guess), (intent, guess)) == [(intent, guess)] * 2


def test_a_guess_that_fits_two_intents_is_given_to_neither(scored):
    pairs = [("a.b", "a_b"), ("a-b", "a-b")]
    with pytest.warns(DataWarning) as caught:
        assert scored(*pairs) == pairs
    assert '"a-b" and "a.b" differ only in spelling' in str(caught[0].message)
    assert 'count as wrong: "a_b"' in str(caught[1].message)


@pytest.mark.parametrize("name", ["None", "Default Fallback Intent"])
def test_a_vendors_fallback_is_out_of_scope(scored, name):
    with pytest.warns(DataWarning, match=f'read "{name}" as out of scope'):
        assert scored((name, name), (name, "a"), ("a", name)) == [
            (None, None),
            (None, "a"),
            ("a", None),
        ]


def test_an_intent_called_none_in_lower_case_is_ordinary(scored):
    assert scored(("none", "none")) == [("none", "none")]


def test_the_answers_recorded_for_hint3_need_no_respelling(shared):
    paths = list(shared.glob("data/hellohaptik/HINT3/*/preds/*.csv"))
    assert paths
    with pytest.warns(DataWarning, match="count as wrong"):
        assert all(read_predictions(path) == read_answers(path) for path in paths)
