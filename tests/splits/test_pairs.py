"""The pairs of an utterance and a label that an entailment model trains on."""

import math
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from intentbench.splits.pairs import entailment_pairs
from tests.strategies import INTENTS, seeds

NOVEL = "wxyz"
ROWS = [*"dabcaab", *"zwxyw"]


def negatives(pairs):
    return [(pair.row, pair.label) for pair in pairs if pair.entailed is False]


def all_negatives(block):
    return {
        (row, label)
        for row, own in enumerate(ROWS)
        for label in block
        if own in block and label != own
    }


@given(
    intents=st.lists(st.sampled_from(INTENTS), min_size=1, max_size=40),
    novel=st.sets(st.sampled_from(INTENTS)),
    ratio=st.integers(0, 6),
    seed=seeds,
)
def test_each_row_has_one_positive_and_negatives_within_its_block(intents, novel, ratio, seed):
    pairs = entailment_pairs(intents, novel, ratio=ratio, seed=seed)

    assert sorted((p.row, p.label) for p in pairs if p.entailed) == list(enumerate(intents))
    assert len({(pair.row, pair.label) for pair in pairs}) == len(pairs)
    assert all((pair.label in novel) == (intents[pair.row] in novel) for pair in pairs)
    for is_novel in (True, False):
        block = [intent for intent in intents if (intent in novel) == is_novel]
        negatives = [p for p in pairs if not p.entailed and (p.label in novel) == is_novel]
        assert len(negatives) == min(ratio, len(set(block)) - 1) * len(block)
    assert pairs == entailment_pairs(intents, novel, ratio=ratio, seed=seed)


def test_pairs_are_drawn_from_a_product_too_large_to_build():
    intents = [f"intent {number}" for number in range(50_000)]

    assert len(entailment_pairs(intents)) == 150_000


@pytest.mark.parametrize("block", ["abcd", NOVEL])
def test_negatives_are_a_uniform_sample_of_all_wrong_pairs(block):
    draws = [entailment_pairs(ROWS, NOVEL, ratio=1, seed=seed) for seed in range(300)]

    counts = Counter(pair for drawn in draws for pair in negatives(drawn) if pair[1] in block)

    assert counts.keys() == all_negatives(block)
    assert stats.chisquare(list(counts.values())).pvalue > 0.001


def test_a_seed_changes_the_negatives():
    draws = [negatives(entailment_pairs(ROWS, NOVEL, seed=seed)) for seed in range(10)]

    assert len(set(map(frozenset, draws))) == 10


@pytest.mark.parametrize(
    ("options", "seen", "novel"),
    [
        ({}, 14, 10),
        ({"ratio": 1.5}, 10, 7),
        ({"novel_ratio": 0}, 14, 0),
        ({"ratio": 1, "novel_ratio": math.inf}, 7, 15),
    ],
)
def test_the_ratio_is_two_and_the_novel_block_may_have_its_own(options, seen, novel):
    drawn = set(negatives(entailment_pairs(ROWS, NOVEL, **options)))

    assert (len(drawn & all_negatives("abcd")), len(drawn & all_negatives(NOVEL))) == (seen, novel)
