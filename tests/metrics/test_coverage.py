"""What a run says about the rows behind its scores."""

import pytest

from intentbench.core.errors import DataWarning
from intentbench.core.rows import Answer, Row
from intentbench.jobs.floors import measure
from intentbench.metrics.coverage import Coverage, kind_of_row
from intentbench.splits.split import Split
from tests import parrot

TRAIN = [Row("a", "zoo"), Row("b", "bank"), Row("c", "bank"), Row("d", None)]
TEST = [Row("A!", "zoo"), Row("e", "zoo"), Row("f", None)]
TRAINED = "Training data: 4 rows (3 in 2 intents, 1 out of scope)."
TESTED = "3 rows (2 in 1 intent, 1 out of scope)"


@pytest.fixture
def summary(project):
    """Of the parrot on a dataset, as a floor measures it."""

    def summarise(test, train=parrot.TRAINING, split="bot", seeds=1):
        floor = f"[floors.f]\nmodel = 'parrot'\nsplit = '{split}'\nseeds = {seeds}\nminimum = 0"
        registry = project(parrot.MODEL + parrot.dataset("bot", test, train) + floor)
        return measure(registry, registry.floors["f"]).summaries[0]

    return summarise


def right(rows):
    return [Answer(row, row.intent, 1) for row in rows]


@pytest.mark.parametrize(
    ("metric", "kind", "rows", "text"),
    [
        ("accuracy", "in-scope row", 2, "2 in-scope rows"),
        ("oos_recall", "out-of-scope row", 1, "1 out-of-scope row"),
        ("mcc", "row", 3, "3 rows"),
    ],
)
def test_a_metric_is_counted_on_its_own_kind_of_row(metric, kind, rows, text):
    coverage = Coverage.of_answers(right(TEST))

    assert (kind_of_row(metric), coverage.rows(metric)) == (kind, rows)
    assert coverage.rows_text(metric) == text
    assert Coverage.of_split(Split("bot", TRAIN)).rows(metric) == 0


def test_each_part_that_exists_is_described():
    split = Split("bot", TRAIN, TEST)
    both = [TRAINED, f"Test set: {TESTED}, 1 of them also trained on."]

    assert Coverage.of_split(split).lines() == both
    assert Coverage.of_answers(right(TEST), split).lines() == both
    assert Coverage.of_split(Split("bot", TRAIN)).lines() == [TRAINED]
    for untrained in (None, Split("bot", [], TEST)):
        assert Coverage.of_answers(right(TEST), untrained).lines() == [f"Test set: {TESTED}."]


def test_cross_validation_is_described_only_if_it_left_rows_out():
    def lines(rows, split):
        return Coverage.of_answers(right(rows), split, cross_validated=True).lines()

    assert lines(TRAIN, Split("bot", TRAIN)) == [TRAINED]
    assert lines(TEST, None) == [f"Tested by cross-validation: {TESTED}."]


@pytest.mark.parametrize(
    ("leaks", "count"), [(1, "1 of 3 test rows is"), (2, "2 of 4 test rows are")]
)
def test_test_rows_that_are_trained_on_are_counted(leaks, count):
    split = Split("bot", TRAIN, TRAIN[:leaks] + TEST[1:])

    [warning] = Coverage.of_answers(right(split.test), split).warnings("ours")

    assert warning.startswith(f"{count} also trained on, so the scores")
    assert 'The first is "a"' in warning


@pytest.mark.filterwarnings("ignore:.*no training rows")
def test_a_run_names_predictions_that_are_no_intent_of_the_data(summary):
    guesses = ["Zoo", "ZOO", "ZOO", "bank", "untrained", parrot.OUT_OF_SCOPE]
    test = [(f"q{number} {guess}", "untrained") for number, guess in enumerate(guesses)]

    with pytest.warns(DataWarning, match=r'^bot: parrot .*: "ZOO" \(2 rows\), "Zoo" \(1 row\)\. '):
        summary(test)


@pytest.mark.parametrize(
    ("split", "seeds", "redrawn", "idle"),
    [
        ("bot", 1, None, False),
        ("bot", 2, False, True),
        ("bot", 3, False, False),
        ("bot/1-shot", 2, True, False),
    ],
)
def test_seeds_change_nothing_if_rows_and_answers_stay(summary, split, seeds, redrawn, idle):
    found = summary(parrot.scoring(6, 6, 7, rows=10), split=split, seeds=seeds)

    assert (found.redrawn, found.seeds_change_nothing) == (redrawn, idle)


def test_folds_are_redrawn_by_each_seed_and_leak_nothing(summary):
    found = summary([], parrot.scoring(6, rows=10), seeds=2)

    assert (found.redrawn, found.coverage.cross_validated) == (True, True)
    assert not found.coverage.leaked
