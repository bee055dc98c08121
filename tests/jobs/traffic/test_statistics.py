"""The estimates and the promise, against logs whose every label is known."""

from dataclasses import replace
from statistics import fmean

import numpy as np
import pytest

from intentbench.core.errors import DataWarning, InputError
from intentbench.jobs.traffic.estimates import (
    failures,
    more_labels_needed,
    promise,
    share_right,
    tightest_promise,
)
from intentbench.jobs.traffic.evidence import weigh
from intentbench.jobs.traffic.sampling import AnsweredLog, draw, sure_to_be_drawn
from intentbench.jobs.traffic.sheet import Sheet
from tests.jobs.traffic.logs import Known, made_up

DRAWS = range(120)
FLAT, REPETITIVE = made_up(), made_up(skew=1.0)


def covers(estimate, truth):
    return estimate.low - 1e-9 <= truth <= estimate.high + 1e-9


def is_kept(known, made):
    answered = known.log.confidence >= made.threshold
    return 1 - known.share_right(answered) <= made.max_wrong + 1e-9


def in_doubt(known, *arguments, **named):
    with pytest.warns(DataWarning, match="cover any labels"):
        return known.evidence(*arguments, **named)


def test_a_text_is_drawn_as_often_as_its_repeats_say():
    log, size = REPETITIVE.log, 100
    drawn = np.bincount(np.concatenate([draw(log, size, seed) for seed in range(400)])) / 400
    sure = sure_to_be_drawn(log.counts, size)
    assert sure.any()
    assert (drawn[sure] == 1).all()
    for repeats in (1, 2, 5):
        due = repeats * (size - sure.sum()) / log.counts[~sure].sum()
        assert drawn[log.counts == repeats].mean() == pytest.approx(due, rel=0.06)


def test_a_larger_draw_holds_the_smaller_one():
    for known in (FLAT, REPETITIVE):
        assert set(draw(known.log, 100, 3)) < set(draw(known.log, 200, 3))


@pytest.mark.parametrize("known", [FLAT, REPETITIVE], ids=["flat", "repetitive"])
@pytest.mark.parametrize("done", [200, 100])
# In so many draws, one half-labelled sheet looks selective by chance.
@pytest.mark.filterwarnings("ignore:.*the labelled rows differ from the blank ones")
def test_estimates_are_unbiased_and_their_intervals_cover(known, done):
    sheets = [draw(known.log, 200, seed) for seed in DRAWS]
    evidence = [known.evidence(rows, rows[:done]) for rows in sheets]
    for in_scope_only, among in ((False, True), (True, known.in_scope)):
        truth = known.share_right(among)
        estimates = [share_right(each, in_scope_only=in_scope_only) for each in evidence]
        assert fmean(each.value for each in estimates) == pytest.approx(truth, abs=0.012)
        assert fmean(covers(each, truth) for each in estimates) >= 0.92
        spread = np.std([each.value for each in estimates])
        assert np.median([each.high - each.low for each in estimates]) < 6 * spread


def test_the_bots_confidence_makes_the_interval_tighter_than_a_plain_samples():
    sharp = made_up(4000, chance_right=lambda confidence: 0.95 if confidence > 0.5 else 0.05)
    estimate = share_right(sharp.evidence(draw(sharp.log, 200, 0)))
    assert estimate.high - estimate.low < 0.7 * 2 * 1.96 * (0.25 / 200) ** 0.5


def test_a_sample_with_no_mistake_does_not_claim_certainty():
    perfect = made_up(chance_right=lambda _: 1)
    estimate = share_right(perfect.evidence(draw(perfect.log, 50, 0)))
    assert estimate.value == estimate.high == 1
    assert 0.9 < estimate.low < 0.96


@pytest.mark.parametrize("known", [FLAT, REPETITIVE], ids=["flat", "repetitive"])
def test_every_label_known_gives_the_truth(known):
    evidence = known.evidence(draw(known.log, 10_000, 0))
    estimate = share_right(evidence)
    assert [estimate.low, estimate.high] == pytest.approx([known.share_right()] * 2)
    made = promise(evidence, 0.2)
    assert is_kept(known, made)
    assert 1 - known.share_right(known.log.confidence >= made.threshold) > 0.17
    lost = failures(evidence, dict(enumerate(known.truth)))
    assert lost[0].intent is None
    assert sum(each.share for each in lost) == pytest.approx(1 - known.share_right())


@pytest.mark.parametrize("known", [FLAT, REPETITIVE], ids=["flat", "repetitive"])
def test_the_promise_holds_and_is_worth_having(known):
    made = [promise(known.evidence(draw(known.log, 200, seed)), 0.3) for seed in DRAWS]
    assert fmean(is_kept(known, each) for each in made if each) >= 0.88
    assert fmean(each.answered if each else 0 for each in made) > 0.3


def test_a_bot_just_over_budget_at_every_threshold_is_seldom_given_a_promise():
    """Keeping the lowest threshold that passes on its own would promise in a third of these."""
    texts = [f"text {number:04}" for number in range(4000)]
    log = AnsweredLog.of(texts, {text: ("greet", 1 - at / 4000) for at, text in enumerate(texts)})
    known = Known(log, ["greet" if at * 0.205 % 1 >= 0.205 else None for at in range(4000)])
    made = [promise(known.evidence(draw(log, 200, seed)), 0.2) for seed in range(200)]
    assert fmean(each is not None for each in made) <= 0.12


def test_a_promise_out_of_reach_comes_with_what_would_do():
    known = made_up(4000, chance_right=lambda _: 0.975)
    evidence = known.evidence(draw(known.log, 30, 0))
    assert promise(evidence, 0.05) is None
    assert promise(evidence, tightest_promise(evidence).max_wrong)
    assert more_labels_needed(evidence, 0.05) >= 15
    hopeless = made_up(chance_right=lambda _: 0.5)
    assert more_labels_needed(hopeless.evidence(draw(hopeless.log, 200, 0)), 0.05) is None


def test_a_bot_that_answers_nothing_has_no_threshold_and_may_be_right():
    texts = [f"text {number}" for number in range(50)]
    known = Known(AnsweredLog.of(texts, dict.fromkeys(texts, (None, 0.9))), [None] * 50)
    evidence = known.evidence(draw(known.log, 20, 0))
    assert share_right(evidence).value == 1
    assert share_right(evidence, in_scope_only=True) is None
    assert promise(evidence, 0.5) is tightest_promise(evidence) is None
    assert more_labels_needed(evidence, 0.5) is None


def test_a_refusal_is_under_every_threshold_however_confident():
    log = AnsweredLog.of(["a", "b"], {"a": (None, 0.99), "b": ("greet", 0.2)})
    made = promise(Known(log, [None, "greet"]).evidence([0, 1]), 0)
    assert (made.threshold, made.answered) == (0, 0.5)


PARTLY_DONE = {
    "surest first": lambda known, rows: sorted(rows, key=lambda r: -known.log.confidence[r])[:100],
    "by text": lambda known, rows: sorted(rows)[:100],
    "by suggestion": lambda known, rows: sorted(rows, key=known.log.guesses.__getitem__)[:100],
    "one suggestion": lambda known, rows: [r for r in rows if known.log.guesses[r] == "delivery"],
    "corrections only": lambda known, rows: [row for row in rows if not known.right[row]],
    "out of scope skipped": lambda known, rows: [row for row in rows if known.truth[row]],
    "some of those skipped": lambda known, rows: [r for r in rows if known.truth[r] or r % 2],
}


@pytest.mark.parametrize("way", PARTLY_DONE)
def test_a_sheet_labelled_selectively_is_not_taken_for_a_random_one(way):
    for seed in range(10):
        rows = draw(FLAT.log, 200, seed)
        evidence = in_doubt(FLAT, rows, PARTLY_DONE[way](FLAT, rows))
        partial, whole = share_right(evidence), share_right(FLAT.evidence(rows))
        assert covers(partial, whole.value)
        assert partial.low <= whole.low + 0.005


@pytest.mark.parametrize("way", sorted(PARTLY_DONE.keys() - {"corrections only"}))
def test_a_sheet_labelled_selectively_promises_only_what_is_true_and_no_more_than_the_whole(way):
    for seed in range(10):
        rows = draw(FLAT.log, 200, seed)
        made = tightest_promise(in_doubt(FLAT, rows, PARTLY_DONE[way](FLAT, rows)))
        assert is_kept(FLAT, made)
        assert made.threshold >= promise(FLAT.evidence(rows), made.max_wrong).threshold


def test_corrections_alone_promise_nothing():
    for seed in range(10):
        rows = draw(FLAT.log, 200, seed)
        evidence = in_doubt(FLAT, rows, PARTLY_DONE["corrections only"](FLAT, rows))
        assert promise(evidence, 0.99) is None


def test_an_unlabelled_frequent_text_widens_the_interval_by_its_share():
    rows = draw(REPETITIVE.log, 200, 0)
    share = REPETITIVE.log.counts[rows[0]] / REPETITIVE.log.messages
    with pytest.warns(DataWarning, match="most repeats"):
        estimate = share_right(REPETITIVE.evidence(rows, rows[1:]))
    whole = share_right(REPETITIVE.evidence(rows))
    assert estimate.high - estimate.low == pytest.approx(whole.high - whole.low + share, abs=0.005)


def test_the_top_of_a_sheet_serves_without_its_ids_or_other_rows():
    rows = draw(REPETITIVE.log, 200, 0)
    assert share_right(REPETITIVE.evidence(rows[:100], ids=False)).value == pytest.approx(
        share_right(REPETITIVE.evidence(rows, rows[:100])).value, abs=0.01
    )


@pytest.mark.parametrize(
    ("known", "rows", "trait"),
    [
        (FLAT, np.argsort(FLAT.log.confidence)[:100], "confidence"),
        (FLAT, np.argsort(FLAT.log.positions)[:100], "place in the log"),
        (REPETITIVE, np.random.default_rng(0).permutation(800)[:100], "repeats"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*the labelled rows say nothing about")
def test_rows_picked_in_another_way_are_refused(known, rows, trait):
    with pytest.raises(InputError, match=trait):
        known.evidence(rows, ids=False)


def test_a_sheet_that_the_bot_was_trained_on_is_refused():
    rows = draw(FLAT.log, 100, 0).tolist()
    log = replace(FLAT.log, is_trained_on=np.isin(np.arange(800), rows))
    with pytest.raises(InputError, match="added to the bot's training data"):
        weigh(log, Sheet("sheet.csv", rows, dict.fromkeys(rows, "greet"), 100))


@pytest.mark.parametrize("skew", [0, 1])
def test_texts_of_an_earlier_sheet_that_was_trained_on_are_left_out(skew):
    known = made_up(skew=skew, chance_right=lambda _: 0.4)
    is_learnt = np.isin(np.arange(800), draw(known.log, 300, 0))
    truth = np.where(is_learnt, known.log.guesses, np.array(known.truth, dtype=object)).tolist()
    after = replace(known, log=replace(known.log, is_trained_on=is_learnt), truth=truth)

    evidence = after.evidence(draw(after.log, 400, 1).tolist())

    assert covers(share_right(evidence), known.share_right(~is_learnt))
    assert share_right(evidence).high < after.share_right()
    assert evidence.log.messages == known.log.counts[~is_learnt].sum()
    assert promise(evidence, 0.4) is None


@pytest.mark.parametrize("right", [True, False])
def test_labelling_only_where_the_bot_is_right_or_wrong_leaves_the_rest_in_doubt(right):
    known = made_up(chance_right=lambda _: 0.5)
    rows = draw(known.log, 200, 0).tolist()
    evidence = in_doubt(known, rows, [row for row in rows if known.right[row] == right])
    assert covers(share_right(evidence), known.share_right())
    assert promise(evidence, 0.2) is None


@pytest.mark.parametrize("chance", [0, 1])
@pytest.mark.parametrize("done", [slice(100), slice(None, None, 2)], ids=["top", "every other"])
def test_regular_blanks_leave_no_doubt_about_a_bot_that_is_always_right_or_wrong(chance, done):
    known = made_up(chance_right=lambda _: chance)
    rows = draw(known.log, 200, 0).tolist()
    estimate = share_right(known.evidence(rows, rows[done]))
    assert (estimate.low, estimate.high) == pytest.approx((chance, chance), abs=0.05)


def test_corrections_sorted_to_the_top_of_a_sheet_without_ids_leave_the_rest_in_doubt():
    known = made_up(chance_right=lambda _: 0.5)
    rows = sorted(draw(known.log, 200, 0).tolist(), key=known.right.__getitem__)
    evidence = in_doubt(known, rows, [row for row in rows if not known.right[row]], ids=False)
    assert covers(share_right(evidence), known.share_right())
