"""What `run` trains, and how it sums up its seeds and folds."""

from statistics import fmean, stdev

import pytest

import intentbench
from intentbench.core.errors import InputError
from tests import parrot
from tests.parrot import OUT_OF_SCOPE, dataset, scoring
from tests.toy_models import TRAININGS, WordVoter

MODELS = f'{parrot.MODEL}[models.timed]\nclass = "{__name__}:Timed"\ncache = true\n'
BOT = [(f"{intent} {intent}{n}", intent) for intent in ("bank", "zoo") for n in range(7)]


class Timed(WordVoter):
    """Takes a second for each training row, and as many for a query as it has trainings."""

    def fit(self, texts, intents, *, seed):
        super().fit(texts, intents, seed=seed)
        self.fit_seconds, self.latencies = float(len(texts)), [float(len(TRAININGS))]


@pytest.fixture
def run(project):
    """Runs a model on a dataset of the given rows."""
    TRAININGS.clear()

    def run(model, test, train=BOT, *, split="bot", fields="", **options):
        project(MODELS + dataset("bot", test, train) + fields)
        [summary] = intentbench.run(split, model, **options)
        return summary

    return run


def test_a_score_is_the_mean_over_the_seeds_beside_their_spread(run):
    summary = run("parrot", scoring(6, 10, 5, rows=10), seeds=3)

    assert summary.metrics["accuracy"] == pytest.approx(0.7)
    assert summary.spread["accuracy"] == pytest.approx(stdev([0.6, 1, 0.5]))
    assert (summary.metrics["oos_recall"], summary.spread["oos_recall"]) == (None, None)
    assert summary.fit_seconds == 120


def test_a_summary_says_what_was_run(run):
    summary = run("parrot", scoring(6, 10, rows=10), seeds=2)

    assert (summary.data, summary.model, summary.seeds, summary.folds) == ("bot", "parrot", 2, None)
    assert (summary.n_train, summary.n_test, summary.threshold) == (14, 10, 0)
    assert (summary.latency_median_seconds, summary.latency_p95_seconds) == (None, None)


def test_one_seed_is_the_default_and_has_no_spread(run):
    summary = run("parrot", scoring(6, 10, rows=10))

    assert (summary.metrics["accuracy"], summary.spread["accuracy"]) == (0.6, None)


def test_the_breakdowns_are_the_first_seeds_and_the_interval_surrounds_the_mean(run):
    summary = run("parrot", scoring(9, 1, rows=10), seeds=2)

    assert [str(pair) for pair in summary.confusions] == ["bank -> zoo (1 of 5)"]
    assert {each.intent: each.recall for each in summary.intents} == {"bank": 0.8, "zoo": 1}
    assert fmean(summary.intervals["accuracy"]) == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("asked", "used", "in_scope_accuracy", "oos_recall"),
    [(None, 0.5, 1, 1), (0, 0, 1, 0), (0.7, 0.7, 0, 1), (1, 1, 0, 1)],
)
def test_the_threshold_is_the_one_asked_for_or_else_the_datasets(
    run, asked, used, in_scope_accuracy, oos_recall
):
    test = [("a zoo:0.6", "zoo"), ("b zoo:0.4", OUT_OF_SCOPE)]

    summary = run("parrot", test, fields="threshold = 0.5", threshold=asked)

    assert (summary.threshold, summary.metrics["accuracy"]) == (used, 1)
    assert summary.metrics["in_scope_accuracy"] == in_scope_accuracy
    assert summary.metrics["oos_recall"] == oos_recall


def test_each_seed_trains_on_its_own_draw_and_on_no_test_row(run):
    run("timed", [("zoo number 99", "zoo")], split="bot/2-shot", seeds=3)

    assert [seed for _, _, seed in TRAININGS] == [0, 1, 2]
    for texts, intents, seed in TRAININGS:
        drawn = intentbench.load_split("bot/2-shot", seed=seed).train
        assert set(zip(texts, intents, strict=True)) == {(row.text, row.intent) for row in drawn}
    assert len({tuple(texts) for texts, _, _ in TRAININGS}) == 3


@pytest.mark.parametrize(("test", "asked", "folds"), [([], None, 5), ([], 3, 3), (BOT[:1], 2, 2)])
def test_cross_validation_answers_each_row_once_by_the_model_that_lacked_it(
    run, test, asked, folds
):
    summary = run("timed", test, folds=asked)

    texts = sorted(text for text, _ in BOT)
    held_out = [text for trained, _, _ in TRAININGS for text in texts if text not in trained]
    assert sorted(held_out) == texts
    assert sorted(each.row.text for each in summary.evaluation.trials[0].answers) == texts
    assert (len(TRAININGS), summary.folds) == (folds, folds)
    assert (summary.n_train, summary.n_test, summary.metrics["accuracy"]) == (14, 14, 1)
    assert summary.fit_seconds == pytest.approx(14 * (folds - 1) / folds)


def test_each_seed_has_its_own_folds(run):
    run("timed", [], folds=2, seeds=2)

    assert [seed for _, _, seed in TRAININGS] == [0, 0, 1, 1]
    assert len({tuple(texts) for texts, _, _ in TRAININGS}) == 4


def test_a_fold_with_nothing_to_test_is_not_trained(run):
    summary = run("timed", [], BOT[5:9], folds=10)

    assert summary.n_test == 4
    assert max(len(texts) for texts, _, _ in TRAININGS) < 4


def test_latencies_are_pooled_over_folds_and_seeds(run):
    summary = run("timed", [], folds=2, seeds=2)

    assert (summary.latency_median_seconds, summary.latency_p95_seconds) == pytest.approx(
        (2.5, 3.85)
    )


@pytest.mark.parametrize("test", [[("zoo visit", "zoo")], []], ids=["test set", "folds"])
def test_a_run_is_cached_only_if_every_seed_was(run, test):
    first = run("timed", test)

    later = [intentbench.run("bot", "timed", seeds=seeds)[0] for seeds in (1, 2, 2)]

    assert [each.cached for each in (first, *later)] == [False, True, False, True]


def test_one_training_answers_every_test_set_that_can_be_had(run):
    lost = '[splits."bot/lost"]\nkind = "test"\nfiles = "lost.csv"\n'
    test = [(f"zoo question {number}", "zoo") for number in range(8)]
    run("timed", test, split="bot/2-shot", fields=lost, seeds=2)

    [difficult] = intentbench.run("bot/2-shot/difficult", "timed", seeds=2)

    assert (difficult.n_test, difficult.cached, len(TRAININGS)) == (5, True, 2)


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"seeds": 0}, "0 seeds"),
        ({"threshold": -0.01}, "threshold is -0.01"),
        ({"threshold": 1.01}, "threshold is 1.01"),
        ({"folds": 3, "test": "bot-train.csv"}, "--folds or --test"),
    ],
)
def test_a_run_that_makes_no_sense_trains_nothing(project, options, problem):
    TRAININGS.clear()
    project(MODELS + dataset("bot", []))

    with pytest.raises(InputError, match=problem):
        intentbench.run("bot", "timed", **options)

    assert not TRAININGS
