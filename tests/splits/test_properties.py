from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics.pairwise import cosine_similarity

from intentbench.core.errors import InputError
from intentbench.core.rows import Row, by_intent
from intentbench.encoders.encoder import unit
from intentbench.registry.datasets import SeenNovelRecipe
from intentbench.splits.named import difficult_set, distinct_subset, draw
from intentbench.splits.seen_novel import draw_seen_novel
from tests.strategies import corpora, seeds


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


def test_every_row_is_as_likely_to_be_drawn_as_another_of_its_intent():
    rows = [Row(f"text {number}", intent) for intent in ("a", "b", None) for number in range(6)]

    draws = [draw(rows, 2, seed) for seed in range(150)]

    counts = Counter(row for drawn in draws for row in drawn)
    assert counts.keys() == set(rows[:12])
    assert stats.chisquare(list(counts.values())).pvalue > 0.001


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


def test_a_difficult_set_has_five_rows_of_each_intent_trained_or_not():
    train = [Row("pay my bill", "bank"), Row("hello", None)]
    test = [Row(f"bill {n}", intent) for intent in ("bank", "new", None) for n in range(6)]

    assert Counter(row.intent for row in difficult_set(train, test)) == {"bank": 5, "new": 5}


def test_a_difficult_set_needs_words_to_compare():
    with pytest.raises(InputError, match="training rows that hold words"):
        difficult_set([Row("?", "bank")], [Row("pay", "bank")])


def subset_of(rows, degrees, **options):
    """Each text is a direction in a plane."""

    def embed(texts):
        angles = np.radians([degrees[text] for text in texts])
        return np.stack([np.cos(angles), np.sin(angles)], axis=1)

    return [row.text for row in distinct_subset(rows, embed, **options)]


@pytest.mark.parametrize(
    ("degrees", "kept"),
    [
        # A cosine of 0.8 is 36.9 degrees.
        ({"a": 0, "b": 36.5}, "a"),
        ({"a": 0, "b": 37}, "ab"),
        ({"a": 0, "b": 180}, "ab"),
        ({"a": 0, "b": 30, "c": 60}, "ac"),
        ({"a": 0, "b": 90, "c": 10}, "ab"),
    ],
)
def test_a_subset_drops_only_what_is_near_a_row_that_it_kept(degrees, kept):
    assert subset_of([Row(text, "zoo") for text in degrees], degrees) == list(kept)


def test_a_subset_keeps_other_intents_rows_and_all_out_of_scope_ones():
    rows = [Row("a", "bank"), Row("b", "zoo"), Row("c", "zoo"), Row("d", None), Row("e", None)]
    alike = dict.fromkeys("abcde", 0)

    assert subset_of(rows, alike) == list("abde")
    assert subset_of(rows, alike, cosine=1) == list("abcde")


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
