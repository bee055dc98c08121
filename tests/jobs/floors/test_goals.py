"""Floors and targets in a project's TOML, on a model whose scores are known."""

import pytest

from intentbench.core.errors import DataWarning, InputError
from intentbench.jobs.floors import judge_floor, judge_target, measure
from intentbench.registry.goals import Target
from tests import parrot
from tests.parrot import dataset, scoring


@pytest.fixture
def entries(project):
    """Gives the registry of a project with one more entry."""
    datasets = [
        dataset("steady", scoring(14, rows=20)),
        dataset("lucky", scoring(6, 10, 5, rows=10)),
        dataset("easy", scoring(9, rows=10)),
        dataset("unsure", [("a zoo:0.4", "zoo"), ("b zoo:0.8", "zoo")]) + "threshold = 0.5\n",
        dataset("muddled", [(f"q{n} {guess}", "zoo") for n, guess in enumerate("aaaabbbccd")]),
    ]
    return lambda entry: project("".join([parrot.MODEL, *datasets, entry]))


@pytest.fixture
def floor(entries):
    def judge(fields):
        registry = entries(f"[floors]\nguard = {{ model = 'parrot', {fields} }}")
        return judge_floor(registry, registry.floors["guard"])

    return judge


@pytest.fixture
def target(entries):
    def judge(fields, figure=None):
        registry = entries(f"[targets]\naim = {{ model = 'parrot', {fields} }}")
        entry = registry.targets["aim"]
        if figure is not None:
            return judge_target("aim", entry, figure)
        measurement = measure(registry, entry)
        return judge_target("aim", entry, measurement.figure, measurement.rows)

    return judge


@pytest.mark.parametrize(
    ("level", "passed"),
    [
        ("minimum = 0", True),
        ("minimum = 0.7", True),
        ("minimum = 0.7001", False),
        # 0.8 - 0.1 is just over 0.7 in floating point.
        ("measured = 0.8, margin = 0.1", True),
        ("measured = 0.8001, margin = 0.1", False),
        ("measured = 0.700001, margin = 0", False),
        ("measured = 0, margin = 0", True),
    ],
)
def test_a_floor_holds_at_its_level_and_fails_just_under_it(floor, level, passed):
    assert floor(f"split = 'steady', {level}").passed is passed


@pytest.mark.parametrize(
    ("fields", "figure"),
    [
        ("split = 'lucky'", 60),
        ("split = 'lucky', seeds = 3", 70),
        ("split = ['steady', 'easy', 'lucky']", 73.33),
        ("split = ['easy', 'lucky'], seeds = 2", 85),
        ("split = 'unsure'", 100),
        ("split = 'unsure', metric = 'in_scope_accuracy'", 50),
        ("split = 'unsure', metric = 'in_scope_accuracy', threshold = 0", 100),
        ("split = 'unsure', metric = 'in_scope_accuracy', threshold = 0.9", 0),
    ],
)
def test_a_floor_guards_its_metrics_mean_over_seeds_and_splits(floor, fields, figure):
    verdict = floor(f"{fields}, minimum = 0.8")

    assert (float(verdict.measured), verdict.passed) == (figure, figure >= 80)


def test_a_failed_floor_gives_the_gap_the_spread_and_the_first_seeds_mistakes(floor):
    verdict = floor("split = 'lucky', seeds = 3, measured = 0.85, margin = 0.025")

    assert (verdict.measured, verdict.expected) == ("70.00", ">= 82.50 on 10 rows")
    assert verdict.message.splitlines() == [
        "parrot on lucky: accuracy 70.00% is 12.50 points under its floor of 82.50% "
        "(3 seeds, sd 26.46)",
        "Measured on 10 in-scope rows.",
        "Most confused on lucky: bank -> zoo (2 of 5), zoo -> bank (2 of 5)",
    ]


def test_a_floor_on_several_splits_gives_the_three_worst_mistakes_of_each(floor):
    with pytest.warns(DataWarning, match="match no intent"):
        verdict = floor("split = ['easy', 'unsure', 'muddled'], minimum = 0.6")

    assert verdict.message.splitlines() == [
        "parrot on easy, unsure, muddled: accuracy 63.33% is 3.33 points over its floor of 60.00%",
        "Measured on 10 + 2 + 10 in-scope rows.",
        "Most confused on easy: bank -> zoo (1 of 5)",
        "Most confused on muddled: zoo -> a (4 of 10), zoo -> b (3 of 10), zoo -> c (2 of 10)",
    ]


@pytest.mark.parametrize(
    ("split", "ending"),
    [
        ("'easy'", "50.00% (its 2 seeds change nothing)"),
        ("'easy/1-shot'", "50.00% (2 seeds, sd 0.00)"),
        ("['easy', 'lucky']", "50.00%"),
    ],
)
def test_a_spread_is_shown_only_where_it_means_something(floor, split, ending):
    verdict = floor(f"split = {split}, seeds = 2, minimum = 0.5")

    assert verdict.message.splitlines()[0].endswith(f"its floor of {ending}")


def test_a_floor_that_cannot_be_measured_is_an_error_and_not_a_pass(floor):
    with pytest.raises(InputError, match=r"intentbench\.toml: .* unsure cannot give mcc"):
        floor("split = ['easy', 'unsure'], metric = 'mcc', minimum = 0")


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ("metric = 'accuracy'", "needs either"),
        ("measured = 0.5", "needs either"),
        ("margin = 0.1", "needs either"),
        ("minimum = 0.5, margin = 0.1", "needs either"),
        ("minimum = 0.5, measured = 0.6, margin = 0.1", "needs either"),
        ("minimum = 70", "minimum"),
        ("minimum = 0.1, metric = 'calibration_error'", "less is better"),
    ],
)
def test_a_floor_with_no_clear_level_is_refused(floor, fields, problem):
    with pytest.raises(InputError, match=problem):
        floor(f"split = 'easy', {fields}")


@pytest.mark.parametrize(
    ("goal", "expected", "status"),
    [
        ("goal = 0.7", ">= 70.00", "met"),
        ("goal = 0.6999", ">= 69.99", "met"),
        ("goal = 0.7001, measured = 0.9", ">= 70.01", "missed"),
        ("goal = 0.7, at_most = true", "<= 70.00", "met"),
        ("goal = 0.7001, at_most = true", "<= 70.01", "met"),
        ("goal = 0.6999, at_most = true", "<= 69.99", "missed"),
    ],
)
def test_a_target_is_met_at_its_goal_and_missed_just_short_of_it(target, goal, expected, status):
    verdict = target(f"split = 'steady', {goal}")

    assert (verdict.passed, verdict.status) == (status == "met", status)
    assert (verdict.measured, verdict.expected) == ("70.00", f"{expected} on 20 rows")
    assert verdict.message == f"aim: measured 70.00, and the target is {verdict.expected}"


def test_a_figure_that_is_no_metric_is_not_shown_in_percent(target):
    verdict = target("description = 'Speed-up', goal = 2", figure=2.34567)

    assert verdict.message == "Speed-up: measured 2.346, and the target is >= 2"


@pytest.mark.parametrize("at_most", ["true", "false"])
def test_a_figure_that_is_not_a_number_meets_no_target(target, at_most):
    assert not target(f"goal = 2, at_most = {at_most}", figure=float("nan")).passed


def test_a_mean_that_is_exactly_the_level_passes(project):
    data = dataset("uneven", scoring(1, 7, rows=10))
    guard = "[floors]\nguard = { model = 'parrot', split = 'uneven', seeds = 2, minimum = 0.4 }"
    registry = project(parrot.MODEL + data + guard)

    assert judge_floor(registry, registry.floors["guard"]).passed


def test_a_missed_target_tolerates_nothing_past_its_worst():
    slow = Target(goal=2, measured=3, worst=4, at_most=True)

    assert [slow.tolerates(each) for each in (4, 4.1, float("nan"))] == [True, False, False]
    assert [Target(goal=3, worst=1).tolerates(each) for each in (1, 0.9)] == [True, False]
    assert Target(goal=2, at_most=True).tolerates(100)
