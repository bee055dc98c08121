from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics.pairwise import cosine_similarity

from intentbench.data.rows import Row, by_intent
from intentbench.encoders.vectors import unit
from intentbench.registry.splits import SeenNovelRecipe
from intentbench.splits.difficult import difficult_set
from intentbench.splits.draws import draw
from intentbench.splits.pairs import entailment_pairs
from intentbench.splits.seen_novel import draw_seen_novel
from intentbench.splits.subset import distinct_subset
from tests.strategies import INTENTS, corpora

seeds = st.integers(0, 2**32)


@given(rows=corpora(), seed=seeds, data=st.data())
def test_row_order_never_changes_the_draw(rows, seed, data):
    assert draw(data.draw(st.permutations(rows)), 5, seed) == draw(rows, 5, seed)


@given(rows=corpora(), seed=seeds)
def test_a_smaller_draw_lies_inside_a_larger_one(rows, seed):
    five = draw(rows, 5, seed)

    assert set(five) <= set(draw(rows, 10, seed))
    assert {name: len(own) for name, own in by_intent(five).items()} == {
        name: min(5, len(own)) for name, own in by_intent(rows).items()
    }


def test_a_draw_depends_on_its_seed_and_not_on_the_machine():
    rows = [Row(f"text {number}", "only") for number in range(50)]

    assert [draw(rows, 1, seed)[0].text for seed in range(3)] == ["text 38", "text 0", "text 12"]


@given(rows=corpora(min_intents=3, min_per_intent=5), shots=st.integers(1, 3), seed=seeds)
def test_seen_and_novel_partition_the_intents_and_no_row_is_on_both_sides(rows, shots, seed):
    whole = draw_seen_novel(rows + rows[:3], shots, SeenNovelRecipe(kind="seen-novel", seed=seed))
    fsid, gfsid = (whole.split("bot", novel_only=only) for only in (True, False))
    seen, novel = set(by_intent(whole.seen_rows)), set(whole.novel)

    assert seen | novel == set(by_intent(rows)) == set(gfsid.candidates)
    assert not seen & novel
    assert not {row.text for row in gfsid.test} & {r.text for r in gfsid.train + gfsid.supports}
    assert fsid.train == gfsid.train
    assert set(by_intent(fsid.test)) == novel == set(fsid.candidates)
    assert all(len(by_intent(fsid.train)[intent]) == shots for intent in novel)
    assert Counter(row.intent for row in fsid.supports) == dict.fromkeys(seen, shots)


@given(rows=corpora(min_intents=6, min_per_intent=3))
def test_the_label_space_grows_by_nested_steps(rows):
    whole = draw_seen_novel(rows, 1, SeenNovelRecipe(kind="seen-novel", novel=4))
    steps = [whole.with_first_novel(count).split("bot", novel_only=True) for count in (2, 3, 4)]

    assert [len(step.candidates) for step in steps] == [2, 3, 4]
    assert set(steps[0].test) < set(steps[1].test) < set(steps[2].test)
    assert set(steps[0].train) < set(steps[1].train) < set(steps[2].train)


@given(rows=corpora(min_per_intent=4), k=st.integers(1, 4))
def test_a_difficult_set_is_the_k_least_similar_rows(rows, k):
    train, test = rows[::2], rows[1::2]
    tfidf = TfidfVectorizer().fit(row.text for row in train)

    chosen = by_intent(difficult_set(train, test, k))

    for intent, own in by_intent(test).items():
        centre = tfidf.transform([" ".join(row.text for row in by_intent(train)[intent])])
        cosines = cosine_similarity(tfidf.transform(row.text for row in own), centre).ravel()
        picked = [cosines[own.index(row)] for row in chosen[intent]]
        assert picked == pytest.approx(sorted(cosines)[:k])


@given(rows=corpora(), data=st.data())
def test_a_subset_keeps_one_of_each_group_of_near_duplicates(rows, data):
    def embed(texts):
        # Texts with as many words are near-duplicates.
        return unit(np.eye(8, dtype=np.float32)[[len(text.split()) for text in texts]])

    def groups(some):
        return [(row.intent, len(row.text.split())) for row in some]

    kept = distinct_subset(rows, embed)

    assert sorted(groups(kept)) == sorted(set(groups(rows)))
    assert kept == distinct_subset(data.draw(st.permutations(rows)), embed)


@given(
    intents=st.lists(st.sampled_from(INTENTS), min_size=1, max_size=40),
    novel=st.sets(st.sampled_from(INTENTS)),
    ratio=st.integers(0, 6),
    seed=seeds,
)
def test_pairs(intents, novel, ratio, seed):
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
