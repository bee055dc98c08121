"""How rows are dealt into folds."""

import math
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from intentbench.core.errors import DataWarning, InputError
from intentbench.core.rows import Row
from intentbench.splits.folds import assign_folds
from tests.strategies import corpora, seeds


def rows_of(intent, count):
    return [Row(f"{intent} {number}".lower(), intent) for number in range(count)]


BOT = rows_of("bank", 10) + rows_of("zoo", 10)


@given(rows=corpora(min_per_intent=2), count=st.integers(2, 7), seed=seeds)
def test_each_row_is_tested_once_and_trained_on_otherwise_and_no_fold_has_over_its_share(
    rows, count, seed
):
    rows += rows_of(None, 9)
    sizes = Counter(row.intent for row in rows)

    folds = assign_folds(rows, count, seed)

    assert (len(folds.parts()), folds.not_evaluated) == (count, [])
    assert Counter(row for _, test in folds.parts() for row in test) == Counter(rows)
    for train, test in folds.parts():
        assert train == [row for row in rows if row not in test]
        for intent, tested in Counter(row.intent for row in test).items():
            assert tested <= math.ceil(sizes[intent] / count)


def test_a_seed_changes_the_folds_and_a_row_is_as_likely_in_one_as_in_another():
    dealt = [assign_folds(BOT, seed=seed).fold_of for seed in range(100)]

    assert len({frozenset(fold_of.items()) for fold_of in dealt}) == 100
    for row in (BOT[0], BOT[-1]):
        counts = Counter(fold_of[row.text] for fold_of in dealt)
        assert stats.chisquare([counts[fold] for fold in range(5)]).pvalue > 0.001


def test_respellings_of_a_text_are_held_out_together():
    twins = [Row("Bank 3!", "bank"), Row("BANK  3", "zoo"), Row("bank 3.", None)]

    folds = assign_folds(BOT + twins)

    together = {BOT[3], *twins}
    assert sorted(len(together & set(test)) for _, test in folds.parts()) == [0, 0, 0, 0, 4]
    assert folds.not_evaluated == []


def test_a_text_under_two_intents_is_spread_for_the_smaller_one():
    small = [Row(BOT[0].text, "small"), Row(BOT[10].text, "small")]

    for seed in range(20):
        for train, _ in assign_folds(BOT + small, 2, seed).parts():
            assert sum(row.intent == "small" for row in train) == 1


def test_an_intent_of_one_text_is_always_trained_on_and_is_named():
    lone = [Row("Bank 0", "hello"), Row("bye", "leave"), Row("Bye!", "leave")]

    with pytest.warns(DataWarning, match="examples of an intent: hello, leave"):
        folds = assign_folds(BOT + lone)

    assert folds.not_evaluated == [BOT[0], *lone]
    assert all({BOT[0], *lone} <= set(train) for train, _ in folds.parts())


def test_an_edit_to_one_intent_moves_no_row_of_another():
    before, after = (assign_folds(rows).fold_of for rows in (BOT, BOT[3:]))

    assert all(before[row.text] == after[row.text] for row in BOT[10:])


@pytest.mark.parametrize("seed", range(5))
def test_pinned_rows_stay_and_new_rows_take_the_room_that_they_leave(seed):
    pinned = {row.text: number % 2 for number, row in enumerate(BOT[:4])}

    fold_of = assign_folds(BOT[:10], seed=seed, pinned=pinned | {"gone": 3}).fold_of

    assert pinned.items() <= fold_of.items()
    assert Counter(fold_of.values()) == dict.fromkeys(range(5), 2)


def test_a_pin_to_a_fold_that_no_longer_exists_is_dropped():
    pinned = {row.text: 2 for row in BOT}

    assert assign_folds(BOT, 2, pinned=pinned).fold_of == assign_folds(BOT, 2).fold_of


@pytest.mark.parametrize("count", [1, 101])
def test_folds_number_from_two_to_a_hundred(count):
    assert [len(assign_folds(BOT, allowed).parts()) for allowed in (2, 100)] == [2, 100]
    with pytest.raises(InputError, match=f"{count} folds.* 2 to 100"):
        assign_folds(BOT, count)


@pytest.mark.filterwarnings("ignore::intentbench.core.errors.DataWarning")
def test_rows_that_can_test_nothing_are_an_error():
    with pytest.raises(InputError, match=r"No intent has two different utterances.*--test"):
        assign_folds([BOT[0], BOT[-1]])
