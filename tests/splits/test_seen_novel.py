"""The recipe that divides a dataset into seen and novel intents."""

from collections import Counter

import pytest
from scipy import stats

from intentbench.core.errors import InputError
from intentbench.core.rows import Row
from intentbench.registry.datasets import SeenNovelRecipe
from intentbench.splits.seen_novel import draw_seen_novel


def corpus(**sizes):
    return [Row(f"{intent}{n}", intent) for intent, size in sizes.items() for n in range(size)]


def drawn(rows, shots=1, **recipe):
    return draw_seen_novel(rows, shots, SeenNovelRecipe(kind="seen-novel", **recipe))


def sizes_of(rows):
    return Counter(row.intent for row in rows)


def test_a_rows_place_in_the_file_does_not_decide_whether_it_is_tested():
    rows = corpus(a=6, b=6, c=6)

    counts = Counter(row for seed in range(150) for row in drawn(rows, seed=seed).test)

    assert stats.chisquare([counts[row] for row in rows[:6]]).pvalue > 0.001


def test_every_intent_is_as_likely_to_be_novel_as_another():
    rows = corpus(**dict.fromkeys("abcdef", 2))

    counts = Counter(intent for seed in range(150) for intent in drawn(rows, seed=seed).novel)

    assert stats.chisquare([counts[intent] for intent in "abcdef"]).pvalue > 0.001


@pytest.mark.parametrize(("size", "pool"), [(3, 2), (4, 2), (5, 3), (9, 6), (100, 66)])
def test_two_thirds_of_an_intent_can_be_trained_on_and_the_rest_are_tested(size, pool):
    whole = drawn(corpus(a=size, b=size, c=size), shots=2)
    [seen] = set("abc") - set(whole.novel)

    assert sizes_of(whole.seen_rows) == {seen: pool}
    assert sizes_of(whole.test) == dict.fromkeys("abc", size - pool)
    assert sizes_of(whole.supports) == dict.fromkeys("abc", 2)
    assert {row for row in whole.supports if row.intent == seen} <= set(whole.seen_rows)
    assert not set(whole.test) & {*whole.supports, *whole.seen_rows}


@pytest.mark.parametrize(
    ("intents", "asked", "novel"), [(3, None, 2), (11, None, 3), (12, None, 4), (5, 4, 4)]
)
def test_a_third_of_the_intents_are_novel_and_at_least_two(intents, asked, novel):
    rows = corpus(**dict.fromkeys("abcdefghijkl"[:intents], 2))

    assert len(set(drawn(rows, novel=asked).novel)) == novel


def test_small_intents_and_out_of_scope_rows_are_left_out():
    rows = corpus(a=4, b=4, c=5, small=3) + [Row(f"hm {number}", None) for number in range(9)]

    assert sizes_of(drawn(rows, smallest_intent=4).test).keys() == {"a", "b", "c"}


def test_a_repeated_text_counts_once_under_its_last_label():
    whole = drawn([Row("twin", "a"), *corpus(a=3, b=3, c=3), Row("twin", "b")], shots=2)

    assert {row.intent for row in [*whole.supports, *whole.test] if row.text == "twin"} == {"b"}


def test_labels_are_respelt_in_order_and_may_merge():
    rows = corpus(x_a=3, a=3, x_b_c=3, d=3)

    whole = drawn(rows, respell={"x_": "", "_": " "})

    assert sizes_of(whole.test) == {"a": 2, "b c": 1, "d": 1}


def test_the_label_space_grows_in_the_order_of_the_novel_intents():
    whole = drawn(corpus(**dict.fromkeys("abcdef", 3)), novel=4)
    kept = set("abcdef") - set(whole.novel[2:])

    step = whole.with_first_novel(2)

    split = step.split("bot", novel_only=False)
    assert split.novel == whole.novel[:2]
    assert sizes_of(step.test).keys() == sizes_of(split.train).keys() == kept
    assert sizes_of(split.supports).keys() == kept - set(split.novel)


@pytest.mark.parametrize("count", [1, 4])
def test_a_step_has_from_two_novel_intents_to_all(count):
    with pytest.raises(InputError, match=f"{count} novel intents.* 2 to 3"):
        drawn(corpus(a=3, b=3, c=3, d=3), novel=3).with_first_novel(count)


def test_some_intent_must_be_left_to_be_seen():
    with pytest.raises(InputError, match=r"2 novel intents needs at least 3 intents.* has 2"):
        drawn(corpus(a=3, b=3))


def test_an_intent_too_small_for_its_supports_is_named():
    with pytest.raises(InputError, match='"b" has 4 distinct rows, too few for 3 examples'):
        drawn(corpus(a=5, b=4, c=5), shots=3)
