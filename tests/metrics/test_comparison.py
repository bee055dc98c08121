"""Where `compare` draws its lines, on runs whose flips are known."""

import pytest

import intentbench
from intentbench import Sensitivity
from tests import parrot
from tests.parrot import OUT_OF_SCOPE, TRAINING, write

pytestmark = pytest.mark.filterwarnings("ignore::intentbench.core.errors.DataWarning")


def flips(intent, *, lost=0, gained=0, right=0, wrong=0):
    """Rows on which the parrot's first and second answers are as the counts say."""
    scripts = [f"{intent} other"] * lost + [f"other {intent}"] * gained
    scripts += [intent] * right + ["other another"] * wrong
    return [(f"{intent}{number} {script}", intent) for number, script in enumerate(scripts)]


def spread_thin(*, lost=0, gained=0, right=0):
    """No intent has enough flips to collapse."""
    rows = [row for number in range(lost) for row in flips(f"l{number}x", lost=1)]
    return rows + flips("bank", gained=gained, right=right)


@pytest.fixture
def compare(project):
    """Compares the parrot's first answers to some rows with its second answers."""
    project(parrot.MODEL)

    def compare(rows, new_rows=None, *, thresholds=(0, 0), seeds=1, **sensitivity):
        for turn, test in enumerate([rows, new_rows or rows]):
            intentbench.run(
                write("train.csv", TRAINING),
                "parrot",
                test=write("test.csv", test),
                settings={"turn": turn},
                threshold=thresholds[turn],
                seeds=seeds,
                save=f"{turn}.json",
                options=intentbench.ReadOptions(out_of_scope=OUT_OF_SCOPE),
            )
        return intentbench.compare("0.json", "1.json", sensitivity=Sensitivity(**sensitivity))

    return compare


def counts(tally):
    return tally.paired, tally.was_right, tally.right, tally.lost, tally.gained


def test_flips_are_counted_overall_and_by_intent(compare):
    result = compare(flips("bank", lost=1, gained=2, right=4, wrong=8) + flips("zoo", lost=3))

    assert counts(result.overall) == (18, 8, 6, 4, 2)
    assert list(result.models) == ["parrot", "parrot"]
    assert {intent: counts(tally) for intent, tally in result.intents.items()} == {
        "bank": (15, 5, 6, 1, 2),
        "zoo": (3, 3, 0, 3, 0),
    }
    assert [(pair.row.intent, pair.answer) for pair in result.broken] == [
        *[("zoo", "other")] * 3,
        ("bank", "other"),
    ]


@pytest.mark.parametrize(
    ("lost", "gained", "sensitivity", "regression"),
    [
        (6, 0, {}, True),
        (5, 0, {}, False),
        (6, 1, {}, False),
        (0, 9, {"min_drop": 0}, False),
        (6, 0, {"alpha": 2**-5}, False),
        (5, 0, {"alpha": 0.07}, True),
        (9, 1, {"min_drop": 0.2}, True),
        (9, 1, {"min_drop": 0.21}, False),
    ],
)
def test_a_drop_must_be_significant_and_its_net_share_large_enough(
    compare, lost, gained, sensitivity, regression
):
    rows = spread_thin(lost=lost, gained=gained, right=40 - lost - gained)

    result = compare(rows, **sensitivity)

    assert (result.dropped, result.regression) == (regression, regression)


@pytest.mark.parametrize(("least", "collapsed"), [(0.5, ["zoo"]), (0.51, [])])
def test_an_intent_collapses_by_its_own_share_whatever_the_others_gain(compare, least, collapsed):
    rows = flips("zoo", lost=10, right=10) + flips("bank", gained=10)

    result = compare(rows, min_intent_drop=least)

    assert (result.dropped, list(result.collapsed)) == (False, collapsed)
    assert result.regression is bool(collapsed)


def test_intents_that_could_not_be_significant_do_not_dull_the_test_of_one_that_is(compare):
    rows = flips("zoo", lost=6) + flips("bank", gained=3) + flips("music", right=9)

    assert list(compare(rows).collapsed) == ["zoo"]


@pytest.mark.parametrize(
    ("thresholds", "lost", "gained"), [((0, 0.5), 0, 1), ((0, 0.51), 2, 1), ((0.51, 0), 1, 2)]
)
def test_each_run_answers_at_its_own_threshold(compare, thresholds, lost, gained):
    rows = [("a zoo:0.5", "zoo"), ("b zoo:0.5", "zoo"), ("c zoo:0.4", OUT_OF_SCOPE)]

    overall = compare(rows, thresholds=thresholds).overall

    assert (overall.lost, overall.gained) == (lost, gained)


def test_more_seeds_are_not_more_evidence(compare):
    assert counts(compare(flips("zoo", lost=3, right=1), seeds=2).overall) == (4, 4, 1, 3, 0)


def test_a_renamed_intent_loses_nothing(compare):
    texts = [f"q{number} zoo animals" for number in range(8)]

    result = compare([(text, "zoo") for text in texts], [(text, "animals") for text in texts])

    assert counts(result.overall) == counts(result.intents["animals"]) == (8, 8, 8, 0, 0)


def test_a_text_with_two_labels_is_judged_under_each(compare):
    result = compare([("q zoo bank", "bank"), ("q zoo bank", "zoo")])

    assert (result.intents["zoo"].lost, result.intents["bank"].gained) == (1, 1)


def test_too_few_rows_to_show_a_drop_of_five_points_are_said_to_be_so(compare):
    [warning] = compare(flips("zoo", right=119)).warnings

    assert "at least 6 of its 119" in warning
    assert not compare(flips("zoo", right=120)).warnings


@pytest.mark.parametrize(
    ("small", "named"),
    [
        ("a", "a has"),
        ("abcde", "a, b, c, d, e have"),
        ("ihgfedcba", "a, b, c, d, e, f, g, h and 1 more have"),
    ],
)
def test_intents_too_small_to_show_a_drop_are_named(compare, small, named):
    rows = flips("zoo", right=110) + flips("bank", right=6) + flips(OUT_OF_SCOPE, right=1)
    rows += [row for intent in small for row in flips(intent, right=5)]

    [warning] = compare(rows).warnings

    assert warning.startswith(named)
    assert "6 " in warning


@pytest.mark.parametrize(
    ("restless", "gained", "collapsed"), [(1, 3, True), (2, 3, False), (2, 2, True)]
)
def test_intents_that_gain_by_chance_raise_the_bar_for_a_loss(compare, restless, gained, collapsed):
    rows = flips("zoo", lost=6, right=10)
    rows += [row for number in range(restless) for row in flips(f"g{number}x", gained=gained)]

    assert bool(compare(rows).collapsed) is collapsed


@pytest.mark.parametrize(
    ("lost", "right", "least", "collapsed"),
    [(4, 2, 0.1, True), (4, 3, 0.1, False), (3, 0, 0.1, False), (4, 2, 0.7, False)],
)
def test_an_intent_too_small_for_the_test_collapses_if_it_is_ruined(
    compare, lost, right, least, collapsed
):
    result = compare(flips("zoo", lost=lost, right=right), min_intent_drop=least)

    assert bool(result.collapsed) is collapsed


@pytest.mark.parametrize(
    ("old", "new", "too_few"), [(20, 10, False), (21, 10, True), (5, 20, False), (5, 21, True)]
)
def test_runs_with_little_in_common_are_not_passed(compare, old, new, too_few):
    result = compare(flips("zoo", right=old), flips("zoo", right=new))

    assert (bool(result.too_few), result.regression) == (too_few, too_few)
